package queue

// With badLuck's probability, a jump meets pods that are fewer or slower by luckLoad, and new ones take luckReaction times as long.
const badLuck, luckLoad, luckReaction = 0.1, 1.15, 1.5

// lateCurve is the share of messages that are late if arrivals jump to a utilization, and stay there until more pods come.
// Times are in seconds.
//
// Past utilization 1 the wait grows by utilization-1 each second. A message is late if it arrives after that has used up
// the slack, and over maxWait before the new pods do.
type lateCurve struct {
	// reaction is the time from a jump to new pods, and slack what is left of maxWait after the present wait.
	reaction, slack, maxWait float64
}

// BadShare implements policy.Curve.
func (c lateCurve) BadShare(utilization float64) float64 {
	return (1-badLuck)*c.share(utilization, c.reaction) + badLuck*c.share(luckLoad*utilization, luckReaction*c.reaction)
}

func (c lateCurve) share(utilization, reaction float64) float64 {
	if utilization <= 1 {
		return 0
	}
	return max(0, reaction-c.maxWait-c.slack/(utilization-1)) / reaction
}
