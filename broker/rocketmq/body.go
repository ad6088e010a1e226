package rocketmq

import (
	"bytes"
	"crypto/md5"  //nolint:gosec // The protocol's checksum, not a signature.
	"crypto/sha1" //nolint:gosec // Likewise.
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strconv"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// maxZstdWindow is what zstd's highest level uses. The decoder allocates the
// window that a frame claims, whatever the size of its content.
const maxZstdWindow = 128 << 20

// readBody returns the body as the producer wrote it, or why that cannot be had.
func readBody(message *v2.Message, limit int64) ([]byte, error) {
	body, system := message.GetBody(), message.GetSystemProperties()
	if !matchesDigest(body, system.GetBodyDigest()) {
		return nil, fmt.Errorf("the body is corrupt: it does not match its %s checksum", system.GetBodyDigest().GetType())
	}
	// An unmarked body is left alone, since a job's own data may be a compressed file.
	if system.GetBodyEncoding() == v2.Encoding_GZIP {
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

func matchesDigest(body []byte, digest *v2.Digest) bool {
	switch digest.GetType() {
	case v2.DigestType_MD5:
		sum := md5.Sum(body) //nolint:gosec // See the import.
		return isHexOf(digest.GetChecksum(), sum[:])
	case v2.DigestType_SHA1:
		sum := sha1.Sum(body) //nolint:gosec // See the import.
		return isHexOf(digest.GetChecksum(), sum[:])
	case v2.DigestType_CRC32:
		sum, err := strconv.ParseUint(digest.GetChecksum(), 16, 32)
		return err == nil && sum == uint64(crc32.ChecksumIEEE(body))
	default:
		return true
	}
}

func isHexOf(text string, sum []byte) bool {
	var buffer [2 * sha1.Size]byte
	return bytes.EqualFold(hex.AppendEncode(buffer[:0], sum), []byte(text))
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
