# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One rank of an MPI job: messages, one-sided operations, and a check of every result."""

import random
from array import array

from mpi4py import MPI

BLOCK = 100_000
WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.rank, WORLD.size
NEXT, PREVIOUS = (RANK + 1) % RANKS, (RANK - 1) % RANKS


def block_of(rank):
    return random.Random(rank).randbytes(BLOCK)


def exchange():
    received = bytearray(BLOCK)
    WORLD.Sendrecv(block_of(RANK), NEXT, recvbuf=received, source=PREVIOUS)
    assert received == block_of(PREVIOUS)


def put_and_get():
    window = MPI.Win.Allocate(BLOCK, comm=WORLD)
    window.Fence()
    # The card reads it until the fence.
    sent = block_of(RANK)
    window.Put(sent, NEXT)
    window.Fence()
    assert bytes(window.tomemory()) == block_of(PREVIOUS)
    fetched = bytearray(BLOCK)
    window.Get(fetched, PREVIOUS)
    window.Fence()
    assert fetched == block_of((PREVIOUS - 1) % RANKS)
    window.Free()


def draw_tickets():
    counter, ticket = array("q", [0]), array("q", [0])
    window = MPI.Win.Create(counter, comm=WORLD)
    drawn = []
    window.Lock_all()
    for _ in range(5):
        window.Fetch_and_op(array("q", [1]), ticket, 0)
        window.Flush(0)
        drawn.append(ticket[0])
    window.Unlock_all()
    assert sorted(WORLD.allreduce(drawn)) == list(range(5 * RANKS))
    window.Free()


for part in (exchange, put_and_get, draw_tickets):
    if RANK == 0:
        print(part.__name__)
    part()
print(f"rank {RANK} is right")
