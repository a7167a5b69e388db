package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/propose"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/pod"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// The stated defaults, for when no HPA is given.
const (
	defaultCPUTarget   = 60
	defaultMinReplicas = 2
	defaultMaxReplicas = 100
	defaultObjective   = "99.5%"
	defaultStartup     = time.Minute
	mostReplicas       = 100_000
)

var errNoCPUMetric = errors.New("the HPA has no CPU metric")

// setup is the HPA, the policy and the pod to replay, with the options applied.
type setup struct {
	subject Subject
	options *Options
	// autoscaler is a copy of the subject's, or the default.
	autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// objective is nil for CPU only. Its queries are empty if only a target was given.
	objective *v1alpha1.Objective
	// settings are the policy's once Live.
	settings settings.Settings
	// adopted is true if the HPA already reads Foresail's metric.
	adopted bool
	pod     simulatedPod
	// others names the HPA's metrics that cannot be replayed.
	others []string
}

func newSetup(subject Subject, options *Options) (*setup, error) {
	s := &setup{subject: subject, options: options}
	if err := s.chooseObjective(); err != nil {
		return nil, err
	}
	if err := s.chooseHPA(); err != nil {
		return nil, err
	}
	scaling := s.choosePolicy()
	var err error
	s.settings, err = settings.Resolve(scaling, s.autoscaler)
	if err != nil {
		return nil, err
	}
	if err := s.checkQueue(scaling); err != nil {
		return nil, err
	}
	s.adopted = s.settings.Mode == v1alpha1.Live
	s.settings.Mode, s.settings.Paused = v1alpha1.Live, false
	sawCPU := false
	for i := range s.autoscaler.Spec.Metrics {
		metric := &s.autoscaler.Spec.Metrics[i]
		if _, isCPU := hpa.AsCPU(metric); isCPU && !sawCPU {
			sawCPU = true
		} else if s.replaysAsQueue(scaling, i) {
			continue
		} else if metric.External == nil || metric.External != hpa.MetricFor(&s.autoscaler.Spec, scaling) {
			s.others = append(s.others, cluster.MetricName(metric))
		}
	}
	return s, s.readPod()
}

func (s *setup) chooseHPA() error {
	options := s.options
	s.autoscaler = s.subject.HPA.DeepCopy()
	if s.autoscaler == nil {
		s.autoscaler = &autoscalingv2.HorizontalPodAutoscaler{Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			MinReplicas: new(int32(min(defaultMinReplicas, cmp.Or(options.MaxReplicas, defaultMinReplicas)))),
			MaxReplicas: int32(max(defaultMaxReplicas, options.MinReplicas)),
			Metrics:     []autoscalingv2.MetricSpec{hpa.CPUTarget{Percent: defaultCPUTarget}.Metric()},
		}}
		if s.isQueue() {
			s.autoscaler.Spec.Metrics[0] = defaultQueueMetric()
		}
	}
	spec := &s.autoscaler.Spec
	if _, hasCPU := hpa.CPUTargetOf(spec); !hasCPU && !s.isQueue() {
		return errNoCPUMetric
	}
	if options.MinReplicas > 0 || (options.ToZero && s.isQueue()) {
		spec.MinReplicas = new(int32(options.MinReplicas))
	}
	spec.MaxReplicas = cmp.Or(int32(options.MaxReplicas), spec.MaxReplicas)
	if rules := hpa.RulesOf(spec); rules.Max < rules.Min {
		return fmt.Errorf("maxReplicas is %d, under the minReplicas of %d; see --min-replicas and --max-replicas", rules.Max, rules.Min)
	}
	return nil
}

func (s *setup) choosePolicy() *v1alpha1.ScalingPolicy {
	scaling := s.subject.Policy.DeepCopy()
	if scaling == nil {
		scaling = &v1alpha1.ScalingPolicy{}
		scaling.Name, _ = cluster.PolicyReadBy(s.autoscaler, nil)
	}
	spec := &scaling.Spec
	spec.Algorithm = cmp.Or(s.options.Algorithm, spec.Algorithm)
	if percent := s.options.CPUTarget; percent > 0 {
		spec.Baseline = cmp.Or(spec.Baseline, &v1alpha1.Baseline{})
		spec.Baseline.CPUUtilization, spec.Baseline.CPUAverageValue = new(int32(percent)), nil
	}
	if target := s.options.BacklogPerPod; target > 0 {
		spec.Baseline = cmp.Or(spec.Baseline, &v1alpha1.Baseline{})
		spec.Baseline.BacklogPerPod = resource.NewMilliQuantity(int64(math.Ceil(1000*target)), resource.DecimalSI)
	}
	spec.Objective = nil
	if s.objective != nil {
		// The simulation supplies the rates itself, so only the range of a query matters.
		spec.Objective = &v1alpha1.Objective{Target: s.objective.Target, Requests: cmp.Or(s.objective.Requests, "requests"), Bad: "bad"}
	}
	if s.isQueue() {
		spec.Objective.Bad, spec.Objective.Backlog, spec.Objective.MaxWait = "", "backlog", s.objective.MaxWait
	}
	if s.options.Startup > 0 {
		spec.StartupSeconds = nil
	}
	return scaling
}

func (s *setup) chooseObjective() error {
	if s.options.CPUOnly {
		return nil
	}
	given := s.options.Objective
	if s.subject.HPA == nil {
		given.Target = cmp.Or(given.Target, defaultObjective)
	}
	objective, err := propose.Merge(given, s.subject.objective())
	if err == nil && objective != (v1alpha1.Objective{}) {
		s.objective = &objective
	}
	return err
}

// readPod settles the pod's size and start-up time, and with them the guard.
func (s *setup) readPod() error {
	options := s.options
	found, err := pod.CapacityOf(s.subject.Pod, s.settings.Container, "")
	if err != nil && s.needsCPURequest() && options.CPURequest == 0 {
		return fmt.Errorf("%w, so the HPA cannot compute utilization; give --cpu-request to replay it anyway", err)
	}
	s.pod = simulatedPod{request: cmp.Or(options.CPURequest, found.Request), limit: cmp.Or(options.CPULimit, found.Limit)}
	s.pod.requestKnown, s.pod.limitKnown = s.pod.request > 0, s.subject.Pod != nil || options.CPULimit > 0
	// A target in cores needs no request, and stands in for one.
	s.pod.request = cmp.Or(s.pod.request, s.settings.Baseline.Cores*100/defaultCPUTarget, 1)
	switch {
	case options.Startup > 0:
		s.pod.startup, s.pod.startupSource = options.Startup, "--startup"
	case s.settings.Startup != nil:
		s.pod.startup, s.pod.startupSource = *s.settings.Startup, "the policy's startupSeconds"
	case s.subject.Startup > 0:
		s.pod.startup, s.pod.startupSource = s.subject.Startup, "measured from its pods"
	default:
		s.pod.startup, s.pod.startupSource = defaultStartup, "assumed; --startup"
	}
	if guard := options.Guard; guard > 0 && float64(guard) < 100*s.target() {
		return fmt.Errorf("--guard %d is under the CPU target of %.0f%%", guard, 100*s.target())
	}
	return nil
}

// changesHPA is true if the options make the HPA differ from the one that made the record.
func (s *setup) changesHPA() bool {
	o := s.options
	return o.CPUTarget > 0 || o.BacklogPerPod > 0 || o.MinReplicas > 0 || o.MaxReplicas > 0 || (o.ToZero && s.isQueue())
}

// needsCPURequest is true if the HPA has a target in percent of it.
func (s *setup) needsCPURequest() bool {
	return s.settings.Baseline.Percent > 0 && (!s.isQueue() || s.settings.HasCPUMetric())
}

// target is the baseline's, as a share of the request.
func (s *setup) target() float64 { return s.settings.Baseline.Share(s.pod.request) }

// usualFullness is how full the current HPA keeps a pod under steady load.
func (s *setup) usualFullness() float64 {
	if s.isQueue() && !s.settings.HasCPUMetric() {
		return 1
	}
	return s.pod.fullness(min(s.target(), s.pod.full))
}

// settle completes the pod, given the highest utilization on record, and chooses the guard as adoption would.
func (s *setup) settle(highestSeen float64) {
	s.pod.settle(s.target(), highestSeen)
	switch {
	case s.isQueue() && !s.settings.HasCPUMetric():
	case s.options.Guard > 0:
		s.settings.Guard = hpa.CPUTarget{Percent: s.options.Guard}
	case !s.adopted && s.settings.Baseline.Cores > 0 && !s.pod.requestKnown:
		// The simulated request was made up, and adoption would not have it.
		s.settings.Guard = hpa.GuardFor(s.settings.Baseline, pod.Capacity{})
	case !s.adopted:
		s.settings.Guard = hpa.GuardFor(s.settings.Baseline, pod.Capacity{Request: s.pod.request, Limit: s.pod.limit})
	}
}

func (s *setup) price() float64 { return cmp.Or(s.options.Price, s.options.CorePrice*s.pod.request) }
