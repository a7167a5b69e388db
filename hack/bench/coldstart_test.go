package main

import (
	"math"
	"testing"
	"time"
)

// Twenty idle minutes outlast the cool-down, so KEDA starts cold for each of an hour's two bursts.
func TestKEDAStartsColdForEveryBurst(t *testing.T) {
	load := coldLoad(coldWorkloads[0].begin, 5*time.Hour, 1)
	for i, want := range []float64{2, 0} {
		run, err := runColdStarts(coldScalers[i], load, time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		if run.coldStarts != want || (run.atZero > 0) != (want > 0) {
			t.Errorf("%s: got %+v, want %v cold starts an hour", coldScalers[i].name, run, want)
		}
	}
}

func TestRandomBurstsKeepTheirRequests(t *testing.T) {
	var requests float64
	for _, rate := range coldLoad(coldWorkloads[1].begin, 10*time.Hour, 1).Rates {
		requests += rate * 15
	}
	if want := 10.0 * (1100 + 700 + 1500 + 350); math.Abs(requests-want) > 4*math.Sqrt(want) {
		t.Errorf("got %.0f requests, want about %.0f", requests, want)
	}
}
