# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What mlx5_ib offers and this driver does not is what the manual's table says, and no more."""

import csv
import re
from fnmatch import fnmatchcase
from functools import partial

from rig import build, kernels, root
from rig.cache import CHECKOUT

from . import altered, boots
from .explain import SILICON
from .outcome import Group, Outcome, capture, check

TABLE = CHECKOUT / "Documentation/differences.md"
REAL_CARD = "connectx-6-dx"
VARIANTS = 30
VARIANTS_IN_A_PART = 15


def listed():
    """Each pattern of the table, and where it applies."""
    rows = re.findall(r"^\| (`.*?`) \| (.*?) \| .* \|$", TABLE.read_text(), re.MULTILINE)
    return {
        pattern: set(where.replace("all", ", ".join(kernels.STOCK)).split(", "))
        for patterns, where in rows
        for pattern in re.findall(r"`(.*?)`", patterns)
    }


def facts(text):
    lines = (line.partition(" = ") for line in text.splitlines() if not line.startswith("RESULT"))
    return {name: value for name, _, value in lines}


def differences(stock, ours):
    return {
        name: f"{value or 'present'} on mlx5_ib, {ours.get(name, 'absent')} here"
        for name, value in stock.items()
        if ours.get(name) != value
    }


def judged(found, places):
    """Only the first of the places must show each of its entries."""
    table = listed()
    allowed = [pattern for pattern, where in table.items() if where & set(places)]
    new = [f"{n}: {how}" for n, how in found.items() if not any(fnmatchcase(n, p) for p in allowed)]
    yield check("every difference is listed", not new, "\n".join(new))
    due = [pattern for pattern, where in table.items() if places[0] in where]
    stale = [pattern for pattern in due if not any(fnmatchcase(name, pattern) for name in found)]
    yield check("every entry is a difference", not stale, "\n".join(stale))


def compare(cards, places, **options):
    found, compared = {}, []

    def keep(result):
        for ours in (result.logs / "facts").glob("*.mlx5_rdma"):
            stock = facts(ours.with_suffix(".mlx5_ib").read_text())
            for name, how in differences(stock, facts(ours.read_text())).items():
                found.setdefault(name, f"{how}, on card {ours.stem}")
            compared.append("operation create_qp" in stock)

    yield from boots.boot([" ".join(["compare", *map(str, cards)])], keep, **options)
    yield check("each card was compared", compared == [True] * len(cards), str(compared))
    yield from judged(found, places)


def on_kernel(kernel, **options):
    return compare(["roce", REAL_CARD], [kernel], kernel=kernel, **options)


def lost_operation():
    tree = altered.tree("device/ibdev.c", ".modify_cq = mlxr_modify_cq,", "")
    failures = [o.detail for o in on_kernel("7.3", tree=tree) if o.verdict == "fail"]
    yield check(
        "is noticed", len(failures) == 1 and "operation modify_cq" in failures[0], str(failures)
    )


def real_values():
    if not SILICON.is_dir():
        yield Outcome("skip", "real values", "the public reports are not beside the checkout")
        return
    command = ["/work/connectx", "--describe", REAL_CARD]
    lines = capture(root.command(command, {"/work": build.model().parent}))[1].splitlines()
    model = dict(map(str.split, lines))
    sources = "".join(path.read_text() for path in (CHECKOUT / "drivers").rglob("*.[ch]"))
    read = set(re.findall(r"MLX5_CAP_\w+\([\w>-]+,\s+(\w+)\)", sources))
    with (SILICON / "firmware-caps.tsv").open(newline="") as file:
        real = {
            row["field"].rpartition(".")[2]: row["value"]
            for row in csv.DictReader(file, delimiter="\t")
        }
    wrong = {name: real[name] for name in read & real.keys() if model.get(name, "0") != real[name]}
    yield check("the listing has the driver's capabilities", len(read & real.keys()) > 50)
    yield check(f"{REAL_CARD} has their real values", not wrong, f"they are {wrong}")


QUICK = [
    Group("compare/7.3", partial(on_kernel, "7.3")),
    Group("compare/real-values", real_values),
]
LONG = [
    *(Group(f"long/compare-{k}", partial(on_kernel, k), 0.6) for k in ("6.1", "6.12")),
    Group(
        "long/compare-ib", partial(compare, ["ib"], ["ib", "7.3"], kernel="7.3", profile="ib"), 0.6
    ),
    Group(
        "long/compare-vf",
        partial(compare, ["roce-vf"], ["vf", "7.3"], kernel="7.3", profile="roce-vf"),
        0.6,
    ),
    *(
        Group(
            f"long/compare-variants-{first}",
            partial(
                compare, range(first, first + VARIANTS_IN_A_PART), ["variants", "7.3"], kernel="7.3"
            ),
            3,
        )
        for first in range(1, VARIANTS, VARIANTS_IN_A_PART)
    ),
    Group("fault/lost-operation", lost_operation, 0.8),
]
