package programs

import (
	"context"
	"path/filepath"
)

// KEDAFiles are the paths of KEDA's two programs, and of the folder of its CRDs.
type KEDAFiles struct{ Operator, Adapter, CRDs string }

// KEDA builds the release that hack/tools/keda pins. That is slow until Go's build cache holds it.
func KEDA(ctx context.Context) (KEDAFiles, error) {
	built, source, err := buildTools(ctx, "keda", "github.com/kedacore/keda/v2")
	return KEDAFiles{
		Operator: filepath.Join(built, "operator"), Adapter: filepath.Join(built, "adapter"), CRDs: filepath.Join(source, "config", "crd", "bases"),
	}, err
}
