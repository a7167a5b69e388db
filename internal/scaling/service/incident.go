package service

import "time"

// Phase is where the enquiry into unexpected failures stands.
type Phase int

// The phases.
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
	Phase Phase
	// Run counts readings in a row that argue for leaving the phase.
	Run int
	// Extra is the share of pods added.
	Extra float64
	// Share is the failing share when this stage began.
	Share float64
	// Left is the time until the stage ends or the probe is repeated, and Retry the next such wait.
	Left, Retry time.Duration
}

// observe takes a reading's share of bad requests, and whether that was unexpected.
func (i *incident) observe(unexpected bool, share float64, elapsed, startup time.Duration) {
	failing := i.Phase == Probing || i.Phase == Independent
	if i.Run++; unexpected == failing {
		i.Run = 0
	}
	i.Left -= elapsed
	switch {
	case !failing && i.Run >= onsetReadings:
		i.Retry = firstRetry
		i.probe(share, startup)
	case i.Phase == Easing:
		if i.Extra *= max(0, 1-0.7*elapsed.Seconds()/easeTime.Seconds()); i.Extra < 0.05 {
			*i = incident{}
		}
	case i.Phase == Probing && i.Run >= clearReadings:
		i.Phase, i.Run = Easing, 0
	case i.Phase == Independent && i.Run >= clearReadings:
		*i = incident{}
	case i.Phase == Probing && i.Left <= 0 && unexpected:
		if promising := share > overloadShare || share < 0.7*i.Share; promising && 1+i.Extra < mostBoost {
			i.probe(share, startup)
		} else {
			i.Phase, i.Extra, i.Left, i.Retry = Independent, 0, i.Retry, min(2*i.Retry, lastRetry)
		}
	case i.Phase == Independent && i.Left <= 0 && unexpected:
		i.probe(share, startup)
	}
}

func (i *incident) probe(share float64, startup time.Duration) {
	i.Phase, i.Run, i.Share, i.Left = Probing, 0, share, startup+settleTime
	i.Extra = min((1+i.Extra)*probeStep, probeStep*mostBoost) - 1
}
