package histogram_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry/internal/histogram"
)

func TestQuantilesAreWithinAnEighth(t *testing.T) {
	for took := 8 * time.Microsecond; took < 30*time.Hour; took += took / 7 {
		var quick, all histogram.Histogram
		quick.Add(0, 90)
		all.Add(took, 10)
		all.Merge(&quick)
		assert.InEpsilon(t, took, all.Quantile(0.99), 0.125)
		assert.Less(t, all.Quantile(0.5), time.Microsecond)
		assert.Equal(t, 10*took, all.Sum)
	}
}
