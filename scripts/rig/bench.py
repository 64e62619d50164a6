# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The benchmark: the same kernel consumer on both drivers, with instructions for a clock."""

from __future__ import annotations

import argparse
from dataclasses import dataclass

from . import build, kernels, machine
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


def table(rows: list[Row], heading: str = "Call") -> str:
    lines = [f"{heading:36} {'mlx5_rdma':>9} {'mlx5_ib':>9} {'Ratio':>6}"]
    lines += [f"{row.call:36} {row.ours:9} {row.stock:9} {row.ratio:6.2f}" for row in rows]
    return "\n".join(lines)


def measure_paging(kernel: str, driver: str) -> dict[str, int]:
    """Return the figures of tests/user/fault_ahead.c."""
    build.user_tests()
    command = ["env", "SEED=1", "/src/tests/guest/verbs", "first_pass", "random_access"]
    result = machine.run(machine.Options(command=command, kernel=kernel, driver=driver))
    if result.status != 0 or result.problems:
        raise RigError("\n".join(["the benchmark failed:", result.output(), *result.problems]))
    lines = [line.split() for line in result.output().splitlines() if line.startswith("FIGURE")]
    result.discard()
    return {name: int(value) for _, name, value in lines}


def paging_rows(kernel: str) -> tuple[Row, Row, int]:
    """Return the faults of a first pass, the pages that random access maps, and those it uses."""
    ours, stock = (measure_paging(kernel, driver) for driver in ("mlx5_rdma", "mlx5_ib"))
    return (
        Row("Faults, 256 MiB in 64 KiB sends", ours["faults"], stock["faults"]),
        Row(f"Pages mapped for {ours['touched']} random ones", ours["mapped"], stock["mapped"]),
        ours["touched"],
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--kernel", choices=kernels.STOCK, default="6.12")
    kernel = parser.parse_args().kernel
    try:
        rows = measure(kernel)
        faults, mapped, _ = paging_rows(kernel)
    except RigError as error:
        say(str(error))
        return 1
    print(f"Guest instructions per call on Debian's {kernels.get(kernel).version}.")
    print("Medians of 512 calls, locks included. This is not time on a card.\n")
    print(table(rows))
    print("\nOn-demand paging, counted in the guest.\n")
    print(table([faults, mapped], "Work"))
    return 0
