package fleet_test

import (
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
)

func second(count int64) time.Time { return time.Unix(count, 0) }

func TestYoungestPodsStopFirst(t *testing.T) {
	pods := fleet.Pods{Ready: 2}
	if started := pods.Scale(5, second(60)) + pods.Scale(9, second(90)) + pods.Scale(4, second(100)); started != 7 {
		t.Errorf("started %d pods; want 7", started)
	}
	for _, want := range []struct {
		at    int64
		ready int
	}{{59, 2}, {60, 4}, {200, 4}} {
		pods.Advance(second(want.at))
		if pods.Ready != want.ready || pods.Replicas() != 4 {
			t.Errorf("at %d s, %d of %d are ready; want %d of 4", want.at, pods.Ready, pods.Replicas(), want.ready)
		}
	}
}

func TestHistoryAveragesOverAPastWindow(t *testing.T) {
	var history fleet.History
	for i, ready := range []int{4, 4, 8, 2} {
		history.Record(second(int64(15*i)), ready)
	}
	for _, test := range []struct {
		end, window int64
		want        float64
	}{{30, 15, 8}, {30, 30, 6}, {45, 30, 5}, {-100, 15, 4}, {100, 15, 2}} {
		if got := history.Mean(second(test.end), time.Duration(test.window)*time.Second); got != test.want {
			t.Errorf("%+v: got %g", test, got)
		}
	}
}
