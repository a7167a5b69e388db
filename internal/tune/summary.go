package tune

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Mean is an average with its uncertainty.
type Mean struct {
	Mean float64 `json:"mean"`
	// Margin is half the width of the 95% confidence interval. It is absent when one run is all there is.
	Margin *float64 `json:"margin,omitempty"`
}

// Starts summarises the successful runs of one kind, warm or cold, at a size.
type Starts struct {
	Count      int     `json:"count"`
	DurationMs Mean    `json:"durationMs"`
	P95Ms      float64 `json:"p95Ms"`
	// InitMs is the time before the function began, which DurationMs leaves out.
	InitMs         Mean `json:"initMs,omitzero"`
	CostPerMillion Mean `json:"costPerMillion"`
}

// Size is what was measured at one memory size.
type Size struct {
	MemoryMB    int `json:"memoryMB"`
	Invocations int `json:"invocations"`
	// Failure is set when the size cannot be used, and Detail is then the platform's last word on it.
	Failure Outcome `json:"failure,omitempty"`
	Detail  string  `json:"detail,omitempty"`
	// Errors counts the runs that did not succeed.
	Errors    map[Outcome]int `json:"errors,omitempty"`
	OverLimit bool            `json:"overLimit,omitempty"`
	MaxUsedMB int             `json:"maxUsedMB,omitzero"`
	Warm      *Starts         `json:"warm,omitempty"`
	Cold      *Starts         `json:"cold,omitempty"`
}

// Steady is the runs that the size is judged on: the warm ones, or the cold ones where there are no others.
func (s *Size) Steady() *Starts {
	if s.Warm != nil {
		return s.Warm
	}
	return s.Cold
}

func (s *session) describe(memoryMB int) Size {
	known := s.bySize[memoryMB]
	size := Size{MemoryMB: memoryMB, Failure: known.failure(), Errors: map[Outcome]int{}}
	for _, done := range known.all() {
		size.Invocations++
		size.MaxUsedMB = max(size.MaxUsedMB, done.UsedMB)
		if done.Outcome != Succeeded {
			size.Errors[done.Outcome]++
		}
		if done.Outcome == size.Failure {
			size.Detail = done.Detail
		}
	}
	size.Warm, size.Cold = s.starts(known, false), s.starts(known, true)
	if known.measurements() > 0 {
		size.Steady().P95Ms = s.measuredP95(memoryMB)
		size.OverLimit = s.options.Goal.exceeded(size.Steady().P95Ms)
	}
	return size
}

func (s *session) starts(known *evidence, cold bool) *Starts {
	var starts Starts
	durations, costs := make([][]float64, len(s.shares)), make([][]float64, len(s.shares))
	var inits []float64
	for _, done := range known.all() {
		if done.Outcome != Succeeded || done.Cold != cold {
			continue
		}
		starts.Count++
		durations[done.payload] = append(durations[done.payload], done.DurationMs)
		costs[done.payload] = append(costs[done.payload], million*done.cost)
		if done.InitMs > 0 {
			inits = append(inits, done.InitMs)
		}
	}
	if starts.Count == 0 {
		return nil
	}
	starts.DurationMs, starts.CostPerMillion = stratifiedMean(durations, s.shares), stratifiedMean(costs, s.shares)
	starts.InitMs, starts.P95Ms = summarise(inits), weightedP95(durations, s.shares)
	return &starts
}

func (s *session) durations(memoryMB int) [][]float64 {
	durations := make([][]float64, len(s.shares))
	for payload := range durations {
		durations[payload] = s.bySize[memoryMB].durations(payload)
	}
	return durations
}

func (s *session) meanDuration(memoryMB int) Mean {
	return stratifiedMean(s.durations(memoryMB), s.shares)
}

// measuredP95 is the 95th percentile of a measured size's own durations.
func (s *session) measuredP95(memoryMB int) float64 {
	return weightedP95(s.durations(memoryMB), s.shares)
}

// weightedP95 weights each stratum that has values by its share.
func weightedP95(strata [][]float64, shares []float64) float64 {
	var runs []run
	var total float64
	for i, values := range strata {
		for _, value := range values {
			weight := shares[i] / float64(len(values))
			runs, total = append(runs, run{value: value, weight: weight}), total+weight
		}
	}
	sortRuns(runs)
	return quantile(runs, tailLevel*total).value
}

func summarise(values []float64) Mean { return stratifiedMean([][]float64{values}, []float64{1}) }

// stratifiedMean weights the strata that have values by their shares. Its interval is Student's t, with the
// Welch-Satterthwaite degrees of freedom.
func stratifiedMean(strata [][]float64, shares []float64) Mean {
	var total, sum, variance, welchDenominator float64
	repeated := true
	for i, values := range strata {
		if len(values) == 0 {
			continue
		}
		count := float64(len(values))
		total, sum = total+shares[i], sum+shares[i]*stat.Mean(values, nil)
		repeated = repeated && count > 1
		if repeated {
			part := shares[i] * shares[i] * stat.Variance(values, nil) / count
			variance, welchDenominator = variance+part, welchDenominator+part*part/(count-1)
		}
	}
	if total == 0 {
		return Mean{}
	}
	if !repeated {
		return Mean{Mean: sum / total}
	}
	var margin float64
	if welchDenominator > 0 {
		const upperEnd = 0.975
		freedom := variance * variance / welchDenominator
		margin = distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(upperEnd) * math.Sqrt(variance) / total
	}
	return Mean{Mean: sum / total, Margin: &margin}
}
