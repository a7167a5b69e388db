package objective

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

var now = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

// replies answers the queries that are its errors' names, or numbers, and only at one moment.
type replies map[string]error

func (r replies) Value(_ context.Context, query string, at time.Time) (value float64, err error) {
	if !at.Equal(now) {
		return 0, fmt.Errorf("asked for %s", at)
	}
	if err := r[query]; err != nil {
		return 0, err
	}
	_, err = fmt.Sscan(query, &value)
	return value, err
}

func TestOnlyAnEmptyBadIsZero(t *testing.T) {
	querier := replies{"empty": prom.ErrEmpty, "nan": prom.ErrNaN, "partial": prom.ErrPartial, "down": prom.ErrUnavailable}
	for objective, want := range map[v1alpha1.Objective]string{
		{Requests: "200", Bad: "2"}:       "2 of 200, matched",
		{Requests: "200", Bad: "0"}:       "0 of 200, matched",
		{Requests: "200", Bad: "empty"}:   "0 of 200",
		{Requests: "200", Good: "197"}:    "3 of 200",
		{Requests: "200", Good: "201"}:    "0 of 200",
		{Requests: "200", Good: "empty"}:  "spec.objective.good",
		{Requests: "200", Good: "900"}:    "more than all",
		{Requests: "200", Bad: "nan"}:     "spec.objective.bad",
		{Requests: "200", Bad: "partial"}: "spec.objective.bad",
		{Requests: "200", Bad: "down"}:    "spec.objective.bad",
		{Requests: "empty", Bad: "empty"}: "spec.objective.requests",
	} {
		rates, problem := ReadRates(t.Context(), querier, objective, now)
		if problem != nil {
			if rates.Bad != nil || !strings.Contains(problem.Message, want) {
				t.Errorf("%+v: got %+v and %v; want %s", objective, rates, problem, want)
			}
			continue
		}
		got := fmt.Sprint(*rates.Bad, " of ", *rates.Requests)
		if rates.BadMatched {
			got += ", matched"
		}
		if got != want {
			t.Errorf("%+v: got %s; want %s", objective, got, want)
		}
	}
}

func TestEverySelectorIsConfinedToTheNamespace(t *testing.T) {
	rules := QueryRules{NamespaceLabel: "ns"}
	for query, want := range map[string]string{
		`sum(rate(a[30s]))`:                   `sum(rate(a{ns="shop"}[30s]))`,
		`a{ns="shop"}`:                        `a{ns="shop"}`,
		`a{ns=~".*"}`:                         `a{ns="shop",ns=~".*"}`,
		`{__name__=~".+"}`:                    `{__name__=~".+",ns="shop"}`,
		`a or on () b offset 5m # comment`:    `a{ns="shop"} or on () b{ns="shop"} offset 5m`,
		`max_over_time(rate(a[1m])[5m:])`:     `max_over_time(rate(a{ns="shop"}[1m])[5m:])`,
		`topk(scalar(a), -(b))`:               `topk(scalar(a{ns="shop"}), -(b{ns="shop"}))`,
		`label_replace(a, "ns", "x", "", "")`: `label_replace(a{ns="shop"}, "ns", "x", "", "")`,
		`a{ns="bank"} or b`:                   "",
		`a or b{ns!="shop"}`:                  "",
		`sum(a{ns="bank"}) + sum(b)`:          "",
		`topk(scalar(a{ns="bank"}), b)`:       "",
		`WITH (x = a) x`:                      "",
	} {
		for _, objective := range []v1alpha1.Objective{{Requests: query}, {Bad: query}, {Good: query}} {
			got, problem := rules.Admit("shop", objective)
			if all := got.Requests + got.Bad + got.Good; all != want || (problem != nil) != (want == "") {
				t.Errorf("%s: got %s, %v; want %s", query, all, problem, want)
			}
		}
	}
}

func TestOnlyListedNamespacesMayQuery(t *testing.T) {
	rules, objective := QueryRules{Namespaces: []string{"shop"}}, v1alpha1.Objective{Requests: "a dialect that only the store knows"}
	if got, problem := rules.Admit("shop", objective); problem != nil || got != objective {
		t.Errorf("an allowed namespace got %+v, %v", got, problem)
	}
	if _, problem := rules.Admit("bank", objective); problem == nil || problem.Reason != v1alpha1.ReasonQueriesNotAllowed {
		t.Errorf("another got %v", problem)
	}
}

func TestOnlyBareSeriesNeedTheirAgeChecked(t *testing.T) {
	for query, want := range map[string]string{
		`sum(job:requests:rate30s{job="web"}) / 2`: `max(timestamp(job:requests:rate30s{job="web"}))`,
		`sum(rate(a[30s]) * on (pod) pod_info)`:    "",
		`vector(1)`:                                "",
		`WITH (x = a) x`:                           "",
	} {
		if got := SampleTimeQuery(query); got != want {
			t.Errorf("%s: got %q; want %q", query, got, want)
		}
	}
	for age, late := range map[time.Duration]bool{20 * time.Second: false, 4 * time.Minute: true} {
		recorded, problem := ReadSampleTime(t.Context(), replies{}, fmt.Sprint(now.Add(-age).Unix()), now, time.Minute)
		if (problem != nil) != late || (!late && now.Sub(recorded) != age) {
			t.Errorf("%s old: got %s, %v", age, recorded, problem)
		}
	}
}
