PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
REGISTRY ?= ghcr.io/foresail-dev
HOMEPAGE ?= https://github.com/foresail-dev/foresail
RELEASE_DIR ?= bin/release

.PHONY: release publish
release: ## Write a release's files into bin/release: make release VERSION=v1.2.3 [PLATFORMS=linux/amd64]
	@go run ./hack/install helm >/dev/null
	VERSION='$(VERSION)' PLATFORMS='$(PLATFORMS)' REGISTRY='$(REGISTRY)' HOMEPAGE='$(HOMEPAGE)' LDFLAGS='$(LDFLAGS)' OUT='$(RELEASE_DIR)' hack/release.sh

publish: ## Push the image and the chart that `make release` wrote, given the same VERSION and REGISTRY
	@grep -qsF '"$(REGISTRY)/foresail:$(VERSION)"' '$(RELEASE_DIR)/files/install.yaml' || \
	{ echo '$(RELEASE_DIR) holds no release of $(REGISTRY)/foresail:$(VERSION); run `make release` with the same VERSION and REGISTRY.' >&2; exit 1; }
	go run ./hack/image -name '$(REGISTRY)/foresail:$(VERSION)' -push -layout '$(RELEASE_DIR)/image'
	helm push $(HELM_PUSH_FLAGS) '$(RELEASE_DIR)/files/foresail-$(VERSION:v%=%).tgz' 'oci://$(REGISTRY)/charts'
