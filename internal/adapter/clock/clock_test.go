package clock

import (
	"reflect"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

func TestFastClockScalesTimesAndStartup(t *testing.T) {
	epoch := time.Unix(1e9, 0)
	fast := Clock{15, epoch}
	observed := policy.Observation{Time: epoch.Add(4 * time.Second), CPUTime: epoch.Add(3 * time.Second), StartupSeconds: 2, CPUWindowSeconds: 1, RatesWindowSeconds: 4}
	fast.Rescale(&observed)
	want := policy.Observation{Time: epoch.Add(time.Minute), CPUTime: epoch.Add(45 * time.Second), StartupSeconds: 30, CPUWindowSeconds: 15, RatesWindowSeconds: 60}
	if !reflect.DeepEqual(observed, want) || fast.Interval() != time.Second || !fast.WallTime(want.Time).Equal(epoch.Add(4*time.Second)) {
		t.Errorf("got %+v, every %s", observed, fast.Interval())
	}
}
