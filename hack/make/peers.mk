.PHONY: keda test-peers bench-peers

# A target of its own, so that the first, long build does not count against a test's time limit.
keda: ## Build KEDA into .tools/keda; slow the first time
	go run ./hack/install keda

test-peers: keda ## Run test/peers: real KEDA and RabbitMQ on a loopback control plane; RUN=regexp picks scenarios
	go test -tags peers -count=1 -timeout=20m -v -run 'TestPeers/$(RUN)' ./test/peers

bench-peers: keda ## Compare Foresail with KEDA's own trigger on a real RabbitMQ; takes eight minutes
	go test -tags peers -timeout=20m -run '^$$' -bench . -benchtime=1x ./test/peers
