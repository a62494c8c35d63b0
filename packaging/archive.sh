#!/usr/bin/env bash
# Writes the archive in build/dist, and leaves its tree beside it.
#
#   [TOOLCHAIN=conda-forge|host] archive.sh VERSION
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1
name=skein-$version-$(go env GOOS)-$(go env GOARCH)
tree=build/dist/$name

usual=host
if command -v micromamba >/dev/null && [ "$(go env GOARCH)" = "$(go env GOHOSTARCH)" ]; then
  usual=conda-forge
fi
case ${TOOLCHAIN:-$usual} in
  conda-forge)
    limit=2.28 out=build/portable
    CC=$(packaging/toolchain.sh $limit)
    export CC CGO_ENABLED=1 GOFLAGS="$(go env GOFLAGS) -trimpath"
    ;;
  host) limit= out=build ;;
  *) echo "TOOLCHAIN is conda-forge or host, and not $TOOLCHAIN" >&2; exit 2 ;;
esac

rm -rf build/dist
make --no-print-directory install OUT=$out DESTDIR= PREFIX="$tree" VERSION="$version"
glibc=$(packaging/glibc.sh "$tree" $limit)
gzip -9n "$tree"/share/man/man1/*
install -D -m 644 packaging/modulefile "$tree/share/modulefiles/skein/$version"
cp -R LICENSE README.md docs "$tree"
chmod -R u=rwX,go=rX "$tree"
tar -C build/dist --owner=0 --group=0 -czf "$tree.tar.gz" "$name"

echo "wrote $tree.tar.gz, which needs glibc ${limit:-$glibc} or later"
[ -n "$limit" ] || echo "For older clusters, install micromamba and use TOOLCHAIN=conda-forge."
