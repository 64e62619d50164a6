# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: rds.py ADDRESS [KEY WORD]

Two RDS sockets exchange a message and RDMA. With a key, they run atomics on two zeroed words
instead. Setting the second word ends their loan.
"""

import ctypes
import mmap
import os
import socket
import struct
import sys
import time

# From <linux/rds.h>.
SOL_RDS, SO_RDS_TRANSPORT, TRANS_IB = 276, 8, 0
RDMA_ARGS, RDMA_DEST, RDMA_MAP, RDMA_STATUS = 1, 2, 3, 4
FADD, CSWP, MASKED_FADD, MASKED_CSWP = 6, 7, 8, 9
READWRITE, FENCE, NOTIFY_ME = 0x1, 0x2, 0x20
PENDING = b"pending!"
SIZE = 256 * 1024


def bound(address):
    end = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
    end.setsockopt(SOL_RDS, SO_RDS_TRANSPORT, TRANS_IB)
    end.settimeout(60)
    end.bind((address, 0))
    return end


def memory(content):
    pages = mmap.mmap(-1, len(content))
    pages[:] = content
    return pages, ctypes.addressof(ctypes.c_char.from_buffer(pages))


def operate(sender, receiver, kind, arguments):
    """Send a message that carries an operation, and wait until both have arrived."""
    sender.sendmsg([b"!"], [(SOL_RDS, kind, arguments)], 0, receiver.getsockname())
    ((_, notice, body),) = sender.recvmsg(0, 64)[1]
    assert (notice, struct.unpack_from("Qi", body)) == (RDMA_STATUS, (77, 0)), (notice, body)
    assert receiver.recv(1) == b"!"


def transfers(one, other):
    message = os.urandom(65000)
    one.sendto(message, other.getsockname())
    assert other.recv(len(message) + 1) == message

    lent, lent_at = memory(os.urandom(SIZE))
    mapping = struct.pack("4Q", lent_at, SIZE, 0, 0)
    other.sendmsg([b"!"], [(SOL_RDS, RDMA_MAP, mapping)], 0, one.getsockname())
    ((_, kind, cookie),) = one.recvmsg(1, 64)[1]
    assert kind == RDMA_DEST

    for direction in (READWRITE, 0):
        local, local_at = memory(os.urandom(SIZE))
        expected = local[:] if direction else lent[:]
        _vector, vector_at = memory(struct.pack("2Q", local_at, SIZE))
        flags = direction | FENCE | NOTIFY_ME
        operate(one, other, RDMA_ARGS, cookie + struct.pack("6Q", 0, SIZE, vector_at, 1, flags, 77))
        assert local[:] == lent[:] == expected


def atomics(one, other, key, word):
    result, result_at = memory(bytes(8))
    # The kind, the word, the operands, and what the word held before.
    steps = [
        (FADD, word, [0xFFFF], 0),
        (MASKED_FADD, word, [0x0101, 0x8080], 0xFFFF),
        (CSWP, word, [1, 0x9999], 0),
        (CSWP, word, [0, 0x1234], 0),
        (MASKED_CSWP, word, [0xFF34, 0xABCD, 0x00FF, 0xF000], 0x1234),
        (FADD, word, [0], 0xA234),
        (FADD, word + 8, [1], 0),
    ]
    for kind, at, operands, before in steps:
        padded = [*operands, 0, 0, 0][:4]
        result[:] = PENDING
        arguments = struct.pack("9Q", key, result_at, at, *padded, 0, 0)
        one.sendmsg([b"!"], [(SOL_RDS, kind, arguments)], 0, other.getsockname())
        assert other.recv(1) == b"!"
        # RDS drops an atomic's notice when the acknowledgment overtakes the completion.
        deadline = time.monotonic() + 60
        while result[:] == PENDING and time.monotonic() < deadline:
            time.sleep(0.01)
        assert struct.unpack("Q", result[:]) == (before,), (kind, result[:].hex())


if __name__ == "__main__":
    ends = bound(sys.argv[1]), bound(sys.argv[1])
    if loan := [int(word) for word in sys.argv[2:]]:
        atomics(*ends, *loan)
    else:
        transfers(*ends)
