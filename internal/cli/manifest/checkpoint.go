package manifest

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// ReadCheckpoint returns the state in a PolicyCheckpoint manifest.
func ReadCheckpoint(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var checkpoint v1alpha1.PolicyCheckpoint
	if err := yaml.Unmarshal(text, &checkpoint); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if checkpoint.Kind != "PolicyCheckpoint" {
		return nil, fmt.Errorf("%s: its kind is %q, not PolicyCheckpoint", path, checkpoint.Kind)
	}
	learned, err := state.Open(&checkpoint)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return learned, nil
}
