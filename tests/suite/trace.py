# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Decodes the model's trace into fields that do not depend on where things lie in memory."""

import struct
from collections import defaultdict

SEND_INVAL, LSO, READ, SET_PSV, UMR = 0x01, 0x0E, 0x10, 0x20, 0x25
# Each atomic, and the bytes of its operands.
ATOMICS = {0x11: 16, 0x12: 16, 0x14: 32, 0x15: 16}
RDMA_OPCODES = {0x08, 0x09, READ, *ATOMICS}
# The keys whose tags the consumer chooses.
TAGGED = {"spare", "gaps", "integrity", "lent"}
KEY_RANGES, STRIDES = 2, 0x400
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
        self.seeds = {}

    def key(self, key):
        """A signature's inner key is the driver's own, so the consumer cannot name it."""
        return self.keys.get(key >> 8, "unnamed")

    def seed(self, number):
        return number and self.seeds.setdefault(number, f"PSV {len(self.seeds)}")

    def address(self, address):
        within = (b for b in self.buffers if 0 <= address - b[1] < b[2])
        return next(((name, address - start) for name, start, _ in within), address)


def decode_data(names, body):
    if body and (header := int.from_bytes(body[:4], "big")) & INLINE:
        end = 4 + header - INLINE
        return {"data": body[4:end]} | ({"padding": body[end:]} if end > 4 else {})
    segments = struct.iter_unpack(">IIQ", body)
    return {"data": [(length, names.key(key), names.address(at)) for length, key, at in segments]}


def decode_signature(names, layout, bsf):
    reserved = b""
    if int.from_bytes(layout[4:8], "big") == STRIDES:
        reserved = layout[12:14]
        entries = [layout[:12] + layout[14:16], *decode_data(names, layout[16:48])["data"]]
    else:
        entries = decode_data(names, layout[:16])["data"]
    seeds = [names.seed(number) for number in struct.unpack_from(">II", bsf, 8)]
    return {
        "layout": entries,
        "bsf": (bsf[:2], bsf[3:8], seeds, bsf[16:]),
        "copied": bsf[2],
        "padding": reserved + layout[16 * len(entries) :],
    }


def decode_umr(names, body):
    flags, octowords, bsf, mask = struct.unpack_from(">BxxxHHQ", body)
    fields = {"umr": (flags, octowords, bsf, body[16:48]), "mask": mask, "status": body[48]}
    if not octowords:
        return fields | {"mkey": body[48:]}
    start, length = struct.unpack_from(">QQ", body, 64)
    fields |= {
        "rights": body[50],
        "mkey": (
            body[48:50],
            body[51:61],
            names.address(start),
            length,
            body[80:100],
            body[104:112],
        ),
        "pd": body[61:64],
        "list size": body[100:104],
    }
    entries = body[112:]
    if bsf:
        return fields | decode_signature(names, entries[:64], entries[64:])
    if not flags & 0x80:
        size, key, _ = struct.unpack(">IIQ", entries)
        return fields | {"list pointer": (size, names.key(key))}
    if body[50] & 3 == KEY_RANGES:
        ranges = decode_data(names, entries)["data"]
        count = next(n for n in range(5) if sum(size for size, _, _ in ranges[:n]) == length)
        return fields | {"ranges": ranges[:count], "padding": entries[16 * count :]}
    used = (start % 4096 + length + 4095) // 4096 * 8
    pages = [names.address(page) for (page,) in struct.iter_unpack(">Q", entries[:used])]
    return fields | {"pages": pages, "padding": entries[used:]}


def decode_ethernet(body):
    """Return its fields, and the rest of the WQE."""
    end = 30 + int.from_bytes(body[28:30], "big")
    rest = -(-max(end, 32) // 16) * 16
    return {"ethernet": body[:end], "padding": body[end:rest]}, body[rest:]


def decode_wqe(names, qp, wqe):
    opcode, extra, body = wqe[3], int.from_bytes(wqe[12:16], "big"), wqe[16:]
    fields = {
        "opcode": (opcode, wqe[0]),
        "control": (wqe[8:11], wqe[11] & 0x1F),
        "fence": wqe[11] >> 5,
        "extra": names.key(extra) if opcode in (UMR, SEND_INVAL) else extra,
    }
    if opcode == SET_PSV:
        return fields | {"seed": (names.seed(int.from_bytes(body[:4], "big")), body[4:])}
    if opcode == UMR:
        if fields["extra"] not in TAGGED:
            body = body[:55] + bytes(1) + body[56:]
        return fields | decode_umr(names, body)
    if opcode in RDMA_OPCODES:
        address, key, reserved = struct.unpack_from(">QII", body)
        fields["remote"], body = (names.address(address), names.key(key), reserved), body[16:]
    if opcode in ATOMICS:
        body = body[ATOMICS[opcode] :]
    if "UD" in qp:
        peer = names.qps[int.from_bytes(body[9:12], "big")]
        fields["address"], body = (body[:9], peer, body[12:48]), body[48:]
    if "LSO" in qp:
        ethernet, body = decode_ethernet(body)
        # Only an LSO has headers, and it has no inline data.
        fields |= ethernet
    return fields | decode_data(names, body)


def decode_cqe(names, cqe, ordinals):
    """A send's completion names its WQE by position, as WQEs may differ in size."""
    kind, counter = cqe[63] >> 4, int.from_bytes(cqe[60:62], "big")
    fields = {"kind": (kind, cqe[63] & 0x0E)}
    if kind == CQE_REQUESTER:
        length = cqe[44:48] if cqe[56] in (READ, *ATOMICS) else None
        return fields | {"of": ordinals[counter], "opcode": (cqe[56],), "length": length}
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
