package adopt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

const (
	// defaultNamespace is where the manifests install Foresail.
	defaultNamespace = "foresail-system"
	// shortCooldown, in seconds, is two decisions. It lets the policy see a pod that the guard woke before KEDA takes that away again.
	shortCooldown = 30
	cooldownKey   = "cooldownPeriod"
)

// windowPath leads from a ScaledObject's spec to the mapping that holds its HPA's scale-down window.
var windowPath = []string{"advanced", "horizontalPodAutoscalerConfig", "behavior", "scaleDown"}

// scaledRecord is the part of a record that only a ScaledObject has. It holds no trigger's metadata, which may have a password.
type scaledRecord struct {
	CPU *raised `json:"cpu,omitempty"`
	// Advanced is spec.advanced as it stood; absent if it was.
	Advanced json.RawMessage `json:"advanced,omitempty"`
	// ShortenedCooldown is true if adoption set cooldownPeriod.
	ShortenedCooldown bool `json:"shortenedCooldown,omitempty"`
}

// CooldownSeconds is the cooldownPeriod that a queue's ScaledObject has once it is adopted.
func CooldownSeconds(scaled *keda.ScaledObject) int32 {
	if chosen := scaled.Spec.CooldownPeriod; chosen != nil {
		return *chosen
	}
	return shortCooldown
}

// scaledForm edits a ScaledObject.
type scaledForm struct {
	entry   manifest.Entry
	object  *yaml.Node
	options Options
}

func (f *scaledForm) spec() *yaml.Node { return manifest.Get(f.object, "spec") }

func (f *scaledForm) save(saved *record) {
	metrics := f.entry.HPA.Spec.DeepCopy().Metrics
	for _, metric := range metrics {
		if metric.External != nil {
			metric.External.Metric.Selector = nil
		}
	}
	saved.Metrics = manifest.JSON(nodeOf(metrics))
	saved.Behavior = manifest.JSON(manifest.Get(f.spec(), "advanced", "horizontalPodAutoscalerConfig", "behavior"))
	saved.KEDA = &scaledRecord{Advanced: manifest.JSON(manifest.Get(f.spec(), "advanced"))}
}

// others are the triggers that are not Foresail's, in the order of slots.
func (f *scaledForm) others() []keda.Trigger {
	return slices.DeleteFunc(slices.Clone(f.entry.Scaled.Spec.Triggers), isOurTrigger)
}

func (f *scaledForm) slots(*record) (slots []slot) {
	nodes := manifest.Get(f.spec(), "triggers").Content
	for i, trigger := range f.entry.Scaled.Spec.Triggers {
		if !isOurTrigger(trigger) {
			name := strings.TrimSuffix(trigger.Type+"/"+trigger.Name, "/")
			slots = append(slots, slot{name: name, fields: manifest.Get(nodes[i], "metadata"), trigger: nodes[i], quoted: true})
		}
	}
	return slots
}

func (f *scaledForm) raiseCPU(chosen *guard, saved *record) error {
	if chosen.old.Percent == 0 && chosen.raised.Percent > 0 {
		return errors.New("its cpu trigger is in cores, and --guard is a percentage; give --cores too")
	}
	slots := f.slots(saved)
	saved.CPURequest = chosen.request
	if before := saved.KEDA.CPU; before != nil {
		found, ok := before.findIn(slots)
		if !ok {
			return errCPURemoved
		}
		before.move(found, triggerValue(chosen.raised))
		setTriggerType(found, chosen.raised.MetricTarget().Type)
		return nil
	}
	at := slices.IndexFunc(f.others(), func(trigger keda.Trigger) bool {
		return trigger.Type == "cpu" && trigger.Metadata["containerName"] == chosen.old.Container
	})
	if at < 0 {
		return errCPURemoved
	}
	saved.KEDA.CPU = new(raise(slots, at, "value", triggerValue(chosen.raised)))
	setTriggerType(slots[at], chosen.raised.MetricTarget().Type)
	return nil
}

// setTriggerType changes the type of a cpu trigger's target, in whichever of its two places the trigger has it.
func setTriggerType(cpu slot, kind autoscalingv2.MetricTargetType) {
	for _, stated := range []*yaml.Node{manifest.Get(cpu.trigger, "metricType"), manifest.Get(cpu.fields, "type")} {
		if stated != nil {
			stated.Value = string(kind)
		}
	}
}

// triggerValue is a CPU target as a cpu trigger states it.
func triggerValue(cpu hpa.CPUTarget) string { return strings.TrimSuffix(describeCPU(cpu), "%") }

func (f *scaledForm) raiseQueue(chosen *queueGuard, saved *record) {
	triggers := f.entry.Scaled.Spec.Triggers
	at := triggerOf(f.entry.Scaled, f.entry.HPA.Spec.Metrics[chosen.at].External.Metric.Name)
	// The ScaledObject has been read, so its targets are valid.
	target, _ := triggers[at].Target()
	manifest.Ensure(manifest.Get(f.spec(), "triggers").Content[at], "metadata")
	index := len(slices.DeleteFunc(slices.Clone(triggers[:at]), isOurTrigger))
	saved.Queue = &raisedQueue{raise(f.slots(saved), index, target.Key, formatCount(chosen.raised)), chosen.old, chosen.podRate}
}

// addValue puts the trigger last: KEDA names a metric for its trigger's place, and the others must keep theirs.
func (f *scaledForm) addValue(saved *record) {
	triggers := manifest.Get(f.spec(), "triggers")
	triggers.Content = append(triggers.Content, nodeOf(f.options.trigger(f.entry.Scaled.Namespace, saved.Policy)))
}

func (o Options) trigger(namespace, policy string) keda.Trigger {
	if o.RelayServer != "" {
		return keda.RelayTrigger(o.RelayServer, namespace, policy)
	}
	return keda.ScalerTrigger(cmp.Or(o.ScalerAddress, keda.ScalerAddress(defaultNamespace)), policy)
}

// metricOf is the name that KEDA will give the trigger that addValue adds.
func (o Options) metricOf(scaled *keda.ScaledObject, policy string) string {
	adopted := *scaled
	adopted.Spec.Triggers = append(slices.Clone(scaled.Spec.Triggers), o.trigger(scaled.Namespace, policy))
	return adopted.MetricName(len(scaled.Spec.Triggers))
}

func (f *scaledForm) dropDamping(window, cooldown bool, saved *record) {
	if window {
		manifest.Set(manifest.Ensure(f.spec(), windowPath...), windowKey, nodeOf(0))
		saved.ZeroedWindow = true
	}
	if scaled := f.entry.Scaled; cooldown && scaled.MinReplicas() == 0 && scaled.Spec.CooldownPeriod == nil {
		manifest.Set(f.spec(), cooldownKey, nodeOf(shortCooldown))
		saved.KEDA.ShortenedCooldown = true
	}
}

func (f *scaledForm) undo(change *Change, saved *record) error {
	scaled, slots := f.entry.Scaled, f.slots(saved)
	if len(slots) == 0 {
		return errors.New("its only trigger is Foresail's, and a ScaledObject needs one; add the trigger that it should scale on, and release it again")
	}
	live := len(slots) < len(scaled.Spec.Triggers)
	lower := func(guard *raised) {
		if !guard.lower(slots, live) {
			change.note("GuardRemoved", "its %s trigger was removed after adoption, and is not put back", guard.Name)
		}
	}
	if cpu := saved.KEDA.CPU; cpu != nil {
		found, ok := cpu.findIn(slots)
		lower(cpu)
		if ok && saved.CPURequest > 0 && bytes.Equal(manifest.JSON(manifest.Get(found.fields, cpu.Key)), cpu.Was) {
			original, _ := saved.original() // recordOf has read it
			old, _ := hpa.CPUTargetOf(original)
			setTriggerType(found, old.MetricTarget().Type)
		}
	}
	if saved.Queue != nil {
		lower(&saved.Queue.raised)
	}
	triggers := manifest.Get(f.spec(), "triggers")
	for i, trigger := range slices.Backward(scaled.Spec.Triggers) {
		if isOurTrigger(trigger) {
			triggers.Content = slices.Delete(triggers.Content, i, i+1)
		}
	}
	if saved.ZeroedWindow && change.stillZero(&f.entry.HPA.Spec) {
		f.removeWindow(saved.KEDA.Advanced)
	}
	switch cooldown := scaled.Spec.CooldownPeriod; {
	case !saved.KEDA.ShortenedCooldown || cooldown == nil:
	case *cooldown == shortCooldown:
		manifest.Delete(f.spec(), cooldownKey)
	default:
		change.note("CooldownKept", "cooldownPeriod was changed to %d after adoption, and is kept", *cooldown)
	}
	saved.eraseFrom(f.object)
	return nil
}

// removeWindow also removes each mapping on the way to it that was made only to hold it.
func (f *scaledForm) removeWindow(advanced json.RawMessage) {
	before := &yaml.Node{Kind: yaml.MappingNode}
	restore(before, "advanced", advanced)
	manifest.Delete(manifest.Get(f.spec(), windowPath...), windowKey)
	// KEDA adds this, empty, whenever it saves a ScaledObject that has spec.advanced.
	const modifiers = "scalingModifiers"
	if now := manifest.Get(f.spec(), "advanced"); isEmpty(manifest.Get(now, modifiers)) && manifest.Get(before, "advanced", modifiers) == nil {
		manifest.Delete(now, modifiers)
	}
	for depth, key := range slices.Backward(windowPath) {
		parent, was := manifest.Get(f.spec(), windowPath[:depth]...), manifest.Get(before, windowPath[:depth+1]...)
		if isEmpty(manifest.Get(parent, key)) && isEmpty(was) {
			restore(parent, key, manifest.JSON(was))
		}
	}
}

func isOurTrigger(trigger keda.Trigger) bool {
	_, ours := trigger.Policy()
	return ours
}

// triggerOf is the index of the trigger behind one of the HPA's External metrics; -1 if there is none, or if scaled is nil.
func triggerOf(scaled *keda.ScaledObject, metric string) int {
	if scaled == nil {
		return -1
	}
	for i := range scaled.Spec.Triggers {
		if scaled.MetricName(i) == metric {
			return i
		}
	}
	return -1
}
