package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

const (
	// DefaultSteepness is a service that misses its deadline for 1% of requests when about 80% busy.
	DefaultSteepness = 25
	defaultStartup   = time.Minute
	// usualRoom is how far above the busy fleet people tend to set maxReplicas.
	usualRoom = 3
	// usualTarget is a common CPU target, as a share of what a pod can use, and highestTarget the most that is plausible.
	usualTarget, highestTarget = 0.7, 0.9
)

// Service is what a trace does not say about the workload. A zero field is assumed.
type Service struct {
	// PodRate is the requests a second that saturate one pod. A queue needs it.
	PodRate float64
	// Startup is the time from a pod's creation to Ready.
	Startup time.Duration
	// Steepness is the deadline of a request, in mean service times.
	Steepness float64
}

// complete checks the service and fills it in, and says what it assumed.
func (s Service) complete(settings *settings.Settings, rates []float64) (full Service, assumed []string, err error) {
	switch {
	case !(s.PodRate >= 0) || math.IsInf(s.PodRate, 0):
		return s, nil, fmt.Errorf("--pod-rate is %g; want requests a second, above 0", s.PodRate)
	case !(s.Steepness >= 0) || math.IsInf(s.Steepness, 0):
		return s, nil, fmt.Errorf("--steepness is %g; want a number above 0", s.Steepness)
	case s.Startup < 0 || s.Startup > time.Hour:
		return s, nil, fmt.Errorf("--startup is %s; want up to an hour", s.Startup)
	case s.PodRate == 0 && settings.Queue != nil:
		return s, nil, errors.New("a trace does not show a pod's rate, on which a queue's waits depend; give the messages a second that a fully busy pod takes with --pod-rate")
	}
	s.Steepness = cmp.Or(s.Steepness, DefaultSteepness)
	if settings.Queue != nil {
		// A queue's deadline is its maxWait.
		s.Steepness = 0
	} else if idle := sim.QueueCurve(s.Steepness)(0); settings.Budget > 0 && idle >= settings.Budget {
		return s, nil, fmt.Errorf("with --steepness %g even an idle pod misses the objective; raise it", s.Steepness)
	}
	if s.Startup == 0 && settings.Startup != nil {
		s.Startup = *settings.Startup
	} else if s.Startup == 0 {
		s.Startup = defaultStartup
		assumed = append(assumed, "the start-up time is assumed; set --startup or spec.startupSeconds")
	}
	if s.PodRate == 0 {
		sorted := slices.Sorted(slices.Values(rates))
		busy := cmp.Or(sorted[len(sorted)*99/100], sorted[len(sorted)-1])
		s.PodRate = busy / max(usualTarget*float64(settings.Rules.Min), float64(settings.Rules.Max)/usualRoom)
		assumed = append(assumed, "a pod's capacity is assumed from the HPA's bounds; set --pod-rate")
	}
	return s, assumed, nil
}

func (s Service) simulate(settings *settings.Settings) sim.Service {
	service := sim.Service{
		PodRate: s.PodRate, Curve: sim.QueueCurve(s.Steepness), Startup: s.Startup,
		Patience: 5 * time.Second, IdleCPU: 0.03, CPUNoise: 0.03,
		CPURequest: settings.Baseline.Cores / usualTarget,
	}
	if settings.Queue != nil {
		service.Queue = &sim.Queue{MaxWait: settings.Queue.MaxWait}
	}
	// Such a target shows that pods can use more than their request.
	if target := float64(settings.Baseline.Percent) / 100; target > highestTarget {
		service.FullCPU = target / usualTarget
	}
	return service
}

func (s Service) summary(settings *settings.Settings) ServiceSummary {
	summary := ServiceSummary{PodRate: s.PodRate, StartupSeconds: s.Startup.Seconds(), Steepness: s.Steepness}
	if settings.Queue != nil {
		summary.MaxWaitSeconds = settings.Queue.MaxWait.Seconds()
	}
	return summary
}
