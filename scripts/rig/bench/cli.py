# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Measure what verbs cost on mlx5_rdma and on mlx5_ib."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from .. import build, kernels
from ..cache import RigError, say
from . import figures, guest, host, manual


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--kernel", choices=kernels.STOCK, default="6.12", help="default: %(default)s")
    add("--json", metavar="FILE", type=Path, help="default: build/bench-KERNEL.json")
    add("--quick", action="store_true", help="only posting and polling")
    add("--update-docs", action="store_true", help="measure everything, and rewrite the manual")
    add("--host", metavar="DEVICE", nargs="?", const="", help="count cycles on this host's card")
    add("--module", metavar="FILE", type=Path, help="with --host: consumer.ko, built or signed")
    return parser.parse_args()


def in_guest(kernel: str, quick: bool, path: Path) -> None:
    if not path.parent.is_dir() and path.parent != build.BUILD:
        raise RigError(f"--json {path}: there is no folder {path.parent}")
    run = guest.measure(kernel, guest.DATA_PATH if quick else guest.EVERYTHING)
    version = kernels.get(kernel).version
    print(f"Counted in an emulated guest on Debian's {version}. This is not time on a card.")
    print("\n".join(figures.table(run.rows)))
    rows = [{**asdict(row), "ratio": round(row.ratio, 4)} for row in run.rows]
    report = {"kernel": version, "rows": rows, "profiles": run.profiles}
    path.write_text(json.dumps(report, indent=2) + "\n")
    print(f"\nThe figures, and each call's profile, are in {path}.")


def update_docs() -> None:
    runs = {kernel: guest.measure(kernel, guest.EVERYTHING).rows for kernel in manual.KERNELS}
    runs = {"6.1": guest.measure("6.1", ["objects"]).rows, **runs}
    manual.update(runs, guest.growth(manual.KERNELS[0]))


def main() -> int:
    arguments = parse()
    try:
        if arguments.host is not None:
            print("\n".join(host.report(arguments.host, arguments.module)))
        elif arguments.update_docs:
            update_docs()
        else:
            path = arguments.json or build.BUILD / f"bench-{arguments.kernel}.json"
            in_guest(arguments.kernel, arguments.quick, path)
    except RigError as error:
        say(str(error))
        return 1
    return 0
