package propose

import (
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

type objective = v1alpha1.Objective

func TestMerge(t *testing.T) {
	stated := &objective{Target: "99%", Requests: "all", Bad: "errors"}
	for name, c := range map[string]struct {
		given      objective
		stated     *objective
		want       objective
		incomplete bool
		err        string
	}{
		"nothing":                 {},
		"auto":                    {given: objective{Target: Auto}, want: objective{Target: Auto}, incomplete: true},
		"a target":                {given: objective{Target: "99.9"}, want: objective{Target: "99.9%"}, incomplete: true},
		"auto keeps a policy's":   {given: objective{Target: Auto}, stated: stated, want: *stated},
		"auto for other queries":  {given: objective{Target: Auto, Good: "fast"}, stated: stated, want: objective{Target: Auto, Requests: "all", Good: "fast"}, incomplete: true},
		"a new target":            {given: objective{Target: "99.5%"}, stated: stated, want: objective{Target: "99.5%", Requests: "all", Bad: "errors"}},
		"queries with no target":  {given: objective{Requests: "all", Bad: "errors"}, err: "need a target"},
		"requests with no second": {given: objective{Target: Auto, Requests: "all"}, err: "exactly one"},
	} {
		got, err := Merge(c.given, c.stated)
		if c.err != "" {
			if err == nil || !strings.Contains(err.Error(), c.err) {
				t.Errorf("%s: got %v, want %q", name, err, c.err)
			}
		} else if err != nil || got != c.want || Incomplete(got) != c.incomplete {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestCheckTakesOnlyWhatAPolicyCanHold(t *testing.T) {
	for target, valid := range map[string]bool{"auto": true, "99.95%": true, "99": true, "100%": false, "0.999": false, "9e1": false, "99,9%": false, "Auto": false} {
		if err := Check(objective{Target: target}); (err == nil) != valid {
			t.Errorf("%q: got %v", target, err)
		}
	}
}
