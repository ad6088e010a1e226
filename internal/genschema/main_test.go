package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gantry/gantry/config"
)

func TestTheSchemaIsFresh(t *testing.T) {
	t.Chdir("../../config")
	fresh, err := generate()
	require.NoError(t, err)
	if string(fresh) != strings.ReplaceAll(config.Schema(), "\r\n", "\n") {
		t.Fatalf("config/%s is stale; run: go generate ./config", schemaFile)
	}
}
