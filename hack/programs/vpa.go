package programs

import (
	"context"
	"path/filepath"
)

// VPAFiles are the paths of the VPA's updater and admission controller, and of the file of its CRDs.
type VPAFiles struct{ Updater, AdmissionController, CRDs string }

// VPA builds the release that hack/tools/vpa pins.
func VPA(ctx context.Context) (VPAFiles, error) {
	built, source, err := buildTools(ctx, "vpa", "k8s.io/autoscaler/vertical-pod-autoscaler")
	return VPAFiles{
		Updater: filepath.Join(built, "updater"), AdmissionController: filepath.Join(built, "admission-controller"),
		CRDs: filepath.Join(source, "deploy", "vpa-v1-crd-gen.yaml"),
	}, err
}
