package service

import "math"

const (
	// A pod is first assumed to idle at assumedIdle, give or take idleDoubt.
	assumedIdle, idleDoubt = 0.03, 0.1
	// readingError is the relative error assumed of a CPU reading.
	readingError = 0.04
	// Between releases, cost and idle drift this much a reading, relative to cost and to a whole pod.
	costDrift, idleDrift = 3e-4, 1e-4
	// releaseEvidence is the run of errors on one side, in deviations, that shows a release.
	releaseEvidence = 8
	// releaseChange is the usual relative change of cost at a release.
	releaseChange = 0.1
	// mostIdle keeps some capacity for requests in the model.
	mostIdle = 0.9
)

// requestCost is a Kalman filter for: one pod's utilization = idle + cost * its requests a second.
// Innovations are clipped, as in Huber's estimator, and a two-sided CUSUM test on them detects a release.
type requestCost struct {
	idle, cost float64
	// idleVariance, costVariance and covariance are the estimate's.
	idleVariance, costVariance, covariance float64
	// cusumHigh and cusumLow are the cumulative sums of errors on each side.
	cusumHigh, cusumLow float64
	// misfit is the mean square of the relative error.
	misfit float64
	// guessed is true while cost rests only on saturated pods, which shows no more than the least that it can be.
	guessed bool
}

func (c *requestCost) predict(rate float64) float64 { return c.idle + c.cost*rate }

// learn takes one pod's utilization and rate. unsteady is how much the rate just changed,
// since the two signals cover slightly different moments. capped is true if CPU understates the work.
func (c *requestCost) learn(utilization, rate, unsteady float64, capped bool) {
	// Capped CPU can only show that requests have become much dearer.
	if capped && utilization <= 1.1*c.predict(rate) && c.costVariance > 0 {
		return
	}
	if c.idleVariance == 0 {
		c.idle, c.idleVariance = min(assumedIdle, utilization), idleDoubt*idleDoubt
	}
	if (c.costVariance == 0 || c.guessed) && rate > 0 {
		c.guessed, c.covariance = capped, 0
		c.cost = max(utilization-c.idle, utilization/2, 1e-3) / rate
		c.costVariance = c.cost * c.cost
	}
	c.idleVariance += idleDrift * idleDrift
	c.costVariance += square(costDrift * c.cost)

	predicted := c.predict(rate)
	miss := utilization - predicted
	noise := square(max(predicted, utilization, 0.01))*max(c.misfit, readingError*readingError) + square(c.cost*unsteady)
	spread := func() float64 { return c.idleVariance + 2*c.covariance*rate + c.costVariance*rate*rate + noise }
	surprise := min(max(miss/math.Sqrt(spread()), -4), 4)
	c.cusumHigh, c.cusumLow = max(0, c.cusumHigh+surprise-1), max(0, c.cusumLow-surprise-1)
	if max(c.cusumHigh, c.cusumLow) > releaseEvidence {
		c.cusumHigh, c.cusumLow = 0, 0
		c.costVariance += square(c.cost / 2)
		c.idleVariance += square(idleDoubt / 10)
	} else {
		miss = surprise * math.Sqrt(spread())
	}
	if unsteady <= 0.1*rate {
		c.misfit += 0.01 * (min(square(miss/max(predicted, utilization, 0.01)), 4*c.misfit+0.005) - c.misfit)
	}

	total := spread()
	idleGain, costGain := (c.idleVariance+c.covariance*rate)/total, (c.covariance+c.costVariance*rate)/total
	c.idle = min(max(c.idle+idleGain*miss, 0), mostIdle)
	c.cost = max(c.cost+costGain*miss, c.cost/10)
	c.idleVariance = max(c.idleVariance-idleGain*idleGain*total, idleDrift*idleDrift)
	c.costVariance = max(c.costVariance-costGain*costGain*total, 0)
	bound := math.Sqrt(c.idleVariance * c.costVariance)
	c.covariance = min(max(c.covariance-idleGain*costGain*total, -bound), bound)
}

// expectRelease lets the cost move, after a rollout.
func (c *requestCost) expectRelease() { c.costVariance += square(releaseChange * c.cost) }

// rescale follows a change in the unit of utilization.
func (c *requestCost) rescale(factor float64) {
	c.idle, c.cost = min(factor*c.idle, mostIdle), factor*c.cost
	c.idleVariance, c.costVariance, c.covariance = square(factor)*c.idleVariance, square(factor)*c.costVariance, square(factor)*c.covariance
}

// explains is true when CPU follows requests well enough, at this rate a pod, to measure their cost by.
func (c *requestCost) explains(rate float64) bool {
	driven := c.cost * rate
	return driven > max(c.idle, 0.03) && c.costVariance < square(0.15*c.cost) && c.misfit < square(0.2)
}

// podLoad is the rate that takes a pod to utilization 1.
func (c *requestCost) podLoad() float64 { return (1 - c.idle) / c.cost }

// idleCost learns a pod's idle utilization from CPU alone: it is what the total loses with each pod removed.
type idleCost struct {
	// lost and removed are the sums of a weighted least-squares regression through the origin.
	lost, removed float64
	// lowest is about the lowest utilization seen, which idle cannot exceed.
	lowest  float64
	started bool
	// total and pods are the last reading.
	total, pods float64
}

func (c *idleCost) learn(utilization, pods float64) {
	if !c.started || utilization < c.lowest {
		c.started, c.lowest = true, utilization
	}
	c.lowest += 1e-4 * (utilization - c.lowest)
	removed := c.pods - pods
	if removed > 0 {
		// Load moves too, by more the more there is.
		weight := removed / (square(0.1*c.total) + 1e-4)
		c.lost = 0.995*c.lost + weight*(c.total-utilization*pods)
		c.removed = 0.995*c.removed + weight*removed
	}
	c.total, c.pods = utilization*pods, pods
}

// skip keeps the next reading from being compared with one from before a gap.
func (c *idleCost) skip() { c.total, c.pods = 0, 0 }

func (c *idleCost) estimate() float64 {
	// Pods go while load falls, which looks like idle cost, so the assumption is given up slowly.
	const assumedWeight = 3000
	return min(max((c.lost+assumedWeight*assumedIdle)/(c.removed+assumedWeight), 0), c.lowest, mostIdle)
}

func square(x float64) float64 { return x * x }
