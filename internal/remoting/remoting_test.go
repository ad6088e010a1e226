package remoting

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallSurvivesAnyAnswer(t *testing.T) {
	raw := func(text string) func(io.Writer) {
		return func(w io.Writer) { _, _ = io.WriteString(w, text) }
	}
	frames := func(heads ...header) func(io.Writer) {
		return func(w io.Writer) {
			for _, head := range heads {
				_ = writeFrame(w, head, nil)
			}
		}
	}
	for name, c := range map[string]struct {
		answer func(io.Writer)
		want   error
	}{
		"silence":       {func(io.Writer) {}, context.DeadlineExceeded},
		"HTTP":          {raw("HTTP/1.1 400 Bad Request\r\n"), ErrGarbled},
		"huge frame":    {raw("\x7f\x00\x00\x00\x00\x00\x00\x02"), ErrGarbled},
		"long header":   {raw("\x00\x00\x00\x06\x00\x00\x00\x03{}"), ErrGarbled},
		"half a frame":  {raw("\x00\x00\x00\x06\x00\x00\x00\x02{"), context.DeadlineExceeded},
		"a failure":     {frames(header{Code: 16, Flag: flagAnswer, Opaque: 1, Remark: "bad hunter2"}), NoPermission},
		"others' first": {frames(header{Code: 40, Opaque: 1}, header{Code: 1, Flag: flagAnswer, Opaque: 9}, header{Flag: flagAnswer, Opaque: 1}), nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			conn := &Conn{client: Client{AccessKey: "a", SecretKey: "hunter2", Timeout: time.Second}, socket: near}
			defer conn.Close()
			go func() {
				_, _, _ = readFrame(far)
				c.answer(far)
			}()
			_, err := conn.Call(t.Context(), Request{Code: GetRoute})
			require.ErrorIs(t, err, c.want, name)
			if err != nil {
				assert.NotContains(t, err.Error(), "hunter2")
			}
		})
	}
}
