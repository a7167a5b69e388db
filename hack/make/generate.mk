CONTROLLER_GEN ?= go tool -modfile=hack/tools/controller-gen/go.mod controller-gen
GENERATE_API = $(CONTROLLER_GEN) object crd:allowDangerousTypes=true paths=./api/...

.PHONY: generate generate-api check-generated

generate: generate-api ## Regenerate everything that is generated: also install.yaml and apiservice.yaml
	@go run ./hack/install helm >/dev/null
	hack/render-manifests.sh manifests

generate-api: ## Regenerate the deepcopy functions and the CRDs
	$(GENERATE_API) output:crd:dir=manifests/chart/files/crds

check-generated: ## Fail if `make generate` or `go mod tidy` would change anything
	@go run ./hack/install helm >/dev/null
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	$(GENERATE_API) output:crd:dir="$$fresh/crds" output:object:dir="$$fresh" && \
	hack/render-manifests.sh "$$fresh" && \
	diff -ru manifests/chart/files/crds "$$fresh/crds" && \
	diff -u api/v1alpha1/zz_generated.deepcopy.go "$$fresh/zz_generated.deepcopy.go" && \
	diff -u manifests/install.yaml "$$fresh/install.yaml" && \
	diff -u manifests/apiservice.yaml "$$fresh/apiservice.yaml" || \
	{ echo 'Generated files are out of date: run `make generate`.' >&2; exit 1; }
	go mod tidy -diff
