package remoting

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"strings"
	"time"
)

// The formats of a stored message. The second has a longer topic.
const (
	magicV1 = 0xDAA320A7
	magicV2 = 0xDAA320AB
)

// Bits of a stored message's system flag.
const (
	flagCompressed  = 1 << 0
	flagBornHostV6  = 1 << 4
	flagStoreHostV6 = 1 << 5
)

// Stored is a message as a broker keeps it.
type Stored struct {
	// ID is the producer's, or else the broker's, as with a proxy.
	ID           string
	Offset       int64
	Born, Stored time.Time
	// Properties includes RocketMQ's own.
	Properties map[string]string
	// Body is a part of the answer's. Intact is false if it fails its checksum.
	Body               []byte
	Compressed, Intact bool
}

// Messages decodes the answer to a [Pull].
func (a Answer) Messages() iter.Seq2[Stored, error] {
	return func(yield func(Stored, error) bool) {
		for all := (cursor{rest: a.Body}); len(all.rest) > 0; {
			one := cursor{rest: all.take(all.number(4) - 4)}
			message := one.message()
			if all.broken || one.broken {
				yield(Stored{}, fmt.Errorf("a message cannot be decoded: %w", ErrGarbled))
				return
			}
			if !yield(message, nil) {
				return
			}
		}
	}
}

// cursor reads nothing more once it is broken, so that one check at the end will do.
type cursor struct {
	rest   []byte
	broken bool
}

func (c *cursor) take(size int64) (taken []byte) {
	if c.broken = c.broken || size < 0 || size > int64(len(c.rest)); !c.broken {
		taken, c.rest = c.rest[:size:size], c.rest[size:]
	}
	return taken
}

func (c *cursor) number(size int64) int64 {
	var padded [8]byte
	copy(padded[8-size:], c.take(size))
	return int64(binary.BigEndian.Uint64(padded[:])) //nolint:gosec // Java's numbers are signed.
}

func (c *cursor) host(v6 bool) []byte {
	const port = 4
	if v6 {
		return c.take(16 + port)
	}
	return c.take(4 + port)
}

func (c *cursor) message() (m Stored) {
	magic, checksum := c.number(4), c.number(4)
	c.take(4 + 4) // the queue, and the producer's flag
	m.Offset = c.number(8)
	logOffset, flags := c.take(8), c.number(4)
	m.Born = time.UnixMilli(c.number(8)).UTC()
	c.host(flags&flagBornHostV6 != 0)
	m.Stored = time.UnixMilli(c.number(8)).UTC()
	storeHost := c.host(flags&flagStoreHostV6 != 0)
	c.take(4 + 8) // the count of deliveries, and a transaction's offset
	m.Body = c.take(c.number(4))
	m.Compressed, m.Intact = flags&flagCompressed != 0, int64(crc32.ChecksumIEEE(m.Body)&math.MaxInt32) == checksum
	switch magic { // the topic
	case magicV1:
		c.take(c.number(1))
	case magicV2:
		c.take(c.number(2))
	default:
		c.broken = true
	}
	m.Properties = map[string]string{}
	for property := range strings.SplitSeq(string(c.take(c.number(2))), "\x02") {
		if name, value, _ := strings.Cut(property, "\x01"); name != "" && value != "" {
			m.Properties[name] = value
		}
	}
	if m.ID = m.Properties["UNIQ_KEY"]; m.ID == "" {
		m.ID = fmt.Sprintf("%X%X", storeHost, logOffset)
	}
	return m
}
