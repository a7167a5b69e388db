package adopt

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestDeployersAreRecognised(t *testing.T) {
	for metadata, want := range map[string]string{
		`annotations: {argocd.argoproj.io/tracking-id: "shop:autoscaling/HorizontalPodAutoscaler:shop/web"}`: "Argo CD (shop)",
		`labels: {argocd.argoproj.io/instance: shop, app.kubernetes.io/managed-by: Helm}`:                    "Argo CD (shop)",
		`{labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: argocd-controller}]}`:        "Argo CD (shop)",
		`labels: {kustomize.toolkit.fluxcd.io/name: apps}`:                                                   "Flux (apps)",
		`{labels: {helm.toolkit.fluxcd.io/name: web}, annotations: {meta.helm.sh/release-name: shop-web}}`:   "Flux (web)",
		`annotations: {meta.helm.sh/release-name: web}`:                                                      "Helm (web)",
		`labels: {app.kubernetes.io/managed-by: Helm}`:                                                       "Helm",
		`{labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: kubectl}]}`:                  "",
	} {
		var object metav1.ObjectMeta
		if err := yaml.UnmarshalStrict([]byte(metadata), &object); err != nil {
			t.Fatal(err)
		}
		got := ""
		if owner := deployerOf(&object); owner != nil {
			got = owner.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", metadata, got, want)
		}
	}
}
