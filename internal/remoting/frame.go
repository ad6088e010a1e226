package remoting

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// maxFrame is RocketMQ's own limit.
	maxFrame   = 16 << 20
	flagAnswer = 1
)

// ErrGarbled means that an answer was not in the classic protocol.
var ErrGarbled = errors.New("the answer is not in RocketMQ's classic protocol")

type header struct {
	Code     int    `json:"code"`
	Language string `json:"language"`
	Version  int    `json:"version"`
	// Opaque pairs an answer with its request.
	Opaque int    `json:"opaque"`
	Flag   int    `json:"flag"`
	Remark string `json:"remark,omitempty"`
	Fields Fields `json:"extFields,omitempty"`
}

func writeFrame(w io.Writer, head header, body []byte) error {
	encoded, err := json.Marshal(head)
	if err != nil {
		return err
	}
	size := 4 + len(encoded) + len(body)
	if size > maxFrame {
		return fmt.Errorf("a request of %d bytes is over RocketMQ's limit", size)
	}
	sizes := binary.BigEndian.AppendUint32(nil, uint32(size))
	sizes = binary.BigEndian.AppendUint32(sizes, uint32(len(encoded))) //nolint:gosec // At most maxFrame.
	_, err = w.Write(slices.Concat(sizes, encoded, body))
	return err
}

func readFrame(r io.Reader) (head header, body []byte, err error) {
	var sizes struct{ Frame, Header uint32 }
	if err := binary.Read(r, binary.BigEndian, &sizes); err != nil {
		return head, nil, err
	}
	if sizes.Frame < 4 || sizes.Frame > maxFrame || sizes.Header > sizes.Frame-4 {
		return head, nil, ErrGarbled
	}
	frame := make([]byte, sizes.Frame-4)
	if _, err := io.ReadFull(r, frame); err != nil {
		return head, nil, err
	}
	if json.Unmarshal(frame[:sizes.Header], &head) != nil {
		return head, nil, ErrGarbled
	}
	return head, frame[sizes.Header:], nil
}
