package settings

import (
	"testing"
	"time"
)

func TestRangeOfAQuery(t *testing.T) {
	for query, want := range map[string]time.Duration{
		`sum(rate(requests_total[2m]))`:                  2 * time.Minute,
		`sum(rate(a[30s])) + sum(rate(b[ 1m30s ]))`:      90 * time.Second,
		`avg_over_time(sum(rate(a[1m]))[5m:15s])`:        5 * time.Minute,
		`sum(rate(a{code=~"[5h]..", path='[9d]'}[45s]))`: 45 * time.Second,
		`job:requests:rate5m`:                            0,
	} {
		if got := rangeOf(query); got != want {
			t.Errorf("%s: got %s; want %s", query, got, want)
		}
	}
}
