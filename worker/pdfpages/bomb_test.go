//go:build !race

// The race detector takes most of a minute over this much inflating.

package pdfpages

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCountRefusesACompressionBomb(t *testing.T) {
	_, err := count(t.Context(), packed(100, maxObjectSize-100))
	require.ErrorIs(t, err, errTooCostly)
}
