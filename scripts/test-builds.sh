#!/usr/bin/env bash
# Checks the builds that each need Go's standard library compiled anew: other platforms,
# no cgo, the race detector, and the pointer checks.
set -euo pipefail
cd "$(dirname "$0")/.."

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

library_packages() { go list ./... | grep -Ev '/(bench|cmd|preload|test)(/|$)'; }

for target in linux/amd64 linux/arm64 darwin/arm64; do
  step "$target without cgo"
  (
    export CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/}
    patterns=./...
    [ "$GOOS" = linux ] || patterns=$(library_packages)
    go build $patterns
    go vet $patterns
  )
done

step "race detector, on goroutine ranks"
SKEIN_TEST_MPIS=none go test -race -short -skip Arm64 $(library_packages) ./test/conformance

step "cgo's and the compiler's pointer checks, on MPI"
GOEXPERIMENT=cgocheck2 go test -gcflags="$(go list -m)/...=-d=checkptr" -run '^TestConformance$' ./test/conformance
