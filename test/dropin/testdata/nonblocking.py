"""Non-blocking and persistent collectives through mpi4py. It needs 2 ranks and the bound abs:1e-3 on every call."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
N = 8192
PARTS = ([N, N], [0, N])


def wave(rank, part, turn):
    return np.round(np.sin(np.arange(N) * 0.003 + rank + 2 * part + 4 * turn) * 2**20) / 2**20


def both(part, turn):
    return np.concatenate([wave(0, part, turn), wave(1, part, turn)])


def total(part, turn):
    return wave(0, part, turn) + wave(1, part, turn)


me, x = comm.rank, np.empty(2 * N)
# Each call's arguments, given its result's array, and the result where it comes from the other rank.
CALLS = {
    "Allreduce": (lambda y: (MPI.IN_PLACE, y[:N]), lambda t: total(0, t)),
    "Reduce": (lambda y: (x[:N], y[:N], MPI.SUM, 1), lambda t: total(0, t) if me else None),
    "Reduce_scatter": (lambda y: (x, y[:N], [N, N]), lambda t: total(me, t)),
    "Reduce_scatter_block": (lambda y: (x, y[:N]), lambda t: total(me, t)),
    "Bcast": (lambda y: (y[:N], 1), lambda t: wave(1, 0, t)),
    "Allgather": (lambda y: (x[:N], y), lambda t: both(0, t)),
    "Allgatherv": (lambda y: (x[:N], [y, PARTS]), lambda t: both(0, t)),
    "Alltoall": (lambda y: (x, y), lambda t: both(me, t)),
    "Alltoallv": (lambda y: ([x, PARTS], [y, PARTS]), lambda t: both(me, t)),
    "Gather": (lambda y: (x[:N], y), lambda t: None if me else both(0, t)),
    "Gatherv": (lambda y: (x[:N], [y, PARTS]), lambda t: None if me else both(0, t)),
    "Scatter": (lambda y: (x, y[:N]), lambda t: wave(0, 1, t) if me else None),
    "Scatterv": (lambda y: ([x, PARTS], y[:N]), lambda t: wave(0, 1, t) if me else None),
}
results = {name: np.empty(2 * N) for name in CALLS}


def fill(turn):
    x[:] = np.concatenate([wave(me, 0, turn), wave(me, 1, turn)])
    for y in results.values():
        y[:] = x


def check(turn):
    for name, (_, result) in CALLS.items():
        if (want := result(turn)) is not None:
            error = np.abs(results[name][: len(want)] - want).max()
            assert 0 < error <= 1e-3, f"the error of {name} in turn {turn} is {error}"


def make(method):
    return [getattr(comm, method(name))(*arguments(results[name])) for name, (arguments, _) in CALLS.items()]


R = MPI.Request
for turn, attempt in enumerate([R.Waitall, R.Waitany, R.Waitsome, R.Testall, R.Testany, R.Testsome, lambda rs: [r.Test() for r in rs]]):
    fill(turn)
    requests = make(lambda name: "I" + name.lower())
    while any(requests):
        attempt(requests)
    check(turn)

# mpi4py has the persistent forms from its version 4.
if hasattr(comm, "Allreduce_init") and MPI.Get_version() >= (4, 0):
    requests = make(lambda name: name + "_init")
    for turn in range(3):
        fill(turn)
        MPI.Prequest.Startall(requests[::-1] if me else requests)
        R.Waitall(requests)
        check(turn)
    for request in requests:
        request.Free()
