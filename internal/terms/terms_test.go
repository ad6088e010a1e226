package terms_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/broker"
	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/terms"
)

type properties = map[string]string

var (
	stored = time.Unix(1736042400, 0).UTC()
	inHour = stored.Add(time.Hour)

	plain     = config.Lane{}
	templated = config.Lane{Due: "{{ json.runAt }}", UniqueBy: "{{ json.tenant }}/{{ json.file }}"}
	inParts   = config.Lane{Due: "{{ json.on.date }} {{ json.on.time }}"}
)

func reader(t testing.TB, lane config.Lane) *terms.Reader {
	t.Helper()
	r, err := terms.NewReader(lane, "Asia/Shanghai")
	require.NoError(t, err)
	return r
}

func delivery(body string, set properties) *broker.Delivery {
	return &broker.Delivery{Attempt: 1, Message: broker.Message{Body: []byte(body), Properties: set, Stored: stored, Born: stored.Add(-time.Minute)}}
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		lane config.Lane
		body string
		set  properties
		want terms.Terms
	}{
		"nothing asked": {plain, "x", properties{"to": "a", "gantry-other": "b"}, terms.Terms{}},
		"any letter case": {
			plain, "x", properties{"Gantry-At": "2025-01-05 11:00", "GANTRY-KEY": " k ", "gantry-expires": "1736046000"},
			terms.Terms{Due: inHour, Expires: inHour, Key: "k"},
		},
		"unset values":       {plain, "x", properties{"gantry-at": " ", "gantry-delay": "0", "gantry-expires": "0", "gantry-key": ""}, terms.Terms{}},
		"at is later":        {plain, "x", properties{"gantry-at": "1736046000", "gantry-delay": "1m"}, terms.Terms{Due: inHour}},
		"delay is later":     {plain, "x", properties{"gantry-at": "1736042401", "gantry-delay": "1h"}, terms.Terms{Due: inHour.Add(time.Millisecond)}},
		"templates":          {templated, `{"runAt": 1.736046e12, "tenant": "t", "file": 9007199254740993}`, nil, terms.Terms{Due: inHour, Key: "t/9007199254740993"}},
		"properties first":   {templated, "not JSON", properties{"gantry-delay": "0", "gantry-key": "k"}, terms.Terms{Key: "k"}},
		"missing fields":     {templated, `{"tenant": "t"}`, nil, terms.Terms{}},
		"null fields":        {templated, `{"runAt": null, "tenant": "t", "file": null}`, nil, terms.Terms{}},
		"empty fields":       {templated, `{"runAt": "", "tenant": "t", "file": " "}`, nil, terms.Terms{}},
		"a time in parts":    {inParts, `{"on": {"date": "2025-01-05", "time": "11:00"}}`, nil, terms.Terms{Due: inHour}},
		"no part of a time":  {inParts, `{}`, nil, terms.Terms{}},
		"a time worked out":  {config.Lane{Due: `{{ born + duration("61m") }}`}, "x", nil, terms.Terms{Due: inHour}},
		"a key of a default": {config.Lane{UniqueBy: `{{ json.a }}/{{ json.b ?? "-" }}`}, `{"a": 1}`, nil, terms.Terms{Key: "1/-"}},
	} {
		assert.Equal(t, c.want, reader(t, c.lane).Read(delivery(c.body, c.set)), name)
	}
}

func TestUnreadableTerms(t *testing.T) {
	for want, c := range map[string]struct {
		lane config.Lane
		body string
		set  properties
	}{
		`the property gantry-at: "soon" is not a time`:      {plain, "x", properties{"gantry-at": "soon", "gantry-key": "k"}},
		`the property gantry-delay: "1x" is not a duration`: {plain, "x", properties{"gantry-delay": "1x"}},
		`the property gantry-expires: "90" is too small`:    {plain, "x", properties{"gantry-expires": "90"}},
		`the property gantry-key: "\xff" is not UTF-8`:      {plain, "x", properties{"gantry-key": "\xff"}},
		`two letter cases, to "1s" and "2s"`:                {plain, "x", properties{"gantry-delay": "1s", "Gantry-Delay": "2s"}},
		`the lane's due: "true" is not a time`:              {templated, `{"runAt": true}`, nil},
		`due: {{ json.runAt }}: the body is not JSON`:       {templated, "%PDF", nil},
		`the lane's unique_by: "t/\x00" is not UTF-8`:       {templated, `{"tenant": "t", "file": "\u0000"}`, nil},
		`send every part of the time`:                       {inParts, `{"on": {"date": "2025-01-05"}}`, nil},
		`"missing" is not a time`:                           {config.Lane{Due: `{{ json.runAt ?? "missing" }}`}, `{}`, nil},
	} {
		got := reader(t, c.lane).Read(delivery(c.body, c.set))
		assert.ErrorContains(t, got.Err, want)
		assert.Equal(t, terms.Terms{Err: got.Err}, got)
	}
}

func TestWhereADelayCountsFrom(t *testing.T) {
	r, d := reader(t, plain), delivery("x", properties{"gantry-delay": "1h"})
	assert.Equal(t, inHour.Add(time.Millisecond), r.Read(d).Due, "a store time that was cut")
	d.Stored = stored.Add(time.Microsecond)
	assert.Equal(t, inHour.Add(time.Microsecond), r.Read(d).Due, "an exact store time")
	d.Attempt = 2
	assert.Equal(t, inHour.Add(time.Millisecond-time.Minute), r.Read(d).Due, "a redelivery")
	d.Attempt, d.Revived = 1, true
	assert.Equal(t, inHour.Add(time.Millisecond-time.Minute), r.Read(d).Due, "a redelivery that the broker did not count")
	d.Born = time.Time{}
	assert.Equal(t, inHour.Add(time.Microsecond), r.Read(d).Due, "no born time")
}

func TestAPlainMessageAllocatesNothing(t *testing.T) {
	r, d := reader(t, plain), delivery("x", properties{"traceparent": "00-1"})
	assert.Zero(t, testing.AllocsPerRun(100, func() { r.Read(d) }))
}

func FuzzKey(f *testing.F) {
	f.Add(" a ")
	f.Add(strings.Repeat("文件", 40))
	f.Fuzz(func(t *testing.T, text string) {
		key := terms.Key(text)
		require.LessOrEqual(t, len(key), terms.MaxKey)
		require.Equal(t, key, terms.Key(key))
		require.NotEqual(t, key, terms.Key(text+"x"))
		require.True(t, utf8.ValidString(key) || !utf8.ValidString(text))
	})
}

func BenchmarkReadPlain(b *testing.B) {
	r, d := reader(b, plain), delivery("x", nil)
	for b.Loop() {
		r.Read(d)
	}
}
