"""Calls through mpi4py. It needs 2 ranks and the bound abs:1e-3."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
N = 32768


def wave(key, dtype):
    """Values that single precision holds exactly, as it does their sums."""
    return (np.round(np.sin(np.arange(N) * 0.003 + key) * 2**20) / 2**20).astype(dtype)


def check(got, want):
    error = np.abs((got - want).real).max()
    assert 0 < error <= 1e-3, f"the error of {got.dtype} is {error}"


for dtype in np.float32, np.float64, np.complex64, np.complex128:
    x = wave(comm.rank, dtype)
    comm.Allreduce(MPI.IN_PLACE, x)
    check(x, wave(0, dtype) + wave(1, dtype))

    both = np.empty(2 * N, dtype)
    comm.Allgather(wave(comm.rank, dtype), both)
    check(both, np.concatenate([wave(0, dtype), wave(1, dtype)]))

# A transposition by subarrays, as FFT libraries make it.
halves = [MPI.DOUBLE.Create_subarray((N // 64, 128), (N // 64, 64), (0, 64 * peer)).Commit() for peer in range(2)]
mine = np.hstack([wave(2 * comm.rank + peer, float).reshape(-1, 64) for peer in range(2)])
both = np.zeros(2 * N)
comm.Alltoallw([mine, ([1, 1], [0, 0]), halves], [both, ([N, N], [0, 8 * N]), [MPI.DOUBLE] * 2])
check(both, np.concatenate([wave(comm.rank, float), wave(2 + comm.rank, float)]))

line, ghosts = comm.Create_cart([2]), np.zeros((2, N))
faces = np.stack([wave(2 * comm.rank + side, float) for side in range(2)])
line.Ineighbor_alltoall(faces, ghosts).Wait()
check(ghosts[1 - comm.rank], wave(2 - comm.rank, float))

# Pickled objects travel as bytes, which are never rounded.
assert np.array_equal(comm.bcast(wave(comm.rank, float), root=1), wave(1, float))
assert np.array_equal(comm.alltoall([wave(comm.rank, float)] * 2)[1], wave(1, float))
