package brokertest

import (
	"bytes"
	"crypto/rand"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
)

func roundTrip(s *scene) {
	s.start()
	consumer := s.consumer()
	in := s.listen(consumer, broker.MaxBatch)
	sent := broker.Message{
		ID:         broker.NewID(),
		Tag:        "größe",
		Keys:       []string{"order-1", "用户"},
		Properties: map[string]string{"gantry-delay": "5s", "名前": `a "b" = 'c' \ <✓>`},
		Body:       make([]byte, 256),
		Born:       time.Unix(1, 0),
	}
	for i := range sent.Body {
		sent.Body[i] = byte(i)
	}
	require.Equal(s, sent.ID, s.send(sent))

	got := in.take(1)[0]
	require.NoError(s, got.Damage)
	assert.Equal(s, sent.ID, got.ID)
	assert.Equal(s, s.topic, got.Topic)
	assert.Equal(s, sent.Tag, got.Tag)
	assert.Equal(s, sent.Keys, got.Keys)
	assert.Equal(s, sent.Properties, got.Properties)
	assert.Equal(s, sent.Body, got.Body)
	assert.Equal(s, 1, got.Attempt)
	assert.WithinDuration(s, time.Now(), got.Born, patience)
	assert.WithinDuration(s, time.Now(), got.Stored, patience)
	assert.Equal(s, sent.ID, got.Receipt.MessageID)
	assert.NotEmpty(s, got.Receipt.Handle)
	assert.Equal(s, got.Receipt.Handle, got.Receipt.First)

	id := s.send(broker.Message{})
	bare := in.take(1)[0]
	assert.Regexp(s, `^01[0-9A-F]{32}$`, id)
	assert.Equal(s, id, bare.ID)
	assert.Empty(s, bare.Tag)
	assert.Empty(s, bare.Keys)
	assert.Empty(s, bare.Properties)
	assert.Nil(s, bare.Priority)
	assert.Empty(s, bare.Sequence)
	s.ack(consumer, got.Receipt, bare.Receipt)
}

func largeBodies(s *scene) {
	s.start()
	consumer := s.consumer()
	// Random bytes do not shrink, and together these pass gRPC's default limit.
	bodies := map[string][]byte{}
	for _, size := range []int{broker.MaxSendSize, broker.MaxSendSize - 1, 1 << 20} {
		body := make([]byte, size)
		_, _ = rand.Read(body) // It never fails.
		bodies[s.send(broker.Message{Body: body})] = body
	}
	deliveries := s.listen(consumer, broker.MaxBatch).take(len(bodies))
	for _, delivery := range deliveries {
		require.NoError(s, delivery.Damage)
		require.NotEmpty(s, bodies[delivery.ID], "unknown id %s", delivery.ID)
		assert.True(s, bytes.Equal(bodies[delivery.ID], delivery.Body), "a body of %d bytes changed", len(bodies[delivery.ID]))
	}
}

func invalidMessages(s *scene) {
	s.start()
	in := s.listen(s.consumer(), broker.MaxBatch)
	body := []byte("body")
	for name, message := range map[string]broker.Message{
		"empty body":        {Topic: s.topic},
		"no topic":          {Body: body},
		"space in topic":    {Topic: "a b", Body: body},
		"pipe in tag":       {Topic: s.topic, Body: body, Tag: "a|b"},
		"newline in key":    {Topic: s.topic, Body: body, Keys: []string{"a\n"}},
		"reserved property": {Topic: s.topic, Body: body, Properties: map[string]string{"KEYS": "k"}},
		"invalid UTF-8":     {Topic: s.topic, Body: body, Properties: map[string]string{"p": "\xff"}},
	} {
		_, err := s.broker.Send(s.Context(), message)
		require.ErrorIs(s, err, broker.ErrInvalidMessage, name)
		require.NotErrorIs(s, err, broker.ErrTooLarge, name)
	}
	_, err := s.broker.Send(s.Context(), broker.Message{Topic: s.topic, Body: make([]byte, broker.MaxSendSize+1)})
	require.ErrorIs(s, err, broker.ErrTooLarge)
	require.ErrorIs(s, err, broker.ErrInvalidMessage)
	in.expectNothing(0)
}
