package broker_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
)

func TestNewIDIsUniqueAndOrderedByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := map[string]bool{}
		for range 1000 {
			earlier := broker.NewID()
			time.Sleep(time.Millisecond)
			later := broker.NewID()
			require.Regexp(t, `^01[0-9A-F]{32}$`, later)
			require.Less(t, earlier, later)
			seen[earlier], seen[later] = true, true
		}
		assert.Len(t, seen, 2000)
	})
}

func TestValidate(t *testing.T) {
	type message = broker.Message
	property := func(name, value string) func(*message) {
		return func(m *message) { m.Properties = map[string]string{name: value} }
	}
	properties := func(count int) func(*message) {
		return func(m *message) {
			m.Properties = map[string]string{}
			for i := range count {
				m.Properties["p"+strconv.Itoa(i)] = "v"
			}
		}
	}
	for name, test := range map[string]struct {
		change func(*message)
		want   string
	}{
		"largest body":          {func(m *message) { m.Body = make([]byte, broker.MaxSendSize) }, ""},
		"longest topic":         {func(m *message) { m.Topic = "%DLQ%a|_-" + strings.Repeat("t", 118) }, ""},
		"most properties":       {properties(128), ""},
		"largest property":      {property("p", strings.Repeat("v", 16<<10-2)), ""},
		"non-ASCII property":    {property("名前", "größe ✓"), ""},
		"empty body":            {func(m *message) { m.Body = nil }, "the body is empty"},
		"oversized body":        {func(m *message) { m.Body = make([]byte, broker.MaxSendSize+1) }, "send its URL"},
		"no topic":              {func(m *message) { m.Topic = "" }, "the topic is empty"},
		"dot in the topic":      {func(m *message) { m.Topic = "a.b" }, `holds '.'`},
		"long topic":            {func(m *message) { m.Topic = strings.Repeat("t", 128) }, "shorten it to 127"},
		"system topic":          {func(m *message) { m.Topic = "TBW102" }, "RocketMQ's own"},
		"system prefix":         {func(m *message) { m.Topic = "rmq_sys_x" }, "RocketMQ's own"},
		"newline in the id":     {func(m *message) { m.ID = "a\n" }, "control character"},
		"pipe in the tag":       {func(m *message) { m.Tag = "a|b" }, "holds a |"},
		"blank tag":             {func(m *message) { m.Tag = " " }, "is blank"},
		"empty key":             {func(m *message) { m.Keys = []string{""} }, "is blank"},
		"space in a key":        {func(m *message) { m.Keys = []string{"a b"} }, "holds a space"},
		"long message group":    {func(m *message) { m.Group = strings.Repeat("g", 64) }, "shorten it to 63"},
		"lowest priority":       {func(m *message) { m.Priority = new(0) }, ""},
		"negative priority":     {func(m *message) { m.Priority = new(-1) }, "the priority is -1"},
		"priority in a group":   {func(m *message) { m.Priority, m.Group = new(0), "g" }, "leave one out"},
		"too many properties":   {properties(129), "129 properties"},
		"tag counts in size":    {property("p", strings.Repeat("v", 16<<10-1)), "16385 bytes"},
		"reserved name":         {property("TTL", "1"), "reserved"},
		"empty name":            {property("", "1"), "is blank"},
		"newline in a value":    {property("p", "a\nb"), `property "p" holds the control character '\n'`},
		"invalid UTF-8 in text": {property("p", "\xff"), "not valid UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			m := message{Topic: "jobs", Tag: "t", Body: []byte("x")}
			test.change(&m)
			err := m.Validate()
			if test.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, broker.ErrInvalidMessage)
			require.ErrorContains(t, err, test.want)
			assert.Equal(t, len(m.Body) > broker.MaxSendSize, errors.Is(err, broker.ErrTooLarge))
		})
	}
}

func TestValidateGroup(t *testing.T) {
	require.NoError(t, broker.ValidateGroup(strings.Repeat("g", 120)))
	for _, group := range []string{"", "a b", "CID_RMQ_SYS_x", strings.Repeat("g", 121)} {
		assert.Error(t, broker.ValidateGroup(group), group)
	}
}
