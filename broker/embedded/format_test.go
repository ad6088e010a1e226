package embedded_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
)

// Each file was written by its format's code, at the time with which a
// bubble starts. Never write one anew: users have such files.
func copyFormat(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "broker.db")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestOpensTheFirstFormat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := copyFormat(t, "format1.sqlite")
		written := time.Unix(0, time.Now().UnixNano())
		time.Sleep(broker.MaxLease - time.Second)

		f := openFixture(t, path)
		consumer := f.subscribe("workers", "leased||waiting||dead")
		waiting := f.receive(consumer, broker.MaxBatch)
		require.Len(t, waiting, 1)
		assert.Equal(t, broker.Message{
			ID: "0100DC6ACFAC0000000000000000000001", Topic: topic, Tag: "waiting", Keys: []string{"k1", "k2"},
			Properties: map[string]string{"名前": "größe"}, Group: "order-1", Body: []byte{0, 1, 255},
			Born: written, Stored: written,
		}, waiting[0].Message)

		const handle = "2-6f120807c87ff62f"
		leased, err := consumer.Renew(t.Context(),
			broker.Receipt{MessageID: "0100DC6ACFAC0086E931BDAE986315FED2", Handle: handle, First: handle}, time.Minute)
		require.NoError(t, err)
		require.Nil(t, consumer.Ack(t.Context(), []broker.Receipt{leased, waiting[0].Receipt}))

		assert.Equal(t, []string{"unselected"}, f.finish(f.subscribe("new", "")))
		letters := f.subscribeTo(broker.Subscription{Topic: broker.DeadLetterTopic("workers"), Group: "reader"})
		assert.Equal(t, []string{"dead"}, f.finish(letters))
		assert.Zero(t, f.kept())
	})
}

// Both files have a FIFO group that has acknowledged one message and leased the next.
func TestOpensTheLaterFormats(t *testing.T) {
	for name, want := range map[string][]string{"format2.sqlite": {"leased", "blocked"}, "format3.sqlite": {"done", "leased", "blocked"}} {
		synctest.Test(t, func(t *testing.T) {
			f := openFixture(t, copyFormat(t, name))
			consumer := f.subscribeIn(config.OrderFIFO, "")
			assert.Empty(t, f.receive(consumer, 1))
			f.seek(config.Lane{Group: "workers", Order: config.OrderFIFO}, config.Earliest)
			for _, body := range want {
				assert.Equal(t, []string{body}, f.finish(consumer), name)
			}
			assert.Zero(t, f.kept())
		})
	}
}
