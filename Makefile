PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST = skein-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)

# Runs "go test", and ends with each skipped test and its reason.
GOTEST = go tool -modfile=scripts/tools.mod gotestsum --format-hide-empty-pkg --jsonfile build/test.json --

.PHONY: all test lint api install uninstall dist test-install test-mpis test-slurm bench soak gpu-kit clean

# Go's own cache decides what is out of date.
all:
	go build -o build/bin/skein ./cmd/skein
	sh preload/build.sh build/lib

# -count=1, because Go's test cache does not see the sources of programs that a test builds.
test:
	@sh scripts/packages.sh
	@mkdir -p build
	$(GOTEST) -count=1 ./...

# A cache shared between checkouts reports findings against paths that may be gone.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/build/lint-cache
lint:
	@for mod in $$(find . -name go.mod -not -path './build/*'); do \
	  echo "golangci-lint in $${mod%/*}"; (cd "$${mod%/*}" && golangci-lint run ./...) || exit; \
	done

# Records the exported API, after an addition to it.
api:
	SKEIN_TEST_UPDATE=1 go test -count=1 ./test/api

# install(1) replaces each file, so jobs that are running keep the old one.
install: all
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/lib"
	install build/bin/skein "$(DESTDIR)$(PREFIX)/bin"
	install -m 644 build/lib/*.so "$(DESTDIR)$(PREFIX)/lib"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/skein" "$(DESTDIR)$(PREFIX)"/lib/libskein*.so "$(DESTDIR)$(PREFIX)/lib/libadacomp.so"

dist:
	rm -rf build/dist
	$(MAKE) install DESTDIR=build/dist/ PREFIX=$(DIST)
	cp -R LICENSE $(wildcard NOTICE README.md) docs build/dist/$(DIST)
	tar -C build/dist --owner=0 --group=0 -czf build/dist/$(DIST).tar.gz $(DIST)
	@echo "wrote build/dist/$(DIST).tar.gz"

test-install:
	scripts/test-install.sh

test-mpis:
	scripts/test-mpis.sh

# Needs root. The lab has no network, so modules are fetched first.
test-slurm: all
	@sh scripts/packages.sh slurmctld slurmd slurm-client munge bsdutils
	go mod download
	SKEIN_TEST_MPIS= scripts/slurmlab go test -count=1 -tags slurm ./test/slurm

# One area's failure does not hide the others' figures.
bench: all
	@failed=; for run in bench/*/run; do echo "== $$run"; $$run || failed="$$failed $$run"; done; \
	  [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

soak: all
	test/soak/run

gpu-kit:
	scripts/gpu-kit.sh build/gpu-kit

clean:
	rm -rf build
