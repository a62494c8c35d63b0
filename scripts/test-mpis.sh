#!/usr/bin/env bash
# Runs the tests on MPIs that Debian lacks: Open MPI 5, MPICH 5, MVAPICH 4 and Intel MPI, and
# on MPICH 5 and Intel MPI through the standard ABI. micromamba installs them from
# conda-forge in $SKEIN_TEST_MPI_DIR (default build/mpis), unless they are there already.
#
#   scripts/test-mpis.sh [ARGUMENT OF go test]...
set -euo pipefail
cd "$(dirname "$0")/.."
dir=${SKEIN_TEST_MPI_DIR:-$PWD/build/mpis}

fetch() {
  local prefix=$dir/$1
  shift
  [ -x "$prefix/bin/mpirun" ] && return
  command -v micromamba >/dev/null || { echo "$0: micromamba is needed to install $1" >&2; exit 1; }
  micromamba create -y -q -p "$prefix" -c conda-forge "$@"
}
fetch openmpi5 openmpi=5 gfortran mpi4py numpy
fetch mpich5 mpich=5 gfortran mpi4py numpy
fetch mvapich mvapich=4 gfortran
fetch impi impi_rt=2021.17 mpi4py numpy

# Intel's run-time package has no headers, so C programs are built with MPICH's, whose ABIs it shares.
intel_compiler() {
  printf '#!/bin/sh\nexec gcc -DI_MPI_VERSION -I"%s" %s "$@" -L"%s" -l%s\n' "$dir/impi/include/mpich" "$3" "$dir/impi/lib" "$2" >"$dir/impi/bin/$1"
  chmod +x "$dir/impi/bin/$1"
}
if [ ! -x "$dir/impi/bin/mpicc_abi" ]; then
  mkdir -p "$dir/impi/include/mpich"
  cp "$dir"/mpich5/include/mpi*.h "$dir/impi/include/mpich"
  # Intel implements a draft of the standard ABI, in which these two constants
  # have each other's values.
  sed -i '/define MPI_ERRORS_RETURN/s/143/142/; /define MPI_ERRORS_ABORT/s/142/143/' "$dir/impi/include/mpich/mpi_abi.h"
  intel_compiler mpicc mpi ""
  intel_compiler mpicc_abi mpi_abi -DMPI_ABI
fi

export SKEIN_TEST_MPIS=${SKEIN_TEST_MPIS:-$dir/openmpi5:$dir/mpich5:$dir/mpich5@abi:$dir/mvapich:$dir/impi:$dir/impi@abi}
[ $# -gt 0 ] || set -- -timeout 1h ./...

# Open MPI 5's launcher listens on every interface, so give it only a private one where that is allowed.
if unshare --net true 2>/dev/null; then
  go mod download
  exec unshare --net sh -c 'ip link set lo up && exec go test -tags slow -count=1 "$@"' sh "$@"
fi
exec go test -tags slow -count=1 "$@"
