package tail

import (
	"math"
	"testing"

	"github.com/foresail-dev/foresail/pkg/estimator"
)

func TestOnlyOutcomesPastTheRecordShrink(t *testing.T) {
	for record, want := range map[float64][3]float64{0: {50, 120, 1200}, 2000: {50, 120, 1200}, 100: {50, 120, 239.43}} {
		outcomes := func() estimator.Distribution { return estimator.Distribution{{Value: 50}, {Value: 120}, {Value: 1200}} }
		forecast := estimator.Forecast{Peak: outcomes(), AtLead: outcomes()}
		Temper(forecast, record)
		for i := range want {
			if math.Abs(forecast.Peak[i].Value-want[i]) > 0.01 || forecast.AtLead[i] != forecast.Peak[i] {
				t.Errorf("with a record of %g, got %v; want %v", record, forecast, want)
			}
		}
	}
}
