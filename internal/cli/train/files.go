package train

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/atomicfile"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/cli/render"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Files say where a result goes.
type Files struct {
	// Name and Namespace are the PolicyCheckpoint's.
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// Checkpoint and Plot are paths.
	Checkpoint string `json:"checkpoint"`
	Plot       string `json:"plot"`
}

// For fills in what is empty from a policy, and finds the mistakes that would otherwise show only after training.
func (f Files) For(scaling *v1alpha1.ScalingPolicy) (Files, error) {
	f.Name, f.Namespace = cmp.Or(f.Name, scaling.Spec.SeedFrom, scaling.Name), scaling.Namespace
	if problems := validation.IsDNS1123Subdomain(f.Name); len(problems) > 0 {
		return f, fmt.Errorf("%q cannot name a checkpoint, so set --name: %s", f.Name, problems[0])
	}
	if f.Name == state.NameFor(scaling.Name) {
		return f, fmt.Errorf("%q is the policy's own checkpoint, which the adapter overwrites; choose another --name", f.Name)
	}
	f.Checkpoint = cmp.Or(f.Checkpoint, f.Name+"-checkpoint.yaml")
	f.Plot = cmp.Or(f.Plot, strings.TrimSuffix(f.Checkpoint, filepath.Ext(f.Checkpoint))+".svg")
	if filepath.Clean(f.Plot) == filepath.Clean(f.Checkpoint) {
		return f, fmt.Errorf("the checkpoint and the plot would both be %s; set --out and --plot apart", f.Plot)
	}
	return f, cmp.Or(render.CheckChartPath(f.Plot), checkDirectory(f.Checkpoint), checkDirectory(f.Plot), checkReplaceable(f.Checkpoint))
}

func checkDirectory(path string) error {
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("cannot write %s: there is no directory %s", path, filepath.Dir(path))
	}
	return nil
}

// checkReplaceable keeps a slip of --out from destroying a manifest or a trace.
func checkReplaceable(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		_, err := manifest.ReadCheckpoint(path)
		if err != nil && !errors.Is(err, state.ErrCorrupt) {
			return fmt.Errorf("%s exists and is not a checkpoint that can be replaced; choose another --out", path)
		}
	}
	return nil
}

// Save writes the checkpoint's manifest and the learning curve.
func (r *Result) Save(files Files, now time.Time) error {
	sealed := state.Seal(files.Name, r.Algorithm, r.State, now)
	sealed.Namespace = files.Namespace
	manifest, err := yaml.Marshal(sealed)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(files.Checkpoint, manifest); err != nil {
		return err
	}
	if err := r.chart().Save(files.Plot); err != nil {
		return fmt.Errorf("wrote %s, but not the plot: %w", files.Checkpoint, err)
	}
	r.Files = files
	return nil
}
