package rig

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Histogram is how many times each positive value has been observed, up to a time.
type Histogram struct {
	At     time.Time
	Counts map[float64]float64
}

// nativeSchema gives eight buckets to each doubling, as client libraries do by default.
const nativeSchema = 3

// BackfillNative writes a native histogram's history, oldest first. It skips the test on a Prometheus from before 2.40, which has none.
func (p *Prometheus) BackfillNative(t testing.TB, series string, samples []Histogram) {
	t.Helper()
	if _, err := p.Query(t.Context(), "histogram_count(up)"); err != nil && strings.Contains(err.Error(), "unknown function") {
		t.Skip("the prometheus on PATH has no native histograms; they came in 2.40")
	}
	labels, err := parseSeries(series)
	Must(t, err)
	encoded := encodeLabels(labels)
	for _, sample := range samples {
		encoded = field(encoded, 4, sample.encode())
	}
	Must(t, p.post(series, field(nil, 1, encoded)))
}

// encode writes remote write's Histogram, with a span for each bucket.
func (h Histogram) encode() (message []byte) {
	varint := func(message []byte, number protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), value)
	}
	var count, sum float64
	var next, last int64
	var spans, deltas []byte
	for _, value := range slices.Sorted(maps.Keys(h.Counts)) {
		index, observed := int64(math.Ceil(math.Log2(value)*(1<<nativeSchema))), math.Floor(h.Counts[value])
		spans = field(spans, 11, varint(varint(nil, 1, protowire.EncodeZigZag(index-next)), 2, 1))
		deltas = protowire.AppendVarint(deltas, protowire.EncodeZigZag(int64(observed)-last))
		next, last = index+1, int64(observed)
		count, sum = count+observed, sum+observed*value
	}
	message = varint(message, 1, uint64(count))
	message = protowire.AppendFixed64(protowire.AppendTag(message, 3, protowire.Fixed64Type), math.Float64bits(sum))
	message = varint(message, 4, protowire.EncodeZigZag(nativeSchema))
	message = varint(message, 6, 0)
	message = field(append(message, spans...), 12, deltas)
	return varint(message, 15, uint64(h.At.UnixMilli()))
}
