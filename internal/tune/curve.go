package tune

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/internal/numeric/gp"
)

// Durations are modelled in logarithms, so each deviation here is a relative error.
const (
	// assumedNoise is the run-to-run deviation that is believed, with the weight of assumedRuns runs, before any is seen.
	assumedNoise = 0.03
	assumedRuns  = 2
	// A median of n runs has this many times the variance of their mean.
	medianInefficiency = math.Pi / 2
	// The median absolute residual of a normal distribution is this share of its deviation.
	madPerDeviation = 0.6745
	// The curve bends over about a doubling of memory.
	lengthScale = 0.7
	// With fewer sizes than this the trend passes through every point, and its good fit is no evidence.
	sizesToTrustTrend = 5
)

var (
	// kernelDeviations are the candidates for how far the curve strays from its trend.
	kernelDeviations = []float64{0.03, 0.06, 0.12, 0.25, 0.5}
	// offsetDeviations are the same for a size's own offset: new settings land on other hosts, which are not equally fast.
	offsetDeviations = []float64{0.015, 0.03, 0.06}
)

// group is one payload's log durations at one size, ascending.
type group struct {
	memoryMB int
	logs     []float64
}

// curve is the typical log duration of one payload against memory: a Gaussian process about a physical trend.
type curve struct {
	groups          []group
	noise           float64
	offsetDeviation float64
	process         gp.Process
}

// fitCurve picks the Matérn 3/2 kernel's variance and the offset by a grid search for the greatest marginal likelihood.
func fitCurve(groups []group) (*curve, error) {
	c := &curve{groups: groups, noise: pooledNoise(groups)}
	c.process.Prior = fitTrend(groups).logDuration
	candidates := kernelDeviations
	if len(groups) < sizesToTrustTrend {
		candidates = kernelDeviations[len(kernelDeviations)/2:]
	}
	best, bestKernel, bestOffset := math.Inf(-1), 0.0, 0.0
	for _, kernelDeviation := range candidates {
		for _, offsetDeviation := range offsetDeviations {
			if err := c.fit(kernelDeviation, offsetDeviation); err != nil {
				return nil, err
			}
			if likelihood := c.process.LogLikelihood(); likelihood > best {
				best, bestKernel, bestOffset = likelihood, kernelDeviation, offsetDeviation
			}
		}
	}
	return c, c.fit(bestKernel, bestOffset)
}

func (c *curve) fit(kernelDeviation, offsetDeviation float64) error {
	c.offsetDeviation = offsetDeviation
	c.process.Kernel = gp.Matern32{Variance: kernelDeviation * kernelDeviation, LengthScales: []float64{lengthScale}}
	points := make([]gp.Point, len(c.groups))
	for i, g := range c.groups {
		points[i] = gp.Point{X: position(g.memoryMB), Y: median(g.logs), Noise: c.samplingVariance(g) + offsetDeviation*offsetDeviation}
	}
	return c.process.Fit(points)
}

func position(memoryMB int) []float64 { return []float64{math.Log(float64(memoryMB))} }

func (c *curve) samplingVariance(g group) float64 {
	return medianInefficiency * c.noise * c.noise / float64(len(g.logs))
}

// typical is the posterior of the median log duration at a size, its own offset included: a shrinkage estimate
// between the Gaussian process and the size's own median.
func (c *curve) typical(memoryMB int) (mean, variance float64) {
	mean, deviation := c.process.Predict(position(memoryMB))
	for _, g := range c.groups {
		if g.memoryMB == memoryMB {
			sampling := c.samplingVariance(g)
			own := c.offsetDeviation * c.offsetDeviation / (c.offsetDeviation*c.offsetDeviation + sampling)
			return mean + own*(median(g.logs)-mean), (1-own)*(1-own)*deviation*deviation + own*sampling
		}
	}
	return mean, deviation*deviation + c.offsetDeviation*c.offsetDeviation
}

// pooledNoise is the run-to-run deviation over all sizes, from the median absolute deviation, which stragglers do not sway.
func pooledNoise(groups []group) float64 {
	var distances []float64
	for _, g := range groups {
		centre := median(g.logs)
		for i, value := range g.logs {
			// The middle one of an odd number is the median itself, and says nothing of the spread.
			if 2*i+1 != len(g.logs) {
				distances = append(distances, math.Abs(value-centre))
			}
		}
	}
	if len(distances) == 0 {
		return assumedNoise
	}
	slices.Sort(distances)
	return withAssumedNoise(median(distances)/madPerDeviation, float64(len(distances)))
}

// withAssumedNoise shrinks a variance towards its prior.
func withAssumedNoise(deviation, runs float64) float64 {
	return math.Sqrt((runs*deviation*deviation + assumedRuns*assumedNoise*assumedNoise) / (runs + assumedRuns))
}

// trend is Amdahl's law with CPU in proportion to memory: waiting takes the same time at any size,
// and computing gets faster until the function has all the CPU that it can use.
type trend struct {
	logScale float64
	// waiting is the ratio of waiting to computing at one CPU.
	waiting      float64
	saturationMB float64
}

var (
	// Both lists start with the commonest case, which wins a tie: one thread that only computes.
	saturations = []float64{MBPerCPU, 2 * MBPerCPU, math.Inf(1), 1280, 896, 640, 448}
	waitings    = []float64{0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 1000}
)

func (t trend) logDuration(position []float64) float64 {
	return t.logScale + math.Log(t.waiting+MBPerCPU/min(math.Exp(position[0]), t.saturationMB))
}

// fitTrend is least squares in log duration, by a grid search over the shapes.
func fitTrend(groups []group) trend {
	// A rarer shape has to fit better by more than the sizes' own offsets could explain.
	margin := offsetDeviations[0] * offsetDeviations[0]
	var best trend
	least := math.Inf(1)
	residuals := make([]float64, len(groups))
	for _, saturation := range saturations {
		for _, waiting := range waitings {
			shape := trend{waiting: waiting, saturationMB: saturation}
			for i, g := range groups {
				residuals[i] = median(g.logs) - shape.logDuration(position(g.memoryMB))
			}
			var variance float64
			shape.logScale, variance = stat.PopMeanVariance(residuals, nil)
			if misfit := variance * float64(len(groups)); misfit < least-margin {
				best, least = shape, misfit
			}
		}
	}
	return best
}
