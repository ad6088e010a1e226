// Package body turns a body as RocketMQ stores it into what its producer wrote.
package body

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// DefaultLimit is the default of broker.max_body.
const DefaultLimit = 64 << 20

// maxZstdWindow is what zstd's highest level uses. The decoder allocates the
// window that a frame claims, whatever the size of its content.
const maxZstdWindow = 128 << 20

// Unpack returns the body, or why that cannot be had. One that is not marked as
// compressed is left alone, since a job's own data may be a compressed file.
func Unpack(body []byte, compressed bool, limit int64) ([]byte, error) {
	if compressed {
		var err error
		if body, err = decompress(body, limit); err != nil {
			return nil, fmt.Errorf("the body is corrupt: it cannot be decompressed: %w", err)
		}
	}
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("the body is too large: it has more than %d bytes; raise broker.max_body to take it", limit)
	}
	return body, nil
}

// decompress reads at most one byte over the limit. The proxy calls every
// compression GZIP, so the first bytes decide.
func decompress(body []byte, limit int64) ([]byte, error) {
	reader, err := decompressor(body)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return io.ReadAll(io.LimitReader(reader, min(limit, math.MaxInt64-1)+1))
}

func decompressor(body []byte) (io.ReadCloser, error) {
	const deflate = 8
	source := bytes.NewReader(body)
	switch {
	case bytes.HasPrefix(body, []byte{0x1f, 0x8b}):
		return gzip.NewReader(source)
	case bytes.HasPrefix(body, []byte{0x04, 0x22, 0x4d, 0x18}):
		return io.NopCloser(lz4.NewReader(source)), nil
	case bytes.HasPrefix(body, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case len(body) > 0 && body[0]&0x0f == deflate:
		return zlib.NewReader(source)
	default:
		return nil, errors.New("it is marked as compressed, but is not zlib, gzip, LZ4 or zstd")
	}
}
