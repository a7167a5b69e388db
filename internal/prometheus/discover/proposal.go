package discover

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// Proposal is an objective, and the evidence for it.
type Proposal struct {
	Objective v1alpha1.Objective `json:"objective"`
	// Source names the proxy or library whose series were found. It is empty if the queries were given.
	Source        string  `json:"source,omitempty"`
	ScrapeSeconds float64 `json:"scrapeSeconds,omitempty"`
	// LatencySeconds is the longest that a good request takes; 0 if only errors count.
	LatencySeconds float64 `json:"latencySeconds,omitempty"`
	// Correlation is that of the requests with the workload's CPU; nil if it could not be told.
	Correlation *float64 `json:"cpuCorrelation,omitempty"`
	// BadShare is what the service had, in so many Hours with requests.
	BadShare float64 `json:"badShare"`
	Hours    float64 `json:"hours"`
	// Warnings are reasons to review it.
	Warnings []string `json:"warnings,omitempty"`
}

func (p *Proposal) warn(sentence string) { p.Warnings = append(p.Warnings, sentence) }

// Summary says in a few sentences what the objective is and where it came from.
func (p *Proposal) Summary() string {
	had := fmt.Sprintf("In %s of history, %s were bad.", roughly(time.Duration(p.Hours*float64(time.Hour))), percent(p.BadShare))
	if p.Source == "" {
		return fmt.Sprintf("The objective is that %s of requests are good. %s", p.Objective.Target, had)
	}
	within, follows := "", ""
	if p.LatencySeconds > 0 {
		within = " within " + latency(p.LatencySeconds)
	}
	if p.Correlation != nil {
		follows = fmt.Sprintf(" Their rate follows the pods' CPU (correlation %.2f).", *p.Correlation)
	}
	return fmt.Sprintf("The objective is that %s of requests succeed%s, as counted by %s (scraped every %g s). %s%s",
		p.Objective.Target, within, p.Source, p.ScrapeSeconds, had, follows)
}

// setTarget keeps the target given, or proposes one from what the service had.
func (p *Proposal) setTarget(given string, had tally) error {
	p.Objective.Target, p.BadShare, p.Hours = given, had.share, had.covered.Hours()
	if given != "" {
		if had.share > budgetOf(given)*slack {
			p.warn(fmt.Sprintf("The service has not been keeping %s, so Foresail may run more pods than the HPA did.", given))
		}
		return nil
	}
	if had.share > mostBad {
		return unfit(fmt.Sprintf("shows %s bad requests, too many to take as the standard; give a target", percent(had.share)))
	}
	budget := budgetFor(had)
	p.Objective.Target = TargetOf(budget)
	if usual := budgetUnder(2 * had.usual); budget > 2*usual {
		p.warn(fmt.Sprintf("Most bad requests came in a few short spells. Foresail spends what the target allows, so if those were an outage, choose %s.", TargetOf(usual)))
	}
	if 2*had.share*slack < leastBudget {
		p.warn("It had next to no bad requests, so the target is the tightest that is proposed. A looser one may save much more.")
	}
	if had.covered < 23*time.Hour {
		p.warn("The target rests on less than a day of requests, which may not be typical.")
	}
	return nil
}

func twoDigits(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func percent(share float64) string { return twoDigits(100*share) + "%" }

func latency(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.3g ms", 1000*seconds)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func roughly(length time.Duration) string {
	switch {
	case length >= 48*time.Hour:
		return twoDigits(length.Hours()/24) + " days"
	case length >= 2*time.Hour:
		return twoDigits(length.Hours()) + " h"
	}
	return twoDigits(length.Minutes()) + " min"
}

// unfit says why a source that has series for the workload cannot give its objective.
type unfit string

func (u unfit) Error() string { return string(u) }

// NotFoundError means that Prometheus answered, and has no series fit for an objective.
type NotFoundError struct {
	request *Request
	// passedOver has a clause for each source that has series.
	passedOver []string
}

// Brief is the cause, without the list of what was looked for.
func (e *NotFoundError) Brief() string {
	if len(e.passedOver) > 0 {
		return strings.Join(e.passedOver, "; ")
	}
	return "Prometheus has no request series for it from a known proxy or library"
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("no objective was found for %s: %s. %s", e.request.Workload, e.Brief(), e.Sought())
}

// Sought says what was looked for.
func (e *NotFoundError) Sought() string {
	var metrics []string
	seen := map[string]bool{}
	for i := range sources {
		if metric := sources[i].classicCount(); !seen[metric] {
			seen[metric] = true
			metrics = append(metrics, fmt.Sprintf("%s (%s)", metric, sources[i].name))
		}
	}
	pods, _ := e.request.PodPatterns()
	whose := fmt.Sprintf("its name or its pods (%s)", pods)
	if services := e.request.Names.orDefault(e.request.Workload.Name).Services; len(services) > 0 {
		whose = fmt.Sprintf("its name, its pods (%s) or its Service (%s)", pods, strings.Join(services, ", "))
	}
	return fmt.Sprintf("The last %s were searched for series with %s, in %s", model.Duration(recent), whose, strings.Join(metrics, ", "))
}
