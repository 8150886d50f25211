ifndef VERSION
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
endif
IMAGE ?= ingress-daemonset-controller:$(VERSION)
ARCH ?= $(shell go env GOHOSTARCH)
# Each platform gets a plugin archive, and each Linux one an image. The first build for one takes minutes.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST ?= dist
RUN ?= .
# How many end-to-end tests share the lab at once.
PARALLEL ?= 3
# Two cores cannot run every end-to-end test in half an hour, so these have a target of their own.
LONG_TESTS := $(shell paste -sd '|' test/e2e/long-tests)
DURATION ?= 30m
SEED ?= 0
# Flags for a benchmark's program, and the size of the lab that `make bench` starts.
ARGS ?=
NODES ?= 6
# Each scenario of `make bench-scale`, with its steps, gets a fresh control plane.
SCENARIOS ?= daemonset,roll replacing,roll kept,roll,rest,memory kept-detach,roll floor,roll,slow alike,roll in-place,roll,rest,plugin,memory,slow,fail,crowd detach,roll,rest,plugin,memory,fail

# Every target builds with the same flags, so that they all share one build cache.
export CGO_ENABLED := 0
export PATH := $(PATH):/usr/sbin:/sbin
BUILD := go build -ldflags "-s -w -X main.version=$(VERSION)"
CONTROLLER_GEN := go tool -modfile=tools/go.mod controller-gen
# Every build tag in use; .golangci.yml lists them too.
TAGS := e2e,soak,neighbours,bench
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
# Each example program becomes a lab image of its own name.
EXAMPLES := $(patsubst examples/%/main.go,%,$(wildcard examples/*/main.go))
LAB := $(CURDIR)/test/lab/lab.sh

.DEFAULT_GOAL := help
.PHONY: help generate check-generated lint test race breaks e2e e2e-long e2e-cluster e2e-checker soak neighbours fleet bench bench-scale demo dist dist-host deploy lab-up lab-down lab-qemu lab-images

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

generate: ## Write the deep copies, CRDs and RBAC from the Go source
	$(CONTROLLER_GEN) object paths=./api/...
	$(CONTROLLER_GEN) crd:generateEmbeddedObjectMeta=true rbac:roleName=ingress-daemonset-manager paths=./api/... paths=./controllers/... output:crd:dir=config/crd output:rbac:dir=config/rbac
	go run ./hack/trimcrd config/crd/ingressdaemonsets.mumoshu.github.io_ingressdaemonsets.yaml
	go run ./hack/kustomizeschema config/kustomize/schema.json
	go run ./hack/plugindoc
	go tool -modfile=tools/crd-ref-docs/go.mod crd-ref-docs --config hack/api-docs.yaml --source-path api --renderer markdown --output-path docs/api.md --log-level error

check-generated: ## Fail if `make generate` changes anything
	@sums() { find api config docs/api.md docs/kubectl-ids.md -type f -exec cksum {} + | sort; }; \
	before=$$(sums) && $(MAKE) --no-print-directory generate && [ "$$before" = "$$(sums)" ] || \
	{ echo "The generated files were stale: commit what 'make generate' writes." >&2; exit 1; }

lint: ## Run go vet and golangci-lint on all code, tests included, and actionlint on the workflows
	@hack/fetch.sh golangci-lint
	go vet -tags $(TAGS) ./...
	@# A cache that is shared with another checkout reports that one's files, with its nolint marks unread.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache bin/golangci-lint run ./...
	@hack/fetch.sh actionlint
	bin/actionlint

test: ## Run the unit, simulator and control-plane tests (no root)
	@hack/fetch.sh control-plane
	@hack/fetch.sh helm
	@hack/fetch.sh promtool
	KUBEBUILDER_ASSETS=$(CURDIR)/bin go test -timeout 30m -run '$(value RUN)' ./...

race: ## Run the unit and control-plane tests under the race detector (needs a C compiler)
	@hack/fetch.sh control-plane
	CGO_ENABLED=1 KUBEBUILDER_ASSETS=$(CURDIR)/bin go test -race ./api/... ./controllers/... ./healthchecker/... ./internal/... ./test/integration

breaks: ## Break the controller in several ways, and require the simulator to catch each
	go run ./hack/breaks

e2e: lab-images dist-host ## Run the end-to-end tests in the lab (root or sudo); RUN=regexp selects
	@hack/fetch.sh traefik
	@hack/fetch.sh helm
	@$(if $(filter file,$(origin RUN)),,hack/fetch.sh earlier)
	go test -c -tags e2e -o bin/e2e.test ./test/e2e
	@# The checker's tests mostly wait, and so do the first of the cluster's.
	@$(MAKE) --no-print-directory --jobs=2 --keep-going e2e-cluster e2e-checker

e2e-checker:
	go test -count=1 -timeout 30m -tags e2e -run '$(value RUN)' \
		-exec '$(AS_ROOT) env "PATH=$(PATH)" "CHECKER_BINARY=$(CURDIR)/bin/platforms/linux/$(ARCH)/ingress-daemonset-node"' ./healthchecker/... ./examples/...

e2e-cluster:
	$(LAB) with bin/e2e.test -test.v -test.timeout 75m -test.parallel $(PARALLEL) -test.run '$(value RUN)' \
		-test.skip '$(if $(filter file,$(origin RUN)),$(LONG_TESTS))'

e2e-long: ## Run the end-to-end tests that `make e2e` leaves out, which test/e2e/long-tests lists (root or sudo)
	@$(MAKE) --no-print-directory e2e RUN='$(LONG_TESTS)'

soak: lab-images dist-host ## Roll under traffic and random faults in the lab (root or sudo) for DURATION; SEED repeats a run
	go test -c -tags e2e,soak -o bin/soak.test ./test/e2e
	$(LAB) with bin/soak.test -test.v -test.timeout 0 -test.run 'TestSoak/$(value RUN)' -soak.duration $(DURATION) -soak.seed $(SEED)

neighbours: lab-images dist-host ## Run Karpenter, keepalived, MetalLB and krew against the product, in a fresh lab (root or sudo); RUN selects
	@hack/fetch.sh neighbours
	go test -c -tags e2e,neighbours -o bin/neighbours.test ./test/e2e
	trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; \
	IDS_LAB_CONTROLLER_ACCOUNTS=true $(LAB) up && $(LAB) run bin/neighbours.test -test.v -test.timeout 30m -test.run '$(if $(filter file,$(origin RUN)),Neighbour|ForegroundDeletion,$(value RUN))'

fleet: dist-host ## Run examples/flux with Flux's controllers against two control planes (Linux; no root)
	@hack/fetch.sh fleet
	go test -count=1 -v -tags neighbours ./test/fleet

bench: lab-images dist-host ## Time rollouts against hand-tuned DaemonSets in a fresh lab (root or sudo); ARGS=-help lists the flags
	@hack/fetch.sh traefik
	$(BUILD) -tags bench -o bin/bench-rolling ./test/bench/rolling
	trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; \
	$(LAB) up $(NODES) && $(LAB) run bin/bench-rolling $(value ARGS)

bench-scale: lab-images dist-host ## Measure SCENARIOS on 1,000 kwok nodes, each in a fresh lab (root or sudo); ARGS=-help lists the flags
	@hack/fetch.sh kwok
	$(BUILD) -tags bench -o bin/bench-scale ./test/bench/scale
	trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; \
	for scenario in $(SCENARIOS); do $(LAB) up 0 && $(LAB) run bin/bench-scale $(ARGS) $$scenario || exit; done

demo: lab-images dist-host ## Compare DaemonSets and IngressDaemonSets under traffic in the lab (root or sudo)
	@$(BUILD) -o bin/demo ./test/demo
	@$(LAB) with bin/demo

dist: ## Write the images, install file, chart and plugin archives to dist/; VERSION, IMAGE and PLATFORMS select
	@hack/fetch.sh kubectl
	set -e; for platform in $(PLATFORMS); do \
	  programs=./cmd/kubectl-ids; [ $${platform%/*} != linux ] || programs="$$programs . ./cmd/ingress-daemonset-node"; \
	  GOOS=$${platform%/*} GOARCH=$${platform#*/} $(BUILD) -o bin/platforms/$$platform/ $$programs; \
	done
	go run ./hack/dist -version $(VERSION) -image $(IMAGE) -arch $(ARCH) -kubectl bin/kubectl -out $(DIST) \
	  $(if $(RELEASE_URL),-url $(RELEASE_URL)) $(if $(PUSH),-push) $(PLATFORMS)

dist-host: ## The same, for this machine only
	@$(MAKE) --no-print-directory dist VERSION=$(VERSION) PLATFORMS="$(sort linux/$(ARCH) $(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH))"

deploy: ## Push the image to IMAGE=REGISTRY/REPOSITORY:TAG and install it on kubectl's current cluster
	$(if $(filter file,$(origin IMAGE)),$(error Name your registry: make deploy IMAGE=REGISTRY/REPOSITORY:TAG))
	@$(MAKE) --no-print-directory dist VERSION=$(VERSION) PUSH=1 PLATFORMS="$(filter linux/%,$(PLATFORMS))"
	bin/kubectl apply -f $(DIST)/install.yaml
	bin/kubectl --namespace ingress-daemonset-system rollout status deployment/ingress-daemonset-manager --timeout=5m

lab-up: lab-images ## Start a six-node cluster that e2e and demo reuse; enter it with test/lab/lab.sh run
	$(LAB) up

lab-down: ## Stop that cluster
	$(LAB) down

lab-qemu: lab-images dist-host ## Open a shell in a two-node lab in an emulated machine with cgroup v2 (root or sudo)
	$(AS_ROOT) test/lab/qemu.sh 2 bash

# Targets name this first, since it says at once if this machine cannot run the lab.
lab-images:
	@hack/fetch.sh lab
	@# With no version in them they are the same from one commit to the next.
	go build -ldflags "-s -w" -buildvcs=false -o bin/programs/ ./test/lab/echo $(EXAMPLES:%=./examples/%)
	@# Traefik's pods mount the program, and need only the C library from their image.
	go run ./test/lab/images bin/images nginx=nginx traefik=env $(foreach name,echo $(EXAMPLES),$(name)=bin/programs/$(name))
