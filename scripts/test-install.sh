#!/usr/bin/env bash
# Tries each way of installing Skein that takes only Go and this machine's compiler, outside
# the checkout. It needs git and Open MPI, and no network once "go mod download" has run.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/trial.sh
module=$(go list -m)
go mod download

echo "make install, into a path with a space"
make -s install PREFIX="$work/my prefix" >/dev/null
try "$work/my prefix/bin/skein"
try_help "$work/my prefix"
make -s uninstall PREFIX="$work/my prefix"
[ -z "$(find "$work/my prefix" ! -type d)" ] || fail "make uninstall left files"

echo "make dist, unpacked and run without Go"
make -s dist TOOLCHAIN=host >/dev/null
tar -C "$work" -xzf build/dist/*.tar.gz
ln -s "$work"/skein-*/bin/skein "$work/link"
try env PATH=/nowhere "$work/link"
[ ! -e "$XDG_CACHE_HOME/skein" ] || fail "an installed command built a library of its own"

# From here on, the module's URL leads to a repository of the working tree, and
# its dependencies come from the local module cache.
git init -q "$work/repo"
git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -C "$work/repo" -xf -
git -C "$work/repo" add -A
git -C "$work/repo" -c user.name=test -c user.email=test@localhost commit -qm "The working tree"
git -C "$work/repo" tag v0.0.1
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$work/repo.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
export GIT_ALLOW_PROTOCOL=file GOPRIVATE=$module GONOPROXY=$module GOSUMDB=off GOPROXY=file://$(go env GOMODCACHE)/cache/download
export GOMODCACHE=$work/modules GOFLAGS=-modcacherw

echo "go install, with four ranks that all find the library missing"
(cd "$work" && GOBIN=$work/gobin go install "$module/cmd/skein@v0.0.1" 2>log) || fail "go install: $(cat "$work/log")"
try "$work/gobin/skein"
[ "$(grep -c 'building libskein.so' "$work/log")" = 1 ] || fail "not one build: $(cat "$work/log")"
try env PATH=/nowhere "$work/gobin/skein"

echo "a new module that imports the library"
mkdir "$work/app"
cd "$work/app"
cat >main.go <<GO
package main

import (
	"context"
	"fmt"
	"log"

	"$module"
)

func main() {
	err := skein.Run(context.Background(), func(c *skein.Comm) error {
		x := []int{1}
		err := skein.Allreduce(c, x, x, skein.Sum)
		if c.Rank() == 0 {
			fmt.Println(x[0])
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
GO
printf 'module app\n\ngo 1.26.0\n\nrequire %s v0.0.1\n' "$module" >go.mod
CGO_ENABLED=0 go build -mod=mod -o pure . 2>"$work/log" || fail "without cgo: $(cat "$work/log")"
[ "$(SKEIN_RANKS=3 ./pure)" = 3 ] || fail "goroutine ranks"
go build -o app .
! ldd app | grep -i mpi || fail "the program is linked with MPI"
! go version -m app | grep -E 'cobra|gonum' || fail "the program is linked with the command's dependencies"
[ "$(mpi 2 ./app)" = 2 ] || fail "MPI ranks"

echo "every way of installing from source works"
