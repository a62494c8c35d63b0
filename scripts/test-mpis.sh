#!/usr/bin/env bash
# Runs the tests on MPIs newer than Debian's: Open MPI 5, MPICH 5, and MPICH 5
# through the standard ABI. micromamba installs them from conda-forge in
# $SKEIN_TEST_MPI_DIR (default build/mpis), unless they are there already.
#
#   scripts/test-mpis.sh [ARGUMENT OF go test]...
set -euo pipefail
cd "$(dirname "$0")/.."
dir=${SKEIN_TEST_MPI_DIR:-$PWD/build/mpis}

for mpi in openmpi mpich; do
  [ -x "$dir/${mpi}5/bin/mpirun" ] && continue
  command -v micromamba >/dev/null || { echo "$0: micromamba is needed to install $mpi 5" >&2; exit 1; }
  micromamba create -y -q -p "$dir/${mpi}5" -c conda-forge "$mpi=5" mpi4py numpy gfortran
done

export SKEIN_TEST_MPIS=${SKEIN_TEST_MPIS:-$dir/openmpi5:$dir/mpich5:$dir/mpich5@abi}
[ $# -gt 0 ] || set -- ./...

# Open MPI 5's launcher listens on every interface, so give it only a private one where that is allowed.
if unshare --net true 2>/dev/null; then
  go mod download
  exec unshare --net sh -c 'ip link set lo up && exec go test -count=1 "$@"' sh "$@"
fi
exec go test -count=1 "$@"
