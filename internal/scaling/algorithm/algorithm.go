// Package algorithm is the list of the ways to choose a replica count.
package algorithm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/bandit"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/drone"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/qscale"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// Default is the algorithm of a policy that names none.
const Default = v1alpha1.Bandit

// All lists the algorithms, the default first.
func All() []v1alpha1.Algorithm {
	return []v1alpha1.Algorithm{v1alpha1.Bandit, v1alpha1.QLearning, v1alpha1.DQN, v1alpha1.Drone}
}

// Choices names the algorithms for a person, as in "a, b or c".
func Choices() string {
	var names []string
	for _, name := range All() {
		names = append(names, string(name))
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// Check refuses an unknown name. Its error reads well after the name of the field or flag.
func Check(name v1alpha1.Algorithm) error {
	if !slices.Contains(All(), name) {
		return fmt.Errorf("is %q; want %s", name, Choices())
	}
	return nil
}

// New builds an algorithm that has learned nothing.
func New(name v1alpha1.Algorithm, droneSettings v1alpha1.DroneSettings) (policy.Algorithm, error) {
	switch name {
	case v1alpha1.Bandit:
		return bandit.New(bandit.Options{}), nil
	case v1alpha1.QLearning:
		return qscale.NewTabular(), nil
	case v1alpha1.DQN:
		return qscale.NewDQN(), nil
	case v1alpha1.Drone:
		built, err := drone.New(droneSettings)
		if err != nil {
			return nil, err
		}
		return built, nil
	default:
		return nil, fmt.Errorf("the algorithm %w", Check(name))
	}
}
