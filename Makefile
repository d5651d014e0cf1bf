# `make test` installs what it lacks, and runs every check.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT ?= bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
NODE_MODULES := node_modules/.package-lock.json
FUZZ_TIME ?= 10s

# The product builds without cgo. Linting it that way too lets the two share
# their compiled dependencies.
export CGO_ENABLED := 0
# A profile guides the product's build. The checks do without, or they would compile every dependency twice.
export GOFLAGS := $(shell go env GOFLAGS) -pgo=off
# Property tests try the same cases each time. `make test RAPID_SEED=0` draws new ones.
export RAPID_SEED ?= 1
# Where Debian keeps ip and nft.
export PATH := $(PATH):/usr/sbin:/sbin

# $(call need,COMMAND,PACKAGES) installs Debian's PACKAGES unless COMMAND exists.
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
need = @command -v $(1) >/dev/null || { \
	command -v apt-get >/dev/null || { echo "$(1) is missing: install $(2), and run make again" >&2; exit 1; }; \
	$(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(2); }

.PHONY: build test-browsers test test-quick test-meshes test-seeds test-386 test-arm servers lint generate check-generated cross fuzz

build:
	go build -pgo=auto -o bin/wlsp2p ./cmd/wlsp2p

# The linter has run vet, which would analyse every dependency again for each build.
TEST := go test -vet=off -timeout 30m
# The race detector needs cgo, and would sleep a second at each exit. The tag
# spares it compiling Pebble's C zstd, which the product does not link.
RACE := CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(TEST) -race -tags pebblegozstd

CORES := ./internal/... ./scheduler/... ./actors/keeper/replica ./actors/peer/host ./actors/supervisor/supervise ./actors/coordinator/cluster

test: lint check-generated servers
	$(call need,cc,gcc libc6-dev)
	$(call need,sqlite3,sqlite3)
	$(call need,chromium,chromium fonts-dejavu-core)
ifeq ($(shell uname),Linux)
	$(call need,ip,iproute2)
	$(call need,nft,nftables)
endif
	$(RACE) $$(go list ./... | grep -v '/testnet$$')
	$(MAKE) --no-print-directory -j2 test-meshes test-seeds $(if $(filter linux/amd64,$(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH)),test-386)
	node --test --test-concurrency=2 browser/test/*.test.mjs

# The step functions, the scheduler, the query engine and a few simulated storms. It needs only Go.
test-quick:
	$(TEST) . ./internal/... ./scheduler/... $$(go list ./actors/... | grep -v /runner$$)
	$(TEST) ./testnet/internal/sim -run Faults -seeds 48

# The cores with a 32-bit int, which this processor can run as they are. They too take only idle time.
test-386:
	GOARCH=386 nice -n 19 $(TEST) $(CORES)

# Both ARMs under emulation. Not part of `test`, since each compiles every dependency anew.
test-arm:
	$(call need,qemu-arm-static,qemu-user-static)
	$(call need,sqlite3,sqlite3)
	GOARCH=arm $(TEST) -trimpath -exec qemu-arm-static ./internal/portable ./internal/record
	GOARCH=arm64 $(TEST) -trimpath -exec qemu-aarch64-static ./internal/portable ./internal/record
	$(TEST) -tags emulated -count=1 ./testnet -run Emulated -patience 15m

# Firefox ESR and WebKitGTK, each in a network namespace. Not part of `test`, since they are slow to install and to start.
test-browsers: $(NODE_MODULES)
	$(call need,firefox-esr,firefox-esr)
	$(call need,WebKitWebDriver,webkit2gtk-driver)
	$(call need,Xvfb,xvfb fonts-dejavu-core)
	$(call need,ip,iproute2)
	$(call need,nft,nftables)
	$(TEST) -tags browsers -count=1 ./testnet -run OtherBrowsers
	unshare --net sh -c 'ip link set lo up && node --test browser/test/others/pages.test.mjs'

# Real meshes need the processor when they need it, and leave it idle in between.
test-meshes:
	$(TEST) ./testnet -race-chaos

# The simulator takes only that idle time. It is ten times slower under the
# detector, so its hundreds of seeds run without.
test-seeds:
	nice -n 19 $(TEST) ./testnet/internal/sim

# The connectors' tests start these themselves. Debian's packages are unpacked,
# not installed, which would add users, system services and a database cluster.
SERVERS := bin/servers
CONDA := bin/conda
lacks = $(if $(shell command -v $(1))$(wildcard $(2)/$(1) $(SERVERS)$(2)/$(1)),,$(3))
LACKING = $(strip $(call lacks,mosquitto,/usr/sbin,mosquitto) $(call lacks,nats-server,/usr/sbin,nats-server) \
	$(call lacks,initdb,/usr/lib/postgresql/*/bin,postgresql) $(call lacks,mariadbd,/usr/sbin,mariadb-server-core) \
	$(call lacks,rsyslogd,/usr/sbin,rsyslog) $(call lacks,logger,/usr/bin,bsdutils) \
	$(call lacks,influxd,/usr/bin,influxdb) $(call lacks,prometheus,/usr/bin,prometheus) \
	$(call lacks,kcat,/usr/bin,kcat) $(call lacks,mbpoll,/usr/bin,mbpoll))
servers: $(CONDA)/bin/duckdb bin/python/bin/uaserver
ifneq ($(LACKING),)
	@command -v apt-get >/dev/null || { echo "install $(LACKING), and run make again" >&2; exit 1; }
	$(SUDO) apt-get update -qq
	mkdir -p $(SERVERS) && debs=$$(mktemp -d) && cd "$$debs" && \
	apt-get download -qq $$(apt-get install --simulate --no-install-recommends $(LACKING) | awk '/^Inst/ {print $$2}') && \
	for deb in *.deb; do dpkg -x $$deb "$(abspath $(SERVERS))" || exit; done && rm -r "$$debs"
	rm -rf $(SERVERS)/usr/share/doc # whose examples in Go would count as ours
endif

# Debian has neither DuckDB nor an S3 server.
$(CONDA)/bin/duckdb:
	@command -v micromamba >/dev/null || { echo "install micromamba, and run make again" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$(abspath $(CONDA))" --override-channels --channel conda-forge duckdb-cli=1.5 seaweedfs

# Nor has it an OPC UA server. The Modbus one shares its Python.
bin/python/bin/uaserver: | $(CONDA)/bin/duckdb
	micromamba create --quiet --yes --prefix "$(abspath bin/python)" --override-channels --channel conda-forge asyncua=2.1 pymodbus=3.12

lint: $(GOLANGCI_LINT) $(NODE_MODULES)
	$(GOLANGCI_LINT) run --allow-parallel-runners
	npx --no-install biome ci --error-on-warnings
	npx --no-install tsc
	npx --no-install tsc -p browser

generate: $(NODE_MODULES)
	go generate ./...

# This compares the tree with itself, not with a commit, so it works amid edits.
checksums = find . \( -name .git -o -name node_modules \) -prune -o -type f \( -path './browser/dist/*' -print -o \
	-exec grep -lE '^// Code generated .* DO NOT EDIT' {} + \) | sort | xargs cksum
check-generated: $(NODE_MODULES)
	@before=$$($(checksums)) && go generate ./... && [ "$$before" = "$$($(checksums))" ] || \
		{ echo "generated files were out of date: run make generate, and commit the result" >&2; exit 1; }
	go mod tidy -diff

# Not part of `test`, since each target compiles every dependency anew.
cross:
	GOOS=linux GOARCH=arm64 go vet ./...
	GOOS=linux GOARCH=arm go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./...
	GOOS=windows GOARCH=amd64 go vet ./cmd/...

# Both need Linux, with zip and dpkg-deb. VERSION=v1.2.3 overrides the tag or commit.
.PHONY: dist test-install
PLATFORMS ?= linux/amd64 linux/arm64 linux/arm darwin/amd64 darwin/arm64 windows/amd64
dist:
	packaging/dist.sh dist $(PLATFORMS)

test-install:
	$(TEST) -tags install -count=1 ./packaging

fuzz:
	@grep -rEo --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z0-9_]*' . | \
	while IFS=': ' read -r file _ target; do \
		echo "$$(dirname $$file) $$target"; \
		go test "$$(dirname $$file)" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZ_TIME) || exit; \
	done

bin/golangci-lint-%/golangci-lint:
	GOBIN="$(CURDIR)/$(@D)" go install -ldflags='-s -w' github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

$(NODE_MODULES): package.json package-lock.json
	$(call need,node,nodejs)
	$(call need,npm,npm)
	npm ci
