#!/usr/bin/env bash
# Packs the tree that archive.sh left as a .deb and an .rpm, in build/dist.
set -euo pipefail
cd "$(dirname "$0")/.."
export VERSION=${1#v} ARCH=$(go env GOARCH)
[[ $VERSION =~ ^[0-9][0-9A-Za-z.+~]*$ ]] || { echo "a package's version is like 1.2.0, with no hyphen, and not $1" >&2; exit 1; }
tree=build/dist/skein-$1-linux-$ARCH
GLIBC=$(packaging/glibc.sh "$tree")
nfpm=$(GOOS='' GOARCH='' go tool -n -modfile=scripts/tools.mod nfpm)
export GLIBC

config=$PWD/packaging/nfpm.yaml
cd "$tree"
for format in deb rpm; do
  "$nfpm" package --config "$config" --packager $format --target ..
done
