package rocketmq

import (
	"bytes"
	"crypto/md5"  //nolint:gosec // The protocol's checksum, not a signature.
	"crypto/sha1" //nolint:gosec // Likewise.
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"strconv"

	v2 "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"

	"github.com/gantry/gantry/broker/rocketmq/internal/body"
)

// readBody returns the body as the producer wrote it, or why that cannot be had.
func readBody(message *v2.Message, limit int64) ([]byte, error) {
	stored, system := message.GetBody(), message.GetSystemProperties()
	if !matchesDigest(stored, system.GetBodyDigest()) {
		return nil, fmt.Errorf("the body is corrupt: it does not match its %s checksum", system.GetBodyDigest().GetType())
	}
	return body.Unpack(stored, system.GetBodyEncoding() == v2.Encoding_GZIP, limit)
}

func matchesDigest(stored []byte, digest *v2.Digest) bool {
	switch digest.GetType() {
	case v2.DigestType_MD5:
		sum := md5.Sum(stored) //nolint:gosec // See the import.
		return isHexOf(digest.GetChecksum(), sum[:])
	case v2.DigestType_SHA1:
		sum := sha1.Sum(stored) //nolint:gosec // See the import.
		return isHexOf(digest.GetChecksum(), sum[:])
	case v2.DigestType_CRC32:
		sum, err := strconv.ParseUint(digest.GetChecksum(), 16, 32)
		return err == nil && sum == uint64(crc32.ChecksumIEEE(stored))
	default:
		return true
	}
}

func isHexOf(text string, sum []byte) bool {
	var buffer [2 * sha1.Size]byte
	return bytes.EqualFold(hex.AppendEncode(buffer[:0], sum), []byte(text))
}
