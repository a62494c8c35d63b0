#!/usr/bin/env bash
# Checks the builds that each need Go's standard library compiled anew: other platforms,
# no cgo, and the pointer checks.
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

step "cgo's and the compiler's pointer checks, on MPI"
GOEXPERIMENT=cgocheck2 go test -gcflags="$(go list -m)/...=-d=checkptr" -run '^TestConformance$' ./test/conformance
