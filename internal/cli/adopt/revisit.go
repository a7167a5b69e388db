package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// revisit handles an autoscaler that already reads a policy. It changes only what is asked for or missing.
func (a *adoption) revisit(name string, saved *record) error {
	a.Policy, a.policy = name, a.entry.PolicyObject
	switch mismatched := name == "" || (a.entry.Policy != nil && a.entry.Policy.Name != name); {
	case mismatched && a.entry.Scaled != nil:
		return fmt.Errorf("its trigger reads policy %q, and its own is %q; correct the trigger, or run `foresail release`", name, a.entry.Policy.Name)
	case mismatched:
		return fmt.Errorf("it reads %s with a selector that names no policy of its own; correct the selector, or run `foresail release`", v1alpha1.MetricName)
	}
	a.note("AlreadyAdopted", "it already reads policy %q", name)
	if err := a.checkWakes(); err != nil {
		return err
	}
	if saved == nil {
		if a.options.Guard > 0 || a.options.Cores || a.options.PodRate > 0 {
			return errors.New("it has no adoption record, so its old target is unknown; set the guard in its own metric")
		}
		return a.placeIfMissing(nil, a.relayRead(""))
	}
	if (saved.KEDA != nil) != (a.entry.Scaled != nil) {
		return errOtherKind
	}
	hadQueueGuard := saved.Queue != nil
	if hadQueueGuard && a.maxWait == 0 {
		return errors.New("its queue's metric is raised to a guard, and the policy would have no backlog; give --objective, --requests, --backlog and --max-wait, or `foresail release` it first")
	}
	if !a.options.Shadow {
		if err := a.moveGuards(saved); err != nil {
			return err
		}
	}
	baseline, err := saved.baseline()
	if err != nil {
		return err
	}
	if a.entry.Policy != nil && saved.Queue != nil && !hadQueueGuard {
		setField(manifest.Ensure(a.policy.Edit(), "spec", "baseline"), "backlogPerPod", nodeOf(baseline.BacklogPerPod))
	}
	if a.entry.Policy != nil && a.options.Cores && saved.CPURequest > 0 {
		a.putBaselineInCores(saved.CPURequest)
	}
	return a.placeIfMissing(baseline, a.relayRead(saved.Relay))
}

// putBaselineInCores restates the policy's own baseline, which its owner may have changed since adoption.
func (a *adoption) putBaselineInCores(request float64) {
	stated, _ := hpa.StatedTarget(a.entry.Policy.Spec.Baseline)
	if stated.Percent == 0 {
		return
	}
	tidy(a.policy.Edit())
	baseline := manifest.Get(a.policy.Edit(), "spec", "baseline")
	manifest.Rename(baseline, "cpuUtilization", "cpuAverageValue")
	manifest.Set(baseline, "cpuAverageValue", nodeOf(stated.InCores(request).MetricTarget().AverageValue))
	a.Outcome = Adopted
}

// relayRead is the name of Foresail's trigger's metric, wherever that now stands. For an HPA it is the one given.
func (a *adoption) relayRead(recorded string) string {
	if a.entry.Scaled == nil {
		return recorded
	}
	at, _ := a.entry.Scaled.TriggerFor(a.Policy)
	return a.entry.Scaled.MetricName(at)
}

func (a *adoption) placeIfMissing(baseline *v1alpha1.Baseline, relay string) error {
	if a.entry.Policy != nil {
		return a.reviseObjective()
	}
	a.Outcome = Adopted
	a.note("PolicyMissing", "policy %q was not found, so a new one is made", a.Policy)
	return a.place(baseline, relay)
}

// moveGuards sets the guards that the flags ask for, and the queue guard of a policy that is becoming a queue's.
func (a *adoption) moveGuards(saved *record) error {
	maxWaitChanged := a.maxWait != maxWaitOf(a.statedObjective())
	// A baseline with no record of a guard means that the user raised one by hand.
	lacksQueueGuard := saved.Queue == nil && a.statedBacklog() == nil
	movesQueue := a.maxWait > 0 && (a.options.PodRate > 0 || a.options.QueueMetric != "" || maxWaitChanged || lacksQueueGuard)
	movesCPU := a.options.Guard > 0 || (a.options.Cores && saved.CPURequest == 0)
	if !movesCPU && !movesQueue {
		return nil
	}
	object := a.entry.HPAObject.Edit()
	before := manifest.JSON(object)
	if movesCPU {
		if err := a.moveCPUGuard(saved); err != nil {
			return err
		}
	}
	if movesQueue {
		if err := a.moveQueueGuard(saved); err != nil {
			return err
		}
	}
	saved.writeTo(object)
	if !bytes.Equal(before, manifest.JSON(object)) {
		a.Outcome = Adopted
	}
	return nil
}

func (a *adoption) moveCPUGuard(saved *record) error {
	original, err := saved.original()
	if err != nil {
		return err
	}
	// A guard that is in cores stays so, and one that is only being restated keeps its level.
	a.originalRequest, a.options.Cores = saved.CPURequest, a.options.Cores || saved.CPURequest > 0
	present, _ := hpa.CPUTargetOf(&a.entry.HPA.Spec)
	a.options.Guard = cmp.Or(a.options.Guard, present.Percent)
	chosen, err := a.chooseCPUGuard(original)
	if err != nil {
		return err
	}
	a.reviewGuard(chosen, new(hpa.RulesOf(original)), &a.entry.HPA.Spec.ScaleTargetRef)
	return formOf(a.entry, a.options).raiseCPU(chosen, saved)
}

func (a *adoption) moveQueueGuard(saved *record) error {
	form := formOf(a.entry, a.options)
	if saved.Queue == nil {
		return a.addQueueGuard(form, saved)
	}
	found, ok := saved.Queue.findIn(form.slots(saved))
	if !ok {
		return errors.New("its queue's metric was removed after adoption; release it and adopt it again")
	}
	chosen := a.queueGuardAt(0, saved.Queue.Baseline, cmp.Or(saved.Queue.PodRate, a.learnedRate))
	// A guard that the user moved by hand stays, unless a new one is asked for.
	if guard := formatCount(chosen.raised); guard != saved.Queue.Guard || a.options.PodRate > 0 {
		saved.Queue.move(found, guard)
	}
	saved.Queue.PodRate, a.QueueGuard = chosen.podRate, chosen.raised
	a.reviewQueue(nil, chosen)
	return nil
}

// addQueueGuard is for an autoscaler that was adopted before its policy had a backlog.
func (a *adoption) addQueueGuard(form form, saved *record) error {
	original, err := saved.original()
	if err != nil {
		return err
	}
	chosen, err := a.chooseQueueGuard()
	if err != nil {
		return err
	}
	if chosen != nil {
		if stated := a.statedBacklog(); stated != nil {
			chosen = a.queueGuardAt(chosen.at, stated.AsApproximateFloat64(), chosen.podRate)
		}
		form.raiseQueue(chosen, saved)
		a.QueueGuard = chosen.raised
	}
	var cpu *guard
	if current, hasCPU := hpa.CPUTargetOf(&a.entry.HPA.Spec); hasCPU {
		cpu = &guard{raised: current}
	}
	a.reviewQueue(cpu, chosen)
	form.dropDamping(chosen != nil && zeroesWindow(original, true) && hpa.ChosenWindow(&a.entry.HPA.Spec) == nil, true, saved)
	return nil
}
