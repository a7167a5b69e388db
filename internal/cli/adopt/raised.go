package adopt

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// raised is a target that adoption raised to a guard, in one of an HPA's metrics or a ScaledObject's triggers.
type raised struct {
	// Name is the metric's name, or the trigger's type and name. Index is its place, leaving out Foresail's own.
	Name  string `json:"name"`
	Index int    `json:"index"`
	// Key is the field that holds the target. Was is its old value, and is absent if the field was.
	Key   string          `json:"key"`
	Was   json.RawMessage `json:"was,omitempty"`
	Guard string          `json:"guard"`
}

// raisedQueue is the queue guard.
type raisedQueue struct {
	raised
	// Baseline is the old target in messages a pod, even if that was left to a default.
	Baseline float64 `json:"baseline"`
	// PodRate is the messages a second that the guard was worked out from; 0 if that was not known.
	PodRate float64 `json:"podRate,omitempty"`
}

// slot is a metric or a trigger other than Foresail's, as it stands now.
type slot struct {
	name string
	// fields is the mapping that holds its target, and trigger the one round that in a ScaledObject.
	fields, trigger *yaml.Node
	// quoted is true where a number must be written as a string.
	quoted bool
}

// raise saves the target under key in one of slots, and sets it to guard.
func raise(slots []slot, index int, key, guard string) raised {
	saved := raised{Name: slots[index].name, Index: index, Key: key, Was: manifest.JSON(manifest.Get(slots[index].fields, key))}
	saved.move(slots[index], guard)
	return saved
}

// move leaves a target that is already the guard as it was written.
func (r *raised) move(to slot, guard string) {
	r.Guard = guard
	switch current := manifest.Get(to.fields, r.Key); {
	case current != nil && sameAmount(current.Value, guard):
	case to.quoted || manifest.IsQuoted(current):
		manifest.Set(to.fields, r.Key, manifest.String(guard))
	default:
		manifest.Set(to.fields, r.Key, nodeOf(json.Number(guard)))
	}
}

// findIn allows for the list to have been reordered, or the guard to have been moved or renamed, since adoption.
func (r *raised) findIn(slots []slot) (found slot, ok bool) {
	// A guard's value tells apart two metrics of one name better than their places do.
	const sameName, sameGuard, samePlace = 4, 2, 1
	// With another name, only both of the others will do.
	best := sameGuard
	for i, one := range slots {
		score := 0
		if one.name == r.Name {
			score += sameName
		}
		if value := manifest.Get(one.fields, r.Key); value != nil && sameAmount(value.Value, r.Guard) {
			score += sameGuard
		}
		if i == r.Index {
			score += samePlace
		}
		if score > best {
			found, ok, best = one, true, score
		}
	}
	return found, ok
}

// sameAmount allows for the API server's spelling of a quantity, such as 3k.
func sameAmount(a, b string) bool {
	first, firstErr := resource.ParseQuantity(a)
	second, secondErr := resource.ParseQuantity(b)
	return firstErr == nil && secondErr == nil && first.Cmp(second) == 0
}

// lower puts the old target back, and reports whether its metric is still there.
// Where something else has already taken Foresail's metric away, a target that is no longer the guard stands.
func (r *raised) lower(slots []slot, live bool) bool {
	found, ok := r.findIn(slots)
	if !ok {
		return false
	}
	value := manifest.Get(found.fields, r.Key)
	if value != nil && (live || sameAmount(value.Value, r.Guard)) {
		restore(found.fields, r.Key, r.Was)
	}
	return true
}
