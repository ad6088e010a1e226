package rocketmq_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"testing"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBodies(t *testing.T) {
	t.Parallel()
	const limit = 1 << 16
	full := bytes.Repeat([]byte("x"), limit)
	type bodyCase struct {
		stored     []byte
		compressed bool
		digest     *v2.Digest
		want       []byte
		damage     string
	}
	abc := []byte("abc")
	digest := func(kind v2.DigestType, sum string) *v2.Digest { return &v2.Digest{Type: kind, Checksum: sum} }
	cases := map[string]bodyCase{
		"MD5":            {stored: abc, want: abc, digest: digest(v2.DigestType_MD5, "900150983CD24FB0D6963F7D28E17F72")},
		"SHA1":           {stored: abc, want: abc, digest: digest(v2.DigestType_SHA1, "a9993e364706816aba3e25717850c26c9cd0d89d")},
		"CRC32":          {stored: abc, want: abc, digest: digest(v2.DigestType_CRC32, "352441C2")},
		"wrong MD5":      {stored: abc, damage: "MD5", digest: digest(v2.DigestType_MD5, "000150983CD24FB0D6963F7D28E17F72")},
		"wrong SHA1":     {stored: abc, damage: "SHA1", digest: digest(v2.DigestType_SHA1, "a9")},
		"wrong CRC32":    {stored: abc, damage: "CRC32", digest: digest(v2.DigestType_CRC32, "1")},
		"at the limit":   {stored: full, want: full},
		"over the limit": {stored: make([]byte, limit+1), damage: "max_body"},
		"unknown format": {stored: abc, compressed: true, damage: "not zlib, gzip, LZ4 or zstd"},
		"marked, empty":  {compressed: true, damage: "corrupt"},
	}
	for _, format := range []string{"zlib", "gzip", "lz4", "zstd"} {
		packed := compress(t, format, full)
		cases[format] = bodyCase{stored: packed, compressed: true, want: full}
		cases[format+" unmarked"] = bodyCase{stored: packed, want: packed}
		cases[format+" bomb"] = bodyCase{stored: compress(t, format, make([]byte, 64*limit)), compressed: true, damage: "max_body"}
		for _, size := range []int{4, 7, len(packed) / 2, len(packed) - 8, len(packed) - 4, len(packed) - 1} {
			cases[fmt.Sprint(format, " cut at ", size)] = bodyCase{stored: packed[:size], compressed: true, damage: "corrupt"}
		}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			message := mockMessage("suspect", 0, c.stored)
			message.SystemProperties.BodyDigest = c.digest
			if c.compressed {
				message.SystemProperties.BodyEncoding = v2.Encoding_GZIP
			}
			settings := startMock(t, &mockProxy{receive: deliver(message, mockMessage("healthy", 0, abc))}).settings()
			settings.MaxBody = limit
			batch, err := subscribe(t, connect(t, settings), jobs).Receive(t.Context(), "a", 2)
			require.NoError(t, err)
			require.Len(t, batch.Deliveries, 2)
			got := batch.Deliveries[0]
			if c.damage == "" {
				require.NoError(t, got.Damage)
			} else {
				require.ErrorContains(t, got.Damage, c.damage)
			}
			assert.Equal(t, c.want, got.Body)
			assert.NotEmpty(t, got.Receipt.Handle)
			assert.Equal(t, abc, batch.Deliveries[1].Body)
		})
	}
}

func compress(t *testing.T, format string, plain []byte) []byte {
	t.Helper()
	var (
		packed bytes.Buffer
		writer io.WriteCloser
		err    error
	)
	switch format {
	case "zlib":
		writer = zlib.NewWriter(&packed)
	case "gzip":
		writer = gzip.NewWriter(&packed)
	case "lz4":
		writer = lz4.NewWriter(&packed)
	case "zstd":
		writer, err = zstd.NewWriter(&packed)
	}
	require.NoError(t, err)
	_, err = writer.Write(plain)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return packed.Bytes()
}
