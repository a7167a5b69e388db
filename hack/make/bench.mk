.PHONY: bench
bench: ## Rewrite the docs' simulated tables; TRACES=dir and INVOCATIONS=file give recorded data, SECTIONS=a,b picks tables
	go run ./hack/bench -traces '$(TRACES)' -sections '$(SECTIONS)' $(if $(SEEDS),-seeds '$(SEEDS)') \
		$(if $(SERVICES),-services '$(SERVICES)') $(if $(SEED),-seed '$(SEED)')
