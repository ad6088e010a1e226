package rocketmq_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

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
