#!/usr/bin/env bash
# Writes a folder that runs every GPU test and benchmark on a host with a GPU and NCCL, and
# with no Go, MPI or network. It carries this machine's Open MPI, as Debian lays that out.
#
#   scripts/gpu-kit.sh FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
kit=$1 most_mib=60
libs=/usr/lib/$(gcc -dumpmachine)
[ -e "$libs/libmpi.so.40" ] || { echo "$0: needs Debian's package openmpi-bin" >&2; exit 1; }
[ ! -e "$kit" ] || [ -e "$kit/gpu.test" ] || { echo "$0: $kit exists, and is not a kit" >&2; exit 1; }
rm -rf "$kit"
mkdir -p "$kit"/mpi/{bin,lib,openmpi,pmix}

for package in internal/cuda gpu tree; do go test -c -ldflags='-s -w' -o "$kit/${package##*/}.test" "./$package"; done
go build -ldflags='-s -w' -o "$kit/tree.bench" ./bench/tree
install scripts/gpu-kit-run.sh "$kit/run"

# needs lists the libraries that programs load, except the C library, which
# must be the GPU host's own.
needs() { ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|util|resolv)\.so/ { print $3 }' | sort -u; }
cp -L /usr/bin/mpirun.openmpi "$kit/mpi/bin/mpirun"
cp -L /usr/bin/ompi_info "$kit/mpi/bin"
cp -L "$libs"/{libmpi.so.40,libpmix.so.2,libmca_common_sm.so.40,libmca_common_dstore.so.1} "$kit/mpi/lib" 2>/dev/null || true
cp -L $(needs /usr/bin/{mpirun.openmpi,ompi_info} "$libs"/{libmpi.so.40,libpmix.so.2}) "$kit/mpi/lib"

# Copies the plug-ins that need only those libraries. The others are for
# networks and schedulers.
plugins() { # FROM INTO
  for plugin in "$1"/*.so; do
    for library in $(needs "$plugin"); do [ -e "$kit/mpi/lib/${library##*/}" ] || continue 2; done
    cp "$plugin" "$2"
  done
}
plugins "$libs/openmpi/lib/openmpi3" "$kit/mpi/openmpi"
plugins "$libs/pmix2/lib/pmix" "$kit/mpi/pmix"
cp /usr/share/doc/libopenmpi3/copyright "$kit/mpi"

size=$(du -sm "$kit" | cut -f 1)
[ "$size" -lt $most_mib ] || { echo "$0: the kit takes $size MiB, and may take $most_mib" >&2; exit 1; }
echo "wrote $kit, of $size MiB: copy it to a host with a GPU, and start $kit/run"
