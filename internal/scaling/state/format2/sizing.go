package format2

import "time"

// Sizing stores a podsize.Sizer.
type Sizing struct {
	Containers                           []Container
	Hours                                []FleetHour
	Watched, Wait, RejectedLeft, Backoff time.Duration
	TrialHours                           int
	Rejected                             Size
	OriginalPerPod, Saving               float64
	OverCap                              bool
	Refusal, Setback                     Problem
}

// Size is in cores and bytes.
type Size struct{ CPU, Memory float64 }

// Problem stores a condition's reason and message.
type Problem struct{ Reason, Message string }

// Container stores one container's sizes and usage.
type Container struct {
	Name                                   string
	Request, Limit, Original, Kept, Target Size
	LastKill                               int64
	Usage                                  []ContainerHour
}

// ContainerHour stores a podsize.Hour.
type ContainerHour struct{ CPU, StartupCPU, Memory, KilledAt, Throttled float64 }

// FleetHour stores how the fleet fared in an hour.
type FleetHour struct {
	Size                            Size
	Mixed                           bool
	Pods, Load, Peak, Requests, Bad float64
}
