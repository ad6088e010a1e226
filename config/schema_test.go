package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/genschema/schematest"
)

func TestTheSchemaTakesRealSettings(t *testing.T) {
	files, err := filepath.Glob("../examples/*/gantry.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range append(files, "testdata/full.yaml") {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NoError(t, schematest.Validate(text), file)
	}
	for _, name := range config.Presets() {
		text, _ := config.PresetText(name)
		assert.NoError(t, schematest.Validate(text), name)
	}
}

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	t.Setenv("N", "3")
	t.Setenv("WAY", "never")
	const call = `url: "http://parser/a"`
	for text, valid := range map[string]bool{
		``: true,
		`{name: 7, slots: "2", drain: 0, keep: , preempt: Never}`:                                              true,
		`{slots: "${N}", drain: "${N}m", preempt: "${WAY}", retry: {factor: "${N}"}}`:                          true,
		`{drain: 1h30m, retry: {first: 0s, factor: 1.5, max: 1.5d}}`:                                           true,
		`broker: {endpoints: ["a:1"], namespace: , tls: , max_body: 1.5 GB}`:                                   true,
		`broker: {endpoints: ["a:1"], max_body: 70000000}`:                                                     true,
		`worker: {preset: ` + config.Presets()[0] + `, slices: off}`:                                           true,
		`worker: {command: [sleep, 1, true], slices: false}`:                                                   true,
		`worker: {http: {` + call + `, cooldown: manual, json: [1, {a: null}], query: }}`:                      true,
		`worker: {http: {` + call + `, poll: {` + call + `, every: 1s, rules: [{when: "true", then: done}]}}}`: true,
		`worker: {command: [cat], deliver: {` + call + `, on: [done, Dead], headers: {A: 1}}}`:                 true,

		`slot: 2`:                    false,
		`slots: 0`:                   false,
		`slots: many`:                false,
		`drain: 15`:                  false,
		`drain: manual`:              false,
		`preempt: sometimes`:         false,
		`lanes: []`:                  false,
		`lanes: [{name: a, tag: b}]`: false,
		`broker: {endpoints: ["a:1"], max_body: large}`:                    false,
		`worker: {preset: nothing}`:                                        false,
		`worker: {command: cat}`:                                           false,
		`worker: {command: [cat], slices: on}`:                             false,
		`worker: {command: [cat], slices: true}`:                           false,
		`worker: {command: [cat], slices: {off: true}}`:                    false,
		`worker: {command: [cat], rules: [{when: "true", then: stop}]}`:    false,
		`worker: {command: [cat], deliver: {folder: a, on: [delivering]}}`: false,
		`worker: {http: {` + call + `, fetch: {` + call + `, every: 1s}}}`: false,
		`worker: {http: {` + call + `, json: }}`:                           false,
	} {
		_, err := config.Parse("", []byte(text))
		assert.Equal(t, valid, err == nil, "the loader on %s: %v", text, err)
		err = schematest.Validate([]byte(text))
		assert.Equal(t, valid, err == nil, "the schema on %s: %v", text, err)
	}
}
