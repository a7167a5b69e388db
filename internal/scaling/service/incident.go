package service

import "time"

// Phase is where the probe of unexpected failures stands.
type Phase int

// The phases. They are stored by number, so their order is fixed.
const (
	// Calm means that failures are as the curve predicts.
	Calm Phase = iota
	// Probing means that pods were added, to see whether they help.
	Probing
	// Independent means that they did not, so the failures buy no pods.
	Independent
	// Easing means that the failures stopped while probing, and the extra pods are being withdrawn slowly.
	Easing
)

const (
	// It takes onsetReadings in a row to open an incident, and clearReadings to close it.
	onsetReadings, clearReadings = 6, 4
	// probeStep multiplies the fleet at each stage of a probe; mostBoost ends it.
	probeStep, mostBoost = 1.5, 3.3
	// settleTime is added to the start-up time before a stage is judged.
	settleTime = 90 * time.Second
	// overloadShare of requests failing may be deep overload, which one stage would not dent.
	overloadShare = 0.6
	// easeTime is how long the extra pods take to halve.
	easeTime = 8 * time.Minute
	// firstRetry is the wait before failures that were found independent are probed again. It then doubles.
	firstRetry, lastRetry = 2 * time.Hour, 24 * time.Hour
)

// incident tells a loss of capacity, which pods cure, from a broken dependency, which they do not.
type incident struct {
	phase Phase
	// streak counts readings in a row that argue for leaving the phase.
	streak int
	// extra is the share of pods added.
	extra float64
	// share is the failing share when this stage began.
	share float64
	// left is the time until the stage ends or the probe is repeated, and retry the next such wait.
	left, retry time.Duration
}

// observe takes a reading's share of bad requests, and whether that was unexpected.
func (i *incident) observe(unexpected bool, share float64, elapsed, startup time.Duration) {
	failing := i.failing()
	i.streak++
	if unexpected == failing {
		i.streak = 0
	}
	i.left -= elapsed
	switch {
	case !failing && i.streak >= onsetReadings:
		i.retry = firstRetry
		i.probe(share, startup)
	case i.phase == Easing:
		i.extra *= max(0, 1-0.7*elapsed.Seconds()/easeTime.Seconds())
		if i.extra < 0.05 {
			*i = incident{}
		}
	case i.phase == Probing && i.streak >= clearReadings:
		i.phase, i.streak = Easing, 0
	case i.phase == Independent && i.streak >= clearReadings:
		*i = incident{}
	case i.phase == Probing && i.left <= 0 && unexpected:
		promising := share > overloadShare || share < 0.7*i.share
		if promising && 1+i.extra < mostBoost {
			i.probe(share, startup)
		} else {
			i.phase, i.extra, i.left, i.retry = Independent, 0, i.retry, min(2*i.retry, lastRetry)
		}
	case i.phase == Independent && i.left <= 0 && unexpected:
		i.probe(share, startup)
	}
}

func (i *incident) probe(share float64, startup time.Duration) {
	i.phase, i.streak, i.share, i.left = Probing, 0, share, startup+settleTime
	i.extra = min((1+i.extra)*probeStep, probeStep*mostBoost) - 1
}

func (i *incident) failing() bool { return i.phase == Probing || i.phase == Independent }
