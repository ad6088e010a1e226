package brokertest

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/broker/pull"
	"github.com/gantry/gantry/config"
)

// withLane gives settings whose one lane is the first group.
func (s *scene) withLane() config.Config {
	settings := s.settings
	settings.Lanes = []config.Lane{{Name: "lane", Topic: s.topic, Group: s.group, Order: s.order}}
	return settings
}

// reader fills in the topic, if there is none.
func (s *scene) reader(options pull.Options) *pull.Reader {
	s.Helper()
	if options.Topic == "" {
		options.Topic = s.topic
	}
	reader, err := pull.Open(s.Context(), s.withLane(), options)
	require.NoError(s, err)
	s.Cleanup(func() { assert.NoError(s, reader.Close()) })
	return reader
}

// read stops after limit entries, or at the end.
func (s *scene) read(reader *pull.Reader, limit int) (entries []broker.Entry) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for entry, err := range reader.All(ctx) {
		require.NoError(s, err)
		if entries = append(entries, entry); len(entries) == limit {
			break
		}
	}
	return entries
}

func (s *scene) readIDs(reader *pull.Reader) []string {
	s.Helper()
	return entryIDs(s.read(reader, -1))
}

// awaitStored is needed since a broker indexes a message after it has answered the send.
func (s *scene) awaitStored(count int) []broker.Entry {
	s.Helper()
	return s.read(s.reader(pull.Options{Follow: true}), count)
}

// tick returns a time between two messages, which a broker stamps in whole milliseconds.
func tick() config.Start {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return config.StartAt(time.Now())
}

func entryIDs(entries []broker.Entry) (ids []string) {
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

func readerSeesWhatALaneGets(s *scene) {
	deadLetters := broker.DeadLetterTopic(s.group)
	s.start(deadLetters)
	consumer := s.consumer()
	s.send(broker.Message{Tag: "pdf", Keys: []string{"k1", "k2"}, Properties: map[string]string{"名前": "größe"}, Body: []byte{0, 255, '\n'}})
	entry := s.awaitStored(1)[0]
	delivery := s.listen(consumer, 1).take(1)[0]
	assert.Equal(s, 1, delivery.Attempt)
	assert.WithinDuration(s, delivery.Born, entry.Born, 0)
	assert.WithinDuration(s, delivery.Stored, entry.Stored, 0)
	got := entry.Message
	got.Born, got.Stored = delivery.Born, delivery.Stored
	assert.Equal(s, delivery.Message, got)

	require.NoError(s, consumer.DeadLetter(s.Context(), delivery.Receipt))
	s.ack(consumer, delivery.Receipt)
	assert.Equal(s, []broker.Entry{entry}, s.read(s.reader(pull.Options{}), -1), "a finished message can still be read")
	letter := s.read(s.reader(pull.Options{Topic: deadLetters, Follow: true}), 1)[0]
	assert.Equal(s, entry.ID, letter.ID)
	assert.Equal(s, entry.Body, letter.Body)
	assert.Empty(s, s.readIDs(s.reader(pull.Options{Topic: broker.DeadLetterTopic(s.otherGroup)})))
}

func readerSeeks(s *scene) {
	s.start()
	early := s.sendMany(broker.MaxBatch + 3)
	middle := tick()
	late := s.sendMany(3)
	all := s.awaitStored(len(early) + len(late))
	assert.ElementsMatch(s, append(early, late...), entryIDs(all))

	reader := s.reader(pull.Options{Start: middle})
	assert.ElementsMatch(s, late, s.readIDs(reader))
	assert.Empty(s, s.readIDs(reader))
	require.NoError(s, reader.Seek(s.Context(), pull.Place{Offsets: broker.Offsets{all[5].Queue: all[5].Offset}}))
	assert.Equal(s, all[5], s.read(reader, 1)[0])
	require.NoError(s, reader.Seek(s.Context(), pull.Place{Start: config.Earliest}))
	assert.True(s, slices.IsSortedFunc(s.read(reader, -1), func(a, b broker.Entry) int { return a.Stored.Compare(b.Stored) }))

	for want, place := range map[string]pull.Place{
		"has no offset": {Offsets: broker.Offsets{all[0].Queue: 1 << 40}},
		"has no queue":  {Offsets: broker.Offsets{{Source: "elsewhere"}: 0}},
		"in the future": {Start: config.StartAt(time.Now().Add(time.Hour))},
		"not a place":   {},
	} {
		err := reader.Seek(s.Context(), place)
		assert.ErrorIs(s, err, broker.ErrRefused)
		assert.ErrorContains(s, err, want)
	}

	follower, sent := s.reader(pull.Options{Start: config.Latest, Follow: true}), make(chan string, 1)
	time.AfterFunc(time.Second/10, func() {
		id, err := s.broker.Send(s.Context(), broker.Message{Topic: s.topic, Body: []byte("new")})
		assert.NoError(s, err)
		sent <- id
	})
	got := s.read(follower, 1)[0].ID
	assert.Equal(s, <-sent, got)
}

func readerFilters(s *scene) {
	s.start()
	var ids []string
	// The first two have the same hash in Java.
	for i, tag := range []string{"Aa", "BB", "other", ""} {
		ids = append(ids, s.send(broker.Message{Tag: tag, Properties: map[string]string{"pages": strconv.Itoa(i)}}))
	}
	s.awaitStored(len(ids))
	assert.ElementsMatch(s, []string{ids[0], ids[2]}, s.readIDs(s.reader(pull.Options{Filter: config.Filter{Tag: "Aa||other"}})))
	assert.ElementsMatch(s, ids[2:], s.readIDs(s.reader(pull.Options{Filter: config.Filter{SQL: "pages > 1"}})))
}

func readerCommits(s *scene) {
	s.start()
	ids := s.sendMany(9)
	s.awaitStored(len(ids))
	first := s.reader(pull.Options{Group: s.otherGroup})
	seen := entryIDs(s.read(first, 4))
	require.NoError(s, first.Commit(s.Context()))
	s.read(first, 2)
	second := s.reader(pull.Options{Group: s.otherGroup, Start: config.Latest})
	assert.ElementsMatch(s, ids, append(seen, s.readIDs(second)...))

	assert.ErrorIs(s, s.reader(pull.Options{}).Commit(s.Context()), broker.ErrRefused)
	_, err := pull.Open(s.Context(), s.withLane(), pull.Options{Topic: s.topic, Group: s.group})
	assert.ErrorIs(s, err, broker.ErrRefused)
	assert.ErrorContains(s, err, "is that of lane")

	// These settings do not have the lane, so only the broker can tell.
	s.listen(s.consumer(), broker.MaxBatch).take(len(ids))
	_, err = pull.Open(s.Context(), s.settings, pull.Options{Topic: s.topic, Group: s.group})
	assert.ErrorIs(s, err, broker.ErrRefused)
	assert.ErrorContains(s, err, "a consumer")
}
