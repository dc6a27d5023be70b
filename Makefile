VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Packages start in this order. The longest go first, or one of them would run alone at the end.
PKGS ?= $(addprefix ./integration/,target migrate merge receive copying shaping registry source values stream operate secure soak publish) ./...
TESTFLAGS ?=
GOLANGCI_LINT ?= golangci-lint

# The race detector needs a C compiler, and doubles the time.
RACE ?= 0
RACEFLAG := $(if $(filter 1,$(RACE)),-race)
TESTENV := CGO_ENABLED=$(if $(RACEFLAG),1,0) GORACE=atexit_sleep_ms=0

.PHONY: build test test-full race lint demo bench parity soak servers apps dist test-dist clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/replicant ./cmd/replicant

# All test packages share one build of the binary. -count=1 because Go's test cache cannot see that
# a test depends on that binary or on a server. GOGC is for the tests, and the rig keeps it from the binary.
test:
	@dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && trap 'exit 130' INT TERM && \
	$(TESTENV) go build $(RACEFLAG) -o "$$dir/replicant" ./cmd/replicant || exit; \
	$(TESTENV) GOGC=400 REPLICANT_TEST_BINARY="$$dir/replicant" REPLICANT_TEST_LEFT_OUT="$$dir/left-out" \
		go test $(RACEFLAG) -vet=off -p 4 -count=1 -timeout 15m $(TESTFLAGS) $(PKGS); status=$$?; \
	if [ -s "$$dir/left-out" ]; then echo; echo 'Left out:'; sort -u "$$dir/left-out" | sed 's/^/  - /'; fi; \
	exit $$status

test-full:
	REPLICANT_TEST_FULL_SIZE=1 $(MAKE) test TESTFLAGS='-p 2 -timeout 120m $(TESTFLAGS)'

race:
	$(MAKE) test RACE=1

lint:
	go vet -tags apps,bench,parity,release,servers,soak ./...
	$(GOLANGCI_LINT) run

demo:
	CGO_ENABLED=0 go run ./integration/demo

bench:
	CGO_ENABLED=0 go test -tags bench -count=1 -v -timeout 120m $(TESTFLAGS) ./integration/bench

parity:
	CGO_ENABLED=0 go test -tags parity -count=1 -v -timeout 60m $(TESTFLAGS) -p 1 ./integration/parity ./integration/dropin ./integration/receive

soak:
	CGO_ENABLED=0 REPLICANT_TEST_FULL_SIZE=1 go test -tags soak -count=1 -v -timeout 120m $(TESTFLAGS) -p 1 \
		./integration/soak ./integration/values ./integration/catalog ./integration/copying
	CGO_ENABLED=0 REPLICANT_TEST_FULL_SIZE=1 go test -count=1 -v -timeout 60m -run RandomForeignKey $(TESTFLAGS) ./integration/source

# Rarer servers: first the tests that need one, which mostly wait, then ordinary suites on other releases.
servers:
	CGO_ENABLED=0 go test -tags servers -parallel 16 -count=1 -timeout 60m $(TESTFLAGS) ./integration/servers
	REPLICANT_TEST_POSTGRES_VERSION=12 $(MAKE) test PKGS='./integration/target ./integration/migrate'
	REPLICANT_TEST_KAFKA_VERSION=3.6.2 $(MAKE) test PKGS=./integration/publish
	REPLICANT_TEST_MARIADB_RELEASE=11.8 $(MAKE) test TESTFLAGS='-skip /mysql' \
		PKGS='./integration/values ./integration/catalog ./integration/source ./integration/copying'

# Real applications from PyPI and Debian, moved to PostgreSQL and used on both sides.
apps:
	CGO_ENABLED=0 go test -tags apps -count=1 -v -timeout 60m $(TESTFLAGS) ./integration/apps

# Apart from 'make test' because a release shares no compiled package with the tests.
test-dist:
	CGO_ENABLED=0 go test -tags release -count=1 $(TESTFLAGS) ./integration/install

dist:
	VERSION=$(VERSION) packaging/dist.sh

clean:
	rm -rf bin dist
