package forecast_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gantry/gantry/internal/forecast"
)

func TestAFrozenJobGoesBeforeItsOwnLaneOnly(t *testing.T) {
	scene := forecast.Scene{
		Batch: 1, Lanes: []forecast.Lane{{JobTime: time.Second}, {JobTime: time.Minute}},
		Slots: []forecast.Slot{{Lane: 0}}, Frozen: []forecast.Slot{{Lane: 1, Ran: 20 * time.Second}},
	}
	assert.Equal(t, time.Second, scene.Of(0, 0).Wait)
	assert.Equal(t, 41*time.Second, scene.Of(1, 0).Wait)
}
