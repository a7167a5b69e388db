package backtest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/sim"
)

// scenario is a load, and the service that it is replayed through. Its slices have one value for each sim.Step.
type scenario struct {
	load    sim.Load
	service sim.Service
	curve   curve
	// unknown marks the steps that bridge a gap. They are replayed, but not counted.
	unknown []bool
	// shown is the load in its own unit, for the report.
	shown []float64
	unit  string
	// origin says where the load came from, in a few words.
	origin string
	trace  TraceSummary
	// record is nil unless the load came with a history of the real fleet.
	record *recordedFleet
	// scrape is the time between the record's samples; 0 if unknown.
	scrape time.Duration
	// rollouts began this long after the start.
	rollouts []time.Duration
	// These are true if the record showed a consumer's rate, and the CPU that a message costs.
	podRateMeasured, cpuMeasured bool

	assumptions, warnings []string
}

// recordedFleet is what the real fleet did.
type recordedFleet struct {
	// backlog is nil unless it consumed a queue.
	replicas, backlog []float64
	// source says where the counts came from.
	source string
	// badShare is that of all its requests, if the curve was fitted to them.
	badShare *float64
	// busiest is a high percentile of its utilization. Past it, the curve is a guess.
	busiest float64
}

func (s *scenario) assume(format string, arguments ...any) {
	s.assumptions = append(s.assumptions, fmt.Sprintf(format, arguments...))
}

func (s *scenario) warn(format string, arguments ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, arguments...))
}

// fitted is true if the curve comes from the record, and is not assumed.
func (s *scenario) fitted() bool { return s.record != nil && s.record.badShare != nil }

func (s *scenario) timeOf(step int) time.Time {
	return s.load.Start.Add(time.Duration(step) * sim.Step)
}

// counted is the time for which the load is known.
func (s *scenario) counted() time.Duration {
	var total time.Duration
	for _, unknown := range s.unknown {
		if !unknown {
			total += sim.Step
		}
	}
	return total
}

// quantile is the value that a share of values do not exceed; 0 if there are none.
func quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[int(math.Ceil(share*float64(len(values)-1)))]
}
