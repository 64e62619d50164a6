# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What was measured on both drivers, and the limits that it must keep."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from statistics import geometric_mean

# One driver's figures, by measure and work.
Values = dict[tuple[str, str], int]

MEAN = "Geometric mean"
HEADINGS = {
    "call": "Instructions for a call",
    "shape": "Instructions for one I/O",
    "variant": "Instructions for other I/Os",
    "fio": "Instructions for one I/O of fio",
    "registration": "Instructions for a registration",
    "doorbells": "Doorbells",
    "wqe_bytes": "WQE bytes",
    "dma_reads": "DMA reads",
    "barriers": "Barriers",
    "locked": "Locked instructions",
    "lines": "Data cache lines",
    "commands": "Firmware commands",
    "mkeys": "Keys",
    "context_pages": "Pages of card memory",
    "host_bytes": "Bytes of host memory",
    "paging": "On-demand paging",
}
# As a share of mlx5_ib's figure. Any other may not be above it.
TARGETS = {
    "post_send WRITE": 0.40,
    "post_send READ": 0.40,
    "post_send SEND": 0.40,
    "post_send, each further WRITE": 0.33,
    "post_send REG_MR": 0.45,
    "post_send LOCAL_INV": 0.45,
    "post_recv": 0.70,
    "poll_cq, one send": 0.47,
    "poll_cq, one receive": 0.45,
    "poll_cq, each of 16 sends": 0.47,
    "poll_cq, each of 16 receives": 0.45,
    "poll_cq, empty": 0.50,
    "post_send SEND, 32 bytes inline": 0.50,
    "poll_cq, a send and a receive": 0.45,
    "map_mr_sg, one page": 0.60,
    "map_mr_sg, 32 pages": 0.25,
    "map_mr_sg, 32 pages, SG_GAPS": 0.80,
    "NVMe host, 4 KiB read": 0.42,
    "NVMe host, 128 KiB read": 0.33,
    MEAN: 0.40,
}
# The netdev adds a few commands of its own to either side.
CONNECTS = {"nvme connect": 1.01, "nvme connect, again": 0.1}
# mlx5_ib fills a cache of keys as it loads, and this driver does not.
LOSSES = ("100 cold registrations", "800 registrations from 16 threads")


@dataclass(frozen=True)
class Row:
    measure: str
    work: str
    ours: int
    stock: int

    @property
    def ratio(self) -> float:
        return self.ours / self.stock if self.stock else float(self.ours > 0) * 99

    @property
    def limit(self) -> float:
        if self.measure == "paging":
            return 1 / 16 if self.work.startswith("faults") else 2
        if self.measure == "registration" or self.work in LOSSES:
            return inf
        if self.work in CONNECTS:
            return CONNECTS[self.work]
        return TARGETS.get(self.work, 1) if self.measure in ("call", "shape", "variant") else 1


def parse(text: str) -> Values:
    lines = (line.split("\t") for line in text.splitlines())
    return {(words[0], words[1]): int(words[2]) for words in lines if len(words) == 3}


def with_mean(values: Values) -> Values:
    shapes = [value for (measure, _), value in values.items() if measure == "shape"]
    return {**values, ("shape", MEAN): round(geometric_mean(shapes))} if shapes else values


def pair(ours: Values, stock: Values) -> list[Row]:
    ours, stock = with_mean(ours), with_mean(stock)
    return [
        Row(measure, work, value, stock[measure, work])
        for wanted in HEADINGS
        for (measure, work), value in ours.items()
        if measure == wanted and (measure, work) in stock
    ]


def table(rows: list[Row], unit: str = "Instructions") -> Iterator[str]:
    for measure, heading in HEADINGS.items():
        chosen = [row for row in rows if row.measure == measure]
        if chosen:
            title = heading.replace("Instructions", unit)
            yield f"\n{title:38} {'mlx5_rdma':>9} {'mlx5_ib':>9} {'Ratio':>6}"
        for row in chosen:
            yield f"  {row.work:36} {row.ours:9} {row.stock:9} {row.ratio:6.2f}"
