package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
)

func TestRates(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"100/m": 600 * time.Millisecond, "100 / Min": 600 * time.Millisecond, "5/s": 200 * time.Millisecond, "4/10s": 2500 * time.Millisecond,
		"0.5/second": 2 * time.Second, "1/2 hours": 2 * time.Hour, "24/d": time.Hour, "1/ms": time.Millisecond,
	} {
		settings, err := config.Parse("gantry.yaml", []byte("rate: "+text))
		require.NoError(t, err, text)
		assert.InDelta(t, want, settings.Rate.Interval(), 1, text)
	}
}

func TestProblemsOfPace(t *testing.T) {
	const second = "lanes: [{name: a}, {name: b, "
	for yaml, want := range map[string]string{
		"rate: 100":              "write one such as 5/s",
		"rate: 1,000/h":          "not a rate",
		"rate: 5/0s":             "not a rate",
		"rate: 0/s":              "run gantry pause",
		"rate: 1/9999d":          "not a rate that can be kept",
		second + "share: 0.1}]":  "not a percentage",
		second + "share: NaN%}]": "shares must be over 0%",
		second + "share: 60%}, {name: c, share: 40%}]": "lanes[2].share: shares must be over 0%, and together under 100%",
		"lanes: [{name: a, share: 10%}]":               "move share to a less urgent lane",
		second + "fair_by: json.tenant}]":              "every job would have the same key",
		second + "lookahead: 20001}]":                  "from 1 to 20000",
	} {
		_, err := config.Parse("gantry.yaml", []byte(yaml))
		assert.ErrorContains(t, err, want, yaml)
	}
}
