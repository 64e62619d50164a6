# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark: the same kernel consumer on both drivers, with instructions for a clock."""

from __future__ import annotations

import argparse
from dataclasses import dataclass

from . import kernels, machine
from .cache import CHECKOUT, RigError, say


@dataclass(frozen=True)
class Row:
    call: str
    ours: int
    stock: int

    @property
    def ratio(self) -> float:
        return self.ours / self.stock


def measure(kernel: str) -> list[Row]:
    options = machine.Options(
        command=["/src/tests/guest/bench"],
        kernel=kernel,
        icount=True,
        modules=[CHECKOUT / "tests/consumer"],
    )
    result = machine.run(options)
    if result.status != 0 or result.problems:
        raise RigError("\n".join(["the benchmark failed:", result.output(), *result.problems]))
    lines = [line.split("\t") for line in result.output().splitlines() if "\t" in line]
    result.discard()
    costs = {(driver, call): int(cost) for driver, call, cost in lines}
    calls = dict.fromkeys(call for _, call in costs)
    return [Row(call, costs["mlx5_rdma", call], costs["mlx5_ib", call]) for call in calls]


def table(rows: list[Row]) -> str:
    lines = [f"{'Call':36} {'mlx5_rdma':>9} {'mlx5_ib':>9} {'Ratio':>6}"]
    lines += [f"{row.call:36} {row.ours:9} {row.stock:9} {row.ratio:6.2f}" for row in rows]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--kernel", choices=kernels.STOCK, default="6.12")
    kernel = parser.parse_args().kernel
    try:
        rows = measure(kernel)
    except RigError as error:
        say(str(error))
        return 1
    print(f"Guest instructions per call on Debian's {kernels.get(kernel).version}.")
    print("Medians of 512 calls, locks included. This is not time on a card.\n")
    print(table(rows))
    return 0
