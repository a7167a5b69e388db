package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

const (
	leaseName = "foresail"
	// leaseGrace allows for a fail-over, and for this machine's clock to differ from the cluster's.
	leaseGrace = time.Minute
	apiService = "v1beta1.external.metrics.k8s.io"
)

// Doctor checks a cluster's set-up.
type Doctor struct {
	Client *cluster.Client
	// Namespace limits the policies and HPAs that are checked; empty for all.
	Namespace string
	// Prometheus, if set, is queried directly. Without it, the policies' conditions speak for it.
	Prometheus *prom.Client
	Now        time.Time
}

// examination is one run of a Doctor.
type examination struct {
	*Doctor
	Diagnosis
	autoscalers []autoscalingv2.HorizontalPodAutoscaler
	policies    []v1alpha1.ScalingPolicy
	installed   bool
	// provider is nil if Foresail serves the external metrics API.
	provider error
}

func (d *Doctor) begin(ctx context.Context, namespace string) (*examination, error) {
	exam := &examination{Doctor: d}
	var err error
	if exam.autoscalers, err = d.Client.HPAs(ctx, namespace); err != nil {
		return nil, err
	}
	exam.policies, err = d.Client.Policies(ctx, namespace)
	if exam.installed = !cluster.IsNotInstalled(err); exam.installed && err != nil {
		return nil, err
	}
	exam.provider = d.Client.CheckProvider(ctx)
	return exam, nil
}

// Examine checks the CRDs, the adapter, the APIService, metrics-server, Prometheus and each policy.
func (d *Doctor) Examine(ctx context.Context) (*Diagnosis, error) {
	exam, err := d.begin(ctx, d.Namespace)
	if apierrors.IsForbidden(err) && d.Namespace == "" {
		return nil, fmt.Errorf("%w; check one namespace with -n", err)
	}
	if err != nil {
		return nil, err
	}
	if exam.installed {
		exam.add("CRDs", OK, "installed")
	} else {
		exam.add("CRDs", Fail, "%v", cluster.ErrNotInstalled)
	}
	exam.checkAdapter(ctx)
	exam.checkAPIService()
	exam.checkMetricsServer(ctx)
	exam.checkPrometheus(ctx)
	for i := range exam.policies {
		exam.checkPolicy(ctx, &exam.policies[i])
	}
	for i := range exam.autoscalers {
		exam.checkHPA(&exam.autoscalers[i])
	}
	return &exam.Diagnosis, nil
}

// ExamineUninstall checks that nothing, in any namespace, would miss Foresail.
func (d *Doctor) ExamineUninstall(ctx context.Context) (*Diagnosis, error) {
	exam, err := d.begin(ctx, "")
	if err != nil {
		return nil, err
	}
	for i := range exam.autoscalers {
		autoscaler := &exam.autoscalers[i]
		if _, reads := cluster.PolicyReadBy(autoscaler, exam.policies); reads {
			exam.add(hpaSubject(autoscaler), Fail, "it still reads Foresail's metric, and without it would never scale down; run `foresail release -A`")
		} else {
			exam.checkHPA(autoscaler)
		}
	}
	if exam.Failures() == 0 {
		exam.add("HPAs", OK, "none of %d reads Foresail's metric", len(exam.autoscalers))
	}
	switch {
	case exam.provider == nil:
		exam.add("APIService", Warn, "%s serves %s; if it points at Foresail's Service, delete it before the adapter, "+
			"as a dead APIService stops namespaces from being deleted", apiService, v1alpha1.MetricName)
	case errors.Is(exam.provider, cluster.ErrOtherProvider):
		exam.add("APIService", OK, "%s is another provider's; leave it", apiService)
	case errors.Is(exam.provider, cluster.ErrNoProvider):
		exam.add("APIService", OK, "there is none to delete")
	default:
		exam.add("APIService", Warn, "%v; if %s is Foresail's, delete it", exam.provider, apiService)
	}
	return &exam.Diagnosis, nil
}

func (e *examination) checkAdapter(ctx context.Context) {
	const subject = "adapter"
	var leases coordinationv1.LeaseList
	if err := e.Client.List(ctx, &leases, client.MatchingFields{"metadata.name": leaseName}); err != nil {
		e.add(subject, Skip, "cannot read its Lease: %v", err)
		return
	}
	problem := "no Lease named " + leaseName + " exists, so no replica has started"
	for _, lease := range leases.Items {
		spec := lease.Spec
		if spec.HolderIdentity == nil || *spec.HolderIdentity == "" || spec.RenewTime == nil {
			problem = "no replica leads, in namespace " + lease.Namespace
			continue
		}
		age := e.Now.Sub(spec.RenewTime.Time)
		if age < leaseGrace {
			e.add(subject, OK, "%s leads, in namespace %s", *spec.HolderIdentity, lease.Namespace)
			return
		}
		problem = fmt.Sprintf("no replica has led for %s, in namespace %s", duration.HumanDuration(age), lease.Namespace)
	}
	e.add(subject, Fail, "%s; look at its pods", problem)
}

func (e *examination) checkAPIService() {
	const subject = "APIService"
	needed := slices.ContainsFunc(e.autoscalers, func(autoscaler autoscalingv2.HorizontalPodAutoscaler) bool {
		_, direct := cluster.PolicyReadBy(&autoscaler, nil)
		return direct
	})
	absent := errors.Is(e.provider, cluster.ErrNoProvider)
	switch {
	case e.provider == nil:
		e.add(subject, OK, "Foresail serves %s", cluster.ExternalMetricsAPI)
	case !absent && !errors.Is(e.provider, cluster.ErrOtherProvider):
		e.add(subject, Fail, "%v; until it does, no namespace can be deleted", e.provider)
	case needed:
		e.add(subject, Fail, "%v, yet an HPA reads %s", e.provider, v1alpha1.MetricName)
	case absent:
		e.add(subject, Warn, "%v; Shadow works, but adopting needs one", e.provider)
	default:
		e.add(subject, OK, "%v; Shadow works, and Live needs it to relay Foresail's gauge", e.provider)
	}
}

func (e *examination) checkMetricsServer(ctx context.Context) {
	const subject = "metrics-server"
	switch _, err := e.Client.Resources(ctx, cluster.ResourceMetricsAPI); {
	case apierrors.IsNotFound(err):
		e.add(subject, Fail, "nothing serves %s; install metrics-server", cluster.ResourceMetricsAPI)
	case err != nil:
		e.add(subject, Fail, "%s does not answer: %v", cluster.ResourceMetricsAPI, err)
	default:
		e.add(subject, OK, "it serves %s", cluster.ResourceMetricsAPI)
	}
}

func (e *examination) checkPolicy(ctx context.Context, policy *v1alpha1.ScalingPolicy) {
	subject, status, before := policySubject(policy), statusOf(policy, e.Now), len(e.Checks)
	for _, problem := range status.Problems {
		verdict := Warn
		if problem.Condition == v1alpha1.ConditionReady && problem.Reason != v1alpha1.ReasonScaledToZero {
			verdict = Fail
		}
		e.add(subject, verdict, "%s: %s", problem.Reason, problem.Message)
	}
	if status.Ready && e.provider == nil {
		if _, err := e.Client.Value(ctx, policy.Namespace, v1alpha1.MetricName, policy.Name); err != nil && !apierrors.IsForbidden(err) {
			e.add(subject, Fail, "its metric cannot be read: %v", err)
		}
	}
	if status.Paused {
		e.add(subject, Warn, "it is paused; `foresail resume %s -n %s` ends that", policy.Name, policy.Namespace)
	}
	if len(e.Checks) == before {
		e.add(subject, OK, "%s, asking for %s", status.Mode, countOr(status.DesiredReplicas, "nothing yet"))
	}
}

// checkHPA reports only what is wrong, and only what no policy's status could show.
func (e *examination) checkHPA(autoscaler *autoscalingv2.HorizontalPodAutoscaler) {
	name, reads := cluster.PolicyReadBy(autoscaler, e.policies)
	_, recorded := autoscaler.Annotations[v1alpha1.AdoptionAnnotation]
	_, guarded := hpa.CPUTargetOf(&autoscaler.Spec)
	at := slices.IndexFunc(e.policies, func(policy v1alpha1.ScalingPolicy) bool {
		return policy.Name == name && policy.Namespace == autoscaler.Namespace
	})
	switch subject := hpaSubject(autoscaler); {
	case !reads && recorded:
		e.add(subject, Warn, "it no longer reads Foresail, but may keep the guard or the 0s window; `foresail release` clears them")
	case !reads:
	case at < 0:
		e.add(subject, Fail, "it reads policy %q, which does not exist, so it cannot scale down; adopt it again, or release it", name)
	case e.policies[at].HPAName() != autoscaler.Name:
		e.add(subject, Fail, "it reads policy %q, which computes the count of HPA %q", name, e.policies[at].HPAName())
	case !guarded && len(autoscaler.Spec.Metrics) == 1:
		e.add(subject, Warn, "it has no CPU guard, so nothing scales it up if Foresail cannot")
	}
}

func hpaSubject(autoscaler *autoscalingv2.HorizontalPodAutoscaler) string {
	return "hpa " + autoscaler.Namespace + "/" + autoscaler.Name
}

func policySubject(policy *v1alpha1.ScalingPolicy) string {
	return "policy " + policy.Namespace + "/" + policy.Name
}
