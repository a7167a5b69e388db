//go:build peers

package peers

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

var recipeBlock = regexp.MustCompile("(?s)\n#+ RabbitMQ\n.*?```yaml\n(.*?)```")

// recipe is the docs' objective for RabbitMQ, with only the queue's name changed.
func recipe(t testing.TB, queue string) v1alpha1.Objective {
	page, err := os.ReadFile("../../docs/objectives.md")
	rig.Must(t, err)
	block := recipeBlock.FindSubmatch(page)
	if block == nil {
		t.Fatal("docs/objectives.md has no recipe under the heading RabbitMQ")
	}
	var spec v1alpha1.ScalingPolicySpec
	rig.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(string(block[1]), `"orders"`, `"`+queue+`"`)), &spec))
	return *spec.Objective
}

// onFastClock shortens the recipe's window, which Prometheus counts in real seconds.
func (s *stage) onFastClock(t testing.TB, objective v1alpha1.Objective) v1alpha1.Objective {
	const window = "[30s]"
	if !strings.Contains(objective.Requests, window) {
		t.Fatalf("the recipe's window is no longer %s: %s", window, objective.Requests)
	}
	objective.Requests = strings.ReplaceAll(objective.Requests, window, "["+s.Scaled(30*time.Second).String()+"]")
	return objective
}
