#!/bin/sh
# Prints the prefix of an environment in build/tools, which micromamba fills from conda-forge if it is not there.
#
#   conda-forge.sh NAME PACKAGE...
set -eu
prefix=$(cd "$(dirname "$0")/.." && pwd)/build/tools/$1
shift
if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
  command -v micromamba >/dev/null || { echo "$0: micromamba is needed to install $*" >&2; exit 1; }
  echo "Installing from conda-forge, in $prefix: $*" >&2
  rm -rf "$prefix"
  log=$(micromamba create -y -p "$prefix" --override-channels -c conda-forge "$@" 2>&1) || { echo "$log" >&2; exit 1; }
  echo "$*" >"$prefix/.packages"
fi
echo "$prefix"
