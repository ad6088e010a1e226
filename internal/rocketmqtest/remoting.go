package rocketmqtest

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // RocketMQ signs with HMAC-SHA1.
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"time"
)

// Request codes of the classic protocol.
const (
	codeCreateTopic = 17
	codeGetRoute    = 105
	codeCreateGroup = 200
	codeSend        = 10
	codeCreateUser  = 3001
	codeCreateACL   = 3006
)

const remotingTimeout = 30 * time.Second

type fields map[string]string

type remotingHeader struct {
	Code     int    `json:"code"`
	Language string `json:"language"`
	Version  int    `json:"version"`
	Remark   string `json:"remark,omitempty"`
	Fields   fields `json:"extFields,omitempty"`
}

// call makes one request in the classic protocol and returns the answer's body.
func (s *Server) call(address string, code int, arguments fields, body []byte) ([]byte, error) {
	if s.options.User != nil {
		arguments = signed(*s.options.User, arguments, body)
	}
	// Older versions get answers in older forms; 453 is 5.3.0 or later.
	header, err := json.Marshal(remotingHeader{Code: code, Language: "GO", Version: 453, Fields: arguments})
	if err != nil {
		return nil, err
	}
	conn, err := net.DialTimeout("tcp", address, remotingTimeout)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetDeadline(time.Now().Add(remotingTimeout)); err != nil {
		return nil, err
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(body))) //nolint:gosec // Far below 4 GiB.
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(header)))            //nolint:gosec // Likewise.
	if _, err := conn.Write(slices.Concat(frame, header, body)); err != nil {
		return nil, err
	}
	answer, err := readAnswer(conn)
	if err != nil {
		return nil, fmt.Errorf("request %d to %s: %w", code, address, err)
	}
	return answer, nil
}

func readAnswer(r io.Reader) ([]byte, error) {
	var sizes struct{ Frame, Header uint32 }
	if err := binary.Read(r, binary.BigEndian, &sizes); err != nil {
		return nil, err
	}
	if sizes.Frame < 4 || sizes.Header > sizes.Frame-4 {
		return nil, fmt.Errorf("a frame of %d bytes has a header of %d", sizes.Frame, sizes.Header)
	}
	frame := make([]byte, sizes.Frame-4)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	var header remotingHeader
	if err := json.Unmarshal(frame[:sizes.Header], &header); err != nil {
		return nil, err
	}
	if header.Code != 0 {
		return nil, fmt.Errorf("code %d: %s", header.Code, header.Remark)
	}
	return frame[sizes.Header:], nil
}

func signed(user User, arguments fields, body []byte) fields {
	all := fields{"AccessKey": user.AccessKey}
	maps.Copy(all, arguments)
	mac := hmac.New(sha1.New, []byte(user.SecretKey))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		mac.Write([]byte(all[name]))
	}
	mac.Write(body)
	all["Signature"] = base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return all
}
