"""Messages through mpi4py. It needs 2 ranks, and the bound abs:1e-3 on sends."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
peer = 1 - comm.rank
N = 8192


def wave(key):
    return np.round(np.sin(np.arange(N) * 0.003 + key) * 2**20) / 2**20


def check(got):
    error = np.abs(got - wave(peer)).max()
    assert 0 < error <= 1e-3, f"the error is {error}"
    got[:] = 0


mine, got, status = wave(comm.rank), np.zeros(N), MPI.Status()
comm.Sendrecv(mine, peer, recvbuf=got, status=status)
assert status.Get_count(MPI.DOUBLE) == N
check(got)

requests = [comm.Recv_init(got, peer), comm.Send_init(mine, peer)]
for _ in range(2):
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)
    check(got)

# Pickled objects travel as bytes, which are never rounded. Their receives probe for the length.
for send in comm.isend, comm.issend:
    for receive in comm.recv, lambda: comm.irecv(1 << 20).wait(), lambda: comm.probe() and comm.recv():
        request = send({"wave": mine}, peer)
        assert np.array_equal(receive()["wave"], wave(peer))
        request.wait()
assert np.array_equal(comm.sendrecv(mine, peer), wave(peer))
