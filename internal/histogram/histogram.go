// Package histogram counts durations cheaply enough to do so for every job and message.
package histogram

import (
	"math/bits"
	"time"
)

// Buckets are four to each doubling of microseconds, up to 38 hours and more.
const Buckets = 4 * 36

// Histogram is plain data, with no lock. Its zero value is empty.
type Histogram struct {
	Counts [Buckets]uint64
	Count  uint64
	Sum    time.Duration
}

// Add counts a duration so many times.
func (h *Histogram) Add(took time.Duration, times uint64) {
	took = max(took, 0)
	micros := uint64(took / time.Microsecond)
	shift := max(bits.Len64(micros)-3, 0)
	h.Counts[min(4*shift+int(micros>>shift), Buckets-1)] += times //nolint:gosec // It is under 8.
	h.Count += times
	h.Sum += took * time.Duration(times) //nolint:gosec // Counts stay far below 2⁶³.
}

// Merge adds another's counts.
func (h *Histogram) Merge(other *Histogram) {
	for i, count := range other.Counts {
		h.Counts[i] += count
	}
	h.Count, h.Sum = h.Count+other.Count, h.Sum+other.Sum
}

// Bound returns the duration that all of a bucket's are under. The last bucket holds longer ones too.
func Bound(bucket int) time.Duration {
	shift := max(bucket/4-1, 0)
	return time.Duration(bucket-4*shift+1) << shift * time.Microsecond
}

// Quantile returns the duration that this share of them is under, to within an eighth, or 0 if there are none.
func (h *Histogram) Quantile(share float64) time.Duration {
	var seen uint64
	var from time.Duration
	for bucket, count := range h.Counts {
		if seen += count; count > 0 && float64(seen) >= share*float64(h.Count) {
			return (from + Bound(bucket)) / 2
		}
		from = Bound(bucket)
	}
	return 0
}

// Spread is the median and the 99th percentile, in seconds.
type Spread struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// Spread sums the histogram up.
func (h *Histogram) Spread() Spread {
	return Spread{P50: h.Quantile(0.5).Seconds(), P99: h.Quantile(0.99).Seconds()}
}
