#!/usr/bin/env bash
# Prints the path of a C compiler from conda-forge, whose programs run on the glibc named.
#
#   toolchain.sh GLIBC
set -euo pipefail
platform=linux-$(uname -m | sed s/x86_//)
prefix=$(sh "$(dirname "$0")/../scripts/conda-forge.sh" toolchain "gcc_impl_$platform=14" "sysroot_$platform=$1")
# The specs file only makes every program search this directory for libraries
# at run time, so remove it.
rm -f "$prefix"/lib/gcc/*/*/specs
echo "$prefix/bin/$(uname -m)-conda-linux-gnu-gcc"
