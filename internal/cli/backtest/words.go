package backtest

import (
	"fmt"
	"strings"
)

func (c *Comparison) badName() string {
	switch {
	case c.Objective == "":
		return "Overload"
	case c.Queue != nil:
		return "Late messages"
	}
	return "Bad requests"
}

// badWords is badName inside a sentence.
func (c *Comparison) badWords() string { return strings.ToLower(c.badName()) }

// targetKind names the targets that are tried in hindsight.
func (c *Comparison) targetKind() string {
	if c.Queue != nil {
		return "queue-length target"
	}
	return "CPU target"
}

// targetName is an HPA's target, as in "60%" or "20 a pod".
func (f *Fleet) targetName() string {
	switch {
	case f.Queue == nil:
		return fmt.Sprintf("%d%%", f.CPUTarget)
	case f.Queue.BacklogPerPod == 0:
		return fmt.Sprintf("%d%% CPU", f.CPUTarget)
	}
	return figure(f.Queue.BacklogPerPod) + " a pod"
}
