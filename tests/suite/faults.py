# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Deliberate faults in a copy of the driver. The guest's tests must notice each."""

from functools import partial

from . import altered, guests
from .outcome import Group, check

# The file, a line and its replacement, and what the failure must mention.
FAULTS = {
    "no-doorbell-record": (
        "datapath/post.c",
        "WRITE_ONCE(*qp->send.record, cpu_to_be32(qp->send.sq.head));",
        "",
        "record-first",
    ),
    "wrong-segment-count": ("wq/send.h", "\t\tunits++;\n", "", "FAILED"),
    "no-fence-after-reg-mr": (
        "wq/send.c",
        "sq->chain_flags |= MLXR_AFTER_UMR;",
        "sq->chain_flags |= 0;",
        "fence-after-umr",
    ),
    "no-receive-terminator": (
        "wq/receive.h",
        "mlxr_write_data(end, 0, 0, rq->terminator_key);",
        "(void)end;",
        "data-length",
    ),
    "record-kept-over-reset": (
        "datapath/post.c",
        "WRITE_ONCE(*qp->send.record, 0);",
        "(void)qp;",
        "record-stale",
    ),
    "atomic-right-not-masked": (
        "wq/umr.h",
        "setup->mask);",
        "setup->mask & ~(access & IB_ACCESS_REMOTE_ATOMIC ? 0 : MLX5_MKEY_MASK_A));",
        "consumer/atomics",
    ),
    "cq-not-purged": (
        "qp/modify.c",
        "mlxr_qp_purge_cqs(qp);",
        "qp->send_cq->last_qp = NULL;",
        "consumer/purge_spares_neighbours",
    ),
    "leaked-xrc-domain": (
        "device/device.c",
        "alloc_xrcd, free_xrcd }",
        "alloc_xrcd }",
        "object-leak",
    ),
}


def is_noticed(file, line, replacement, mention):
    tree = altered.tree(file, line, replacement)
    outcomes = guests.boot(["nvmeof 1", "consumer"], tree=tree, timeout=120)
    failures = "\n".join(f"{o.name} {o.detail}" for o in outcomes if o.verdict == "fail")
    yield check("is noticed", mention in failures, failures or "every test passed")


GROUPS = [Group(f"fault/{name}", partial(is_noticed, *fault)) for name, fault in FAULTS.items()]
