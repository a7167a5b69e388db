package controller

import (
	"context"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/scaling/pod"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// runner decides for one life of one policy. Whoever sets busy may use the fields after it.
type runner struct {
	term *term
	key  types.NamespacedName
	uid  types.UID
	// ctx ends with the term or the policy.
	ctx    context.Context
	retire context.CancelFunc
	busy   atomic.Bool

	setup    *setup
	workload *signals.Workload
	startup  pod.Startup
	// learner is nil until there is a workload, and after a panic.
	learner *learner
	hold    hold
	status  *v1alpha1.ScalingPolicyStatus
}

func newRunner(ctx context.Context, t *term, scaling *v1alpha1.ScalingPolicy) *runner {
	r := &runner{term: t, key: client.ObjectKeyFromObject(scaling), uid: scaling.UID, status: &scaling.Status}
	r.ctx, r.retire = context.WithCancel(ctx)
	return r
}

// expectedWorkload is what the round should read pods for. A polled kind is expected to be as it was last time.
func (r *runner) expectedWorkload() *signals.Workload {
	scaling := r.term.policies.Get(r.key)
	if scaling == nil {
		return nil
	}
	autoscaler := r.term.hpas.Get(r.term.hpaOf(scaling))
	if autoscaler == nil {
		return nil
	}
	if cached := r.term.cluster.Cached(signals.TargetOf(autoscaler)); cached != nil {
		return cached
	}
	return r.workload
}

// step makes one decision and posts it, then saves the state if that is due.
func (r *runner) step(fleet *signals.Fleet) {
	scaling := r.term.policies.Get(r.key)
	if scaling == nil || scaling.UID != r.uid {
		return
	}
	defer r.term.contain(r.key, func() {
		// The engine may be half-updated, so the next step goes back to the checkpoint.
		r.dropLearner()
		failed := newReport(scaling, r.status)
		failed.fail(&policy.Problem{Reason: v1alpha1.ReasonInternalError, Message: errPanic.Error()})
		r.post(failed)
	})
	result := newReport(scaling, r.status)
	if problem := r.run(scaling, fleet, result); problem != nil {
		result.fail(problem)
	}
	r.post(result)
	if r.learner != nil {
		r.learner.saveIfDue(r.ctx)
	}
}

func (r *runner) post(result *report) {
	latest := result.finish()
	r.status = latest.status
	r.term.board.post(r.ctx, r.key, latest)
	r.term.statuses.offer(r.key)
}

func (r *runner) dropLearner() {
	if r.learner != nil {
		r.learner.warm.abandon()
	}
	r.learner = nil
}

// run fills in a report. Its Problem is why there is no value.
func (r *runner) run(scaling *v1alpha1.ScalingPolicy, fleet *signals.Fleet, result *report) *policy.Problem {
	if r.refreshSetup(scaling); r.setup.problem != nil {
		return r.setup.problem
	}
	result.describeSetup(&r.setup.settings)
	workload, problem := r.readWorkload()
	if problem != nil {
		return problem
	}
	result.status.CurrentReplicas = new(int32(workload.Replicas))
	if problem := r.prepareLearner(workload); problem != nil {
		return problem
	}
	defer r.learner.describe(result)
	if workload.Replicas == 0 {
		return &policy.Problem{Reason: v1alpha1.ReasonScaledToZero, Message: "the workload is scaled to zero, so the policy is paused, as its HPA is"}
	}
	if !fleet.Covers(workload) {
		fleet = r.term.readFleets(r.ctx, []*signals.Workload{workload})[0]
	}
	observed, missing := r.observe(fleet, workload, result)
	if r.ctx.Err() != nil {
		// Readings were cut short, and the engine must not take that for an outage.
		return &policy.Problem{Reason: v1alpha1.ReasonNoSignal, Message: "the leader is stepping down"}
	}
	decision := r.learner.decide(r.ctx, observed)
	result.describeDecision(&decision, &r.setup.settings)
	if decision.Replicas == nil {
		return noValue(&decision, missing)
	}
	r.serve(&observed, &decision, result)
	return nil
}

func (r *runner) refreshSetup(scaling *v1alpha1.ScalingPolicy) {
	autoscaler, last := r.term.hpas.Get(r.term.hpaOf(scaling)), r.setup
	if last != nil && samePolicy(last.policy, scaling) && sameHPA(last.autoscaler, autoscaler) {
		// Equal copies, but the mirror's: keeping the old ones would double the memory.
		last.policy, last.autoscaler = scaling, autoscaler
		return
	}
	r.setup = r.term.resolve(scaling, autoscaler)
	if last == nil || last.settings.Mode != r.setup.settings.Mode || last.settings.Algorithm != r.setup.settings.Algorithm {
		r.hold = hold{}
	}
}

func (r *runner) readWorkload() (*signals.Workload, *policy.Problem) {
	ctx, cancel := context.WithTimeout(r.ctx, requestTimeout)
	defer cancel()
	workload, problem := r.term.cluster.Workload(ctx, r.setup.target)
	if problem != nil {
		return nil, problem
	}
	if r.workload != nil && r.workload.UID != workload.UID {
		r.startup = pod.Startup{}
	}
	r.workload = workload
	return workload, nil
}

func (r *runner) prepareLearner(workload *signals.Workload) *policy.Problem {
	if r.learner == nil {
		r.learner = newLearner(r.term, r.setup.policy)
	}
	last := r.learner.engine
	if err := r.learner.prepare(r.ctx, r.setup, workload.UID); err != nil {
		return setupProblem(err)
	}
	if r.learner.engine != last {
		r.hold = hold{}
	}
	return nil
}

// noValue prefers the signal's own problem, which names the cause, to the engine's "no reading".
func noValue(decision *policy.Decision, missing *policy.Problem) *policy.Problem {
	switch {
	case missing == nil:
		return &policy.Problem{Reason: v1alpha1.ReasonNoSignal, Message: decision.Reason}
	case missing.Reason == v1alpha1.ReasonNoCPURequest || missing.Reason == v1alpha1.ReasonContainerNotFound:
		return missing
	}
	return &policy.Problem{Reason: v1alpha1.ReasonNoSignal, Message: missing.Message}
}

// serve applies the adapter's own floors to the engine's count.
func (r *runner) serve(observed *policy.Observation, decision *policy.Decision, result *report) {
	own, settings := max(1, *decision.Replicas), &r.setup.settings
	if settings.Mode == v1alpha1.Shadow {
		// Nothing reads this value until adoption, and the HPA's first read must not dip.
		result.succeed(own, max(own, observed.Replicas))
		result.atLeast = &r.setup.target
		return
	}
	floor := r.hold.floor(observed, settings)
	if floor > own {
		result.status.Guard = string(policy.GuardStart)
		result.status.Reason = fmt.Sprintf("holding %d pods, as the policy has just started or taken over; it would ask for %d: %s", floor, own, result.status.Reason)
		own = floor
	}
	if floor > 0 && !observed.Rollout && observed.Replicas <= settings.Rules.Max {
		result.atLeast = &r.setup.target
	}
	result.succeed(own, own)
}
