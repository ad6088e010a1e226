package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
	"github.com/gantry/gantry/internal/genschema/schematest"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestInitWritesValidSettingsAndExamples(t *testing.T) {
	exampleLine := regexp.MustCompile(`(?m)^( *)#(\w|  +\w+: )`)
	choices := [][]string{{}}
	for _, name := range config.Presets() {
		choices = append(choices, []string{name}, []string{name, "--full"})
	}
	for _, choice := range choices {
		text := invoke("", append([]string{"init", "-o", "-"}, choice...)...).stdout
		plain, err := config.Parse("plain", []byte(text))
		require.NoError(t, err, choice)
		assert.True(t, plain.Broker == nil && plain.Worker.Described(), choice)
		assert.NoError(t, schematest.Validate([]byte(text)), choice)

		// A preset's own comments are indented as prose, and are no examples.
		blocks := regexp.MustCompile(`(?m)^ *#\w+:\n( *#  .*\n)+`)
		text = blocks.ReplaceAllStringFunc(text, func(block string) string { return exampleLine.ReplaceAllString(block, "$1$2") })
		whole, err := config.Parse("uncommented", []byte(text))
		require.NoError(t, err, choice)
		assert.True(t, whole.Broker != nil && (whole.Worker.Input != nil || whole.Worker.Batch != nil) && whole.Worker.Deliver != nil, choice)
		assert.NoError(t, schematest.Validate([]byte(text)), choice)
	}
}

func TestInitOverwritesOnlyByForce(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Equal(t, exitSuccess, invoke("", "init").status)
	first := readFile(t, settingsFile)
	assert.Contains(t, first, "# yaml-language-server: $schema="+schemaFile+"\n")
	assert.Equal(t, invoke("", "schema").stdout, readFile(t, schemaFile))

	preset := config.Presets()[0]
	refused := invoke("", "init", preset)
	assert.Equal(t, exitFailure, refused.status)
	assert.Contains(t, refused.stderr, "--force")
	assert.Equal(t, first, readFile(t, settingsFile))

	require.NoError(t, os.WriteFile(schemaFile, []byte("mine"), 0o600))
	assert.Equal(t, exitSuccess, invoke("", "init", "-o", "other.yaml").status)
	assert.Equal(t, "mine", readFile(t, schemaFile))

	assert.Equal(t, exitSuccess, invoke("", "init", preset, "--force").status)
	assert.Contains(t, readFile(t, settingsFile), "preset: "+preset)
	assert.Equal(t, config.Schema(), readFile(t, schemaFile))
	assert.Contains(t, invoke("", "init", "nothing").stderr, preset)
}
