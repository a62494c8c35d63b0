#!/bin/sh
# Builds the drop-in into a directory: sh preload/build.sh DIR [VERSION]
# It needs Go and a C compiler ($CC, with $CFLAGS and $LDFLAGS), but no MPI.
set -eu
[ $# = 1 ] || [ $# = 2 ] || { echo "usage: $0 DIR [VERSION]" >&2; exit 2; }
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"

# Files are renamed into place, so that a job that has the old ones mapped runs on.
work=$(mktemp -d "$out/.build.XXXXXX")
trap 'rm -rf "$work"' EXIT

# The sources compile side by side. -fexceptions lets a C++ error handler throw through the hooks.
# shellcheck disable=SC2016 # The inner shell expands these.
printf '%s\n' shim/*/*.c | xargs -n 1 -P "$(nproc)" sh -c '
  ${CC:-cc} -O2 -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -fPIC -fexceptions -fvisibility=hidden -ftls-model=initial-exec ${CFLAGS:-} \
    -c -o "$0/$(echo "$1" | tr / -).o" "$1"' "$work"
# shellcheck disable=SC2086 # These hold several words.
${CC:-cc} ${CFLAGS:-} -shared -o "$work/libskein.so" "$work"/*.o ${LDFLAGS:-} -ldl -lpthread
cp "$work/libskein.so" "$work/libadacomp.so"

# Go records no version for a module that is built in its own folder.
root=$(dirname "$PWD") version=
case ${root##*/} in
  *@v*) version=${root##*@} ;;
  *) [ ! -e "$root/.git" ] || version=$(git describe --tags --always 2>/dev/null) || true ;;
esac

# The program owns every signal, so Go must not preempt with SIGURG.
CGO_ENABLED=1 go build -buildmode=c-shared -buildvcs=false \
  -ldflags="-X=runtime.godebugDefault=asyncpreemptoff=1,updatemaxprocs=0 -X=github.com/skein-hpc/skein/internal/report.builtVersion=${2:-$version}" \
  -o "$work/libskein-core.so" ./core
GOOS='' GOARCH='' CGO_ENABLED=0 go run ./internal/nosignals "$work/libskein-core.so"

mv -f "$work/libskein-core.so" "$work/libadacomp.so" "$work/libskein.so" "$out"
