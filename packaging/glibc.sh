#!/usr/bin/env bash
# Prints the oldest glibc that has every symbol which the installation in PREFIX asks for, and
# fails if that is newer than LIMIT.
#
#   glibc.sh PREFIX [LIMIT]
set -euo pipefail
files=("$1/bin/skein" "$1"/lib/libskein*.so "$1/lib/libadacomp.so")

# Packed relocations have a version of their own, which came with 2.36.
needed=$(readelf --version-info "${files[@]}" | sed 's/GLIBC_ABI_DT_RELR/GLIBC_2.36/' | grep -o 'GLIBC_[0-9][0-9.]*' | sort -V | tail -n 1)
needed=${needed#GLIBC_}
if [ $# = 2 ] && ! printf '%s\n' "$needed" "$2" | sort -VC; then
  echo "$1 needs glibc $needed, but must run on $2:" >&2
  readelf --wide --dyn-syms "${files[@]}" | grep -o "[^ ]*@GLIBC_$needed" | sort -u >&2
  exit 1
fi
echo "$needed"
