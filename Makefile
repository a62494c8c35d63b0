PREFIX ?= /usr/local
VERSION ?= $(shell sh scripts/version.sh)
OUT = build
ROOT = $(DESTDIR)$(PREFIX)

# Runs "go test", and ends with each skipped test and its reason. It logs to build/TARGET.json.
# The few checks of vet that "go test" would run are among those of "make lint".
GOTEST = go tool -modfile=scripts/tools.mod gotestsum --format-hide-empty-pkg --jsonfile build/$@.json -- -vet=off

.PHONY: all test test-slow test-race test-sanitized lint api install uninstall dist packages conda test-builds test-install test-mpis test-slurm bench soak gpu-kit clean

# Go's own cache decides what is out of date.
all:
	go build -ldflags=-X=github.com/skein-hpc/skein/internal/report.builtVersion=$(VERSION) -o $(OUT)/bin/skein ./cmd/skein
	sh preload/build.sh $(OUT)/lib $(VERSION)

# -count=1, because Go's test cache does not see the sources of programs that a test builds.
# The longest package starts first.
test:
	@sh scripts/packages.sh
	@mkdir -p build
	$(GOTEST) -count=1 -timeout 20m ./test/dropin ./...

# Runs only the tests in files with the build tag "slow", which "make test" leaves out.
SLOW_FILES = $(shell grep -rlE --include='*_test.go' --exclude-dir=build '^//go:build (.* )?slow( |$$)' .)
test-slow:
	@sh scripts/packages.sh qemu-user
	@mkdir -p build
	$(GOTEST) -count=1 -timeout 20m -tags slow \
	  -run "^($$(sed -n 's/^func \(Test[A-Za-z0-9_]*\)(t .*/\1/p' $(SLOW_FILES) | paste -sd '|'))$$" $(sort $(dir $(SLOW_FILES)))

# The ranks are goroutines here, so that the detector sees all of them. The packages that
# are left out only start other programs, in which it sees nothing.
RACE_PACKAGES ?= $(shell go list ./... | grep -Ev '/(bench|test)(/|$$)') ./test/conformance
test-race:
	@sh scripts/packages.sh
	@mkdir -p build
	SKEIN_TEST_MPIS=none $(GOTEST) -count=1 -timeout 20m -race -short $(RACE_PACKAGES)

# Runs the drop-in's tests that reach most of the shim, with the shim built under AddressSanitizer and UBSan.
# Those that measure or limit memory are left out, since the sanitizer takes much of it.
SANITIZED_TESTS = TestMessages(Match|Keep)|TestSockets|TestRounded|MatchPlainMPI$$|TestSoundness|TestReportHas|TestEveryExported
test-sanitized:
	@sh scripts/packages.sh
	@mkdir -p build
	SKEIN_TEST_SANITIZE=1 $(GOTEST) -count=1 -timeout 20m -tags slow -run '$(SANITIZED_TESTS)' ./test/dropin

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
	sh scripts/share.sh $(OUT)
	install -d "$(ROOT)/bin" "$(ROOT)/lib"
	install $(OUT)/bin/skein "$(ROOT)/bin"
	install -m 644 $(OUT)/lib/*.so "$(ROOT)/lib"
	for file in $$(cd $(OUT) && find share -type f); do install -D -m 644 $(OUT)/$$file "$(ROOT)/$$file" || exit; done

uninstall:
	rm -f "$(ROOT)/bin/skein" "$(ROOT)"/lib/libskein*.so "$(ROOT)/lib/libadacomp.so" \
	  "$(ROOT)/share/man/man1/skein.1" "$(ROOT)"/share/man/man1/skein-*.1 "$(ROOT)/share/bash-completion/completions/skein" \
	  "$(ROOT)/share/zsh/site-functions/_skein" "$(ROOT)/share/fish/vendor_completions.d/skein.fish"
	rm -rf "$(ROOT)/share/doc/skein"

# TOOLCHAIN=host builds with this machine's compiler, for its glibc.
dist:
	packaging/archive.sh $(VERSION)

packages: dist
	packaging/deb-rpm.sh $(VERSION)

conda:
	packaging/conda/build.sh $(VERSION)

test-builds:
	scripts/test-builds.sh

# QUICK=1 leaves out all that needs a download or a second compiler.
test-install:
	scripts/test-install.sh
ifndef QUICK
	scripts/test-packages.sh
endif

test-mpis:
	scripts/test-mpis.sh

# Needs root. The lab has no network, so modules are fetched first.
test-slurm: all
	@sh scripts/packages.sh slurmctld slurmd slurm-client munge bsdutils
	go mod download
	SKEIN_TEST_MPIS= scripts/slurmlab go test -count=1 -tags slurm ./test/slurm

# One area's failure does not hide the others' figures.
bench: all
	@sh scripts/packages.sh libzstd-dev $$(sed -n 's/^packages="\(.*\)"/\1/p' bench/apps/*/deck)
	@failed=; for run in bench/*/run; do echo "== $$run"; $$run || failed="$$failed $$run"; done; \
	  [ -z "$$failed" ] || { echo "failed:$$failed" >&2; exit 1; }

soak: all
	test/soak/run

gpu-kit:
	scripts/gpu-kit.sh build/gpu-kit

clean:
	rm -rf build
