# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Decodes the model's trace into fields that do not depend on where things lie in memory."""

import struct
from collections import defaultdict

SEND_INVAL, READ, UMR = 0x01, 0x10, 0x25
RDMA_OPCODES = {0x08, 0x09, READ}
UD = "sender-4"
INLINE = 1 << 31
CQE_REQUESTER, CQE_SEND_INVAL = 0, 4


class Names:
    """The QPs, keys and buffers that the consumer printed."""

    def __init__(self, output):
        rows = [line.split() for line in output.splitlines() if line]
        self.qps = {int(r[2]): r[1] for r in rows if r[0] == "qp"}
        self.keys = {int(r[2]) >> 8: r[1] for r in rows if r[0] == "key"}
        self.buffers = [(r[1], int(r[2]), int(r[3])) for r in rows if r[0] == "buffer"]
        self.digests = [r[2] for r in rows if r[0] == "digest"]

    def key(self, key):
        return self.keys.get(key >> 8, key)

    def address(self, address):
        within = (b for b in self.buffers if 0 <= address - b[1] < b[2])
        return next(((name, address - start) for name, start, _ in within), address)


def decode_data(names, body):
    if body and (header := int.from_bytes(body[:4], "big")) & INLINE:
        end = 4 + header - INLINE
        return {"data": body[4:end]} | ({"padding": body[end:]} if end > 4 else {})
    segments = struct.iter_unpack(">IIQ", body)
    return {"data": [(length, names.key(key), names.address(at)) for length, key, at in segments]}


def decode_umr(names, body):
    flags, octowords, mask = struct.unpack_from(">BxxxHxxQ", body)
    fields = {"umr": (flags, octowords, body[16:48]), "mask": mask, "status": body[48]}
    if not octowords:
        return fields | {"mkey": body[48:]}
    start, length = struct.unpack_from(">QQ", body, 64)
    fields |= {
        "mkey": (body[48:64], names.address(start), length, body[80:100], body[104:112]),
        "list size": body[100:104],
    }
    if not flags & 0x80:
        size, key, _ = struct.unpack(">IIQ", body[112:])
        return fields | {"list pointer": (size, names.key(key))}
    used = (start % 4096 + length + 4095) // 4096 * 8
    pages = [names.address(page) for (page,) in struct.iter_unpack(">Q", body[112:][:used])]
    return fields | {"pages": pages, "padding": body[112 + used :]}


def decode_wqe(names, qp, wqe):
    opcode, extra, body = wqe[3], int.from_bytes(wqe[12:16], "big"), wqe[16:]
    fields = {
        "opcode": opcode,
        "control": (wqe[0], wqe[8:11], wqe[11] & 0x1F),
        "fence": wqe[11] >> 5,
        "extra": names.key(extra) if opcode in (UMR, SEND_INVAL) else extra,
    }
    if opcode == UMR:
        # The consumer chooses every key's tag but this one's.
        if fields["extra"] == "target":
            body = body[:55] + bytes(1) + body[56:]
        return fields | decode_umr(names, body)
    if opcode in RDMA_OPCODES:
        address, key, reserved = struct.unpack_from(">QII", body)
        fields["remote"], body = (names.address(address), names.key(key), reserved), body[16:]
    if qp == UD:
        peer = names.qps[int.from_bytes(body[9:12], "big")]
        fields["address"], body = (body[:9], peer, body[12:48]), body[48:]
    return fields | decode_data(names, body)


def decode_cqe(names, cqe, ordinals):
    """A send's completion names its WQE by position, as WQEs may differ in size."""
    kind, counter = cqe[63] >> 4, int.from_bytes(cqe[60:62], "big")
    fields = {"kind": (kind, cqe[63] & 0x0E)}
    if kind == CQE_REQUESTER:
        length = cqe[44:48] if cqe[56] == READ else None
        return fields | {"of": ordinals[counter], "opcode": cqe[56], "length": length}
    extra = int.from_bytes(cqe[36:40], "big")
    extra = names.key(extra) if kind == CQE_SEND_INVAL else extra
    return fields | {"of": counter, "length": cqe[44:48], "extra": extra}


def decode(names, lines):
    """Return each named QP's WQEs, send completions and receive completions, in order."""
    streams, ordinals = defaultdict(list), defaultdict(dict)
    for what, number, text in map(str.split, lines):
        if what not in ("wqe", "cqe") or not (qp := names.qps.get(int(number))):
            continue
        raw = bytes.fromhex(text)
        if what == "wqe":
            ordinals[qp][int.from_bytes(raw[1:3], "big")] = len(streams[qp, "WQEs"])
            streams[qp, "WQEs"].append(decode_wqe(names, qp, raw))
        else:
            side = "send" if raw[63] >> 4 == CQE_REQUESTER else "receive"
            streams[qp, f"{side} completions"].append(decode_cqe(names, raw, ordinals[qp]))
    return streams
