package embedded_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/embedded"
	"github.com/gantry/gantry/config"
)

func (f *fixture) seek(lane config.Lane, to config.Start) broker.Move {
	f.Helper()
	log, err := embedded.OpenLog(f.path, topic)
	require.NoError(f, err)
	defer func() { assert.NoError(f, log.Close()) }()
	offsets, err := log.Locate(f.Context(), to)
	require.NoError(f, err)
	moved, err := log.Move(f.Context(), lane, offsets, false)
	require.NoError(f, err)
	return moved.Queues[0]
}

func (f *fixture) tags() (tags string) {
	f.Helper()
	require.NoError(f, f.DB().QueryRowContext(f.Context(), `SELECT coalesce(group_concat(tag, ' ' ORDER BY seq), '') FROM messages`).Scan(&tags))
	return tags
}

func TestFinishedMessagesGoByAgeAndSize(t *testing.T) {
	inBubble(t, func(f *fixture) {
		consumer := f.subscribe("group", "old||a||b||c")
		f.send("old", "unselected")
		time.Sleep(2 * embedded.FinishedAge) // Waiting does not count.
		f.finish(consumer)
		time.Sleep(embedded.FinishedAge)
		f.send("a")
		f.finish(consumer)
		assert.Equal(f, "old unselected a", f.tags())
		time.Sleep(time.Second)
		f.send("b")
		f.finish(consumer)
		assert.Equal(f, "unselected a b", f.tags())

		// As if these two had filled the space.
		f.exec(`UPDATE finished SET size = ?`, embedded.FinishedBytes/2)
		f.exec(`UPDATE finished_total SET size = ?`, embedded.FinishedBytes)
		f.send("c")
		f.finish(consumer)
		assert.Equal(f, "unselected b c", f.tags())

		time.Sleep(embedded.FinishedAge)
		assert.Empty(f, f.receive(consumer, 1))
		assert.Equal(f, "unselected", f.tags())
		assert.Zero(f, f.number(`SELECT size FROM finished_total`))
	})
}

func TestASeekMovesOneGroupAndKeepsWhatItWaitsFor(t *testing.T) {
	inBubble(t, func(f *fixture) {
		lane := config.Lane{Group: "group", Filter: config.Filter{Tag: "a||b"}}
		consumer, other := f.subscribe("group", "a||b"), f.subscribe("other", "")
		f.send("a", "c", "b")
		f.finish(consumer)
		assert.Equal(f, []string{"a", "c", "b"}, f.finish(other))

		assert.EqualValues(f, 2, f.seek(lane, config.Earliest).Repeated)
		time.Sleep(2 * embedded.FinishedAge)
		assert.Empty(f, f.receive(other, 1))
		assert.Equal(f, "a b", f.tags())
		assert.Equal(f, []string{"a", "b"}, f.finish(consumer))

		f.send("a")
		assert.EqualValues(f, 1, f.seek(lane, config.Latest).Skipped)
		f.reopen()
		assert.Empty(f, f.receive(f.subscribe("group", "a||b"), 1))
		assert.Equal(f, []string{"a"}, f.finish(f.subscribe("other", "")))
	})
}

func TestWhatANewGroupSkipsIsLeftForTheNext(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.send("a")
		f.seek(config.Lane{Group: "first"}, config.Latest)
		assert.Empty(f, f.receive(f.subscribe("first", ""), 1))
		assert.Equal(f, []string{"a"}, f.finish(f.subscribe("second", "")))
	})
}
