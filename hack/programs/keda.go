package programs

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// KEDAFiles are the paths of KEDA's two programs, and of the folder of its CRDs.
type KEDAFiles struct{ Operator, Adapter, CRDs string }

// KEDA builds the release that hack/tools/keda pins. That is slow until Go's build cache holds it.
func KEDA(ctx context.Context) (KEDAFiles, error) {
	root, err := Root()
	if err != nil {
		return KEDAFiles{}, err
	}
	module, built := filepath.Join(root, "hack", "tools", "keda"), filepath.Join(root, ".tools", "keda")
	// "tool" is the pattern for every tool in a go.mod.
	if err := build(ctx, module, "tool", built+string(filepath.Separator)); err != nil {
		return KEDAFiles{}, err
	}
	source, err := exec.CommandContext(ctx, "go", "list", "-C", module, "-m", "-f={{.Dir}}", "github.com/kedacore/keda/v2").Output()
	if err != nil {
		return KEDAFiles{}, fmt.Errorf("finding KEDA's source: %w", err)
	}
	return KEDAFiles{
		Operator: filepath.Join(built, "operator"), Adapter: filepath.Join(built, "adapter"),
		CRDs: filepath.Join(strings.TrimSpace(string(source)), "config", "crd", "bases"),
	}, nil
}
