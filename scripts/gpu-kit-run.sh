#!/bin/sh
# Runs Skein's GPU tests and benchmarks. All ranks share this host, and may share one GPU.
# SKEIN_CUDA_LIB and SKEIN_NCCL_LIB name the libraries if the loader does not find them.
set -eu
kit=$(cd "$(dirname "$0")" && pwd)
mpi=$kit/mpi log=$(mktemp)
trap 'rm -f "$log"' EXIT
export SKEIN_TEST_MPIS="$mpi" LD_LIBRARY_PATH="$mpi/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export OMPI_MCA_mca_base_component_path="$mpi/openmpi" PMIX_MCA_mca_base_component_path="$mpi/pmix" OMPI_MCA_plm=isolated

failed=
for package in cuda gpu tree; do
  "$kit/$package.test" -test.v -test.timeout 8m -test.run GPU -test.skip KernelsAssemble >"$log" 2>&1 || failed="$failed $package"
  cat "$log"
  ! grep -q '^--- SKIP' "$log" || { echo "$0: a test was skipped, for the reason above" >&2; exit 1; }
done

# NCCL allows one rank for each GPU of a host, so each rank poses as a host of
# its own.
for ranks in 2 4; do
  echo "== the tree's broadcast on $ranks ranks"
  NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 timeout 300 "$mpi/bin/mpirun" --allow-run-as-root --oversubscribe --bind-to none \
    --mca btl self,vader --mca oob_tcp_if_include lo -n $ranks \
    sh -c 'NCCL_HOSTID=$$ exec "$0" -gpu -side "${SIDE:-64}"' "$kit/tree.bench" || failed="$failed benchmark"
done
[ -z "$failed" ] || { echo "failed:$failed" >&2; exit 1; }
echo "all passed"
