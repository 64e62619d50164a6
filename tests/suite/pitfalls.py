# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Cases that are skipped on mlx5_ib for a fault of its own must fail there, by that fault."""

from functools import partial

from . import boots
from .outcome import Group

# Each step, and the signature of its failure.
CASES = {
    "consumer advertised_limits_hold": r"try_qp\(t, wish\) is -12, not -22",
    "consumer atomics": r"ib_post_send.* is -95, not 0",
    "consumer bad_sends": "BREACH of doorbell-bytes",
    "consumer integrity_completes_once": "wc.opcode is 0, not 10",
    "consumer masked_atomics": "BREACH of wqe-opcode",
    "consumer paged_receives": "wc.status is 4, not 0",
    "consumer posts_wait_for_their_state": r"ib_post_recv.* is 0, not -22",
    "consumer rate_applies_on_recovery": "measured is .*, not 1500",
    "consumer receive_scatters": "BREACH of data-length",
    "consumer ud_drains": "RIP: .*set_datagram_seg",
    "consumer xrc_is_refused": "BREACH of object-exists: .*CREATE_QP",
    "verbs bad_rates": r"qp_rate_limit_max \+ 1\) is 0, not 22",
    "verbs paged_huge_pages": r"paged_huge_pages link.c:\d+: memcmp",
    "verbs stubborn_key_is_destroyed": r"reach\(.* is 0, not 10",
}


def fails_on_stock(step, signature):
    """Each has a boot to itself, since some end in a breach or an oops."""
    options = {"kernel": "7.3", "environment": ["INSIST=1"], "timeout": 240, **boots.STOCK}
    return boots.boot([step], signature=signature, **options)


GROUPS = [
    Group(f"long/pitfall-{step.split()[1]}", partial(fails_on_stock, step, signature), 0.4)
    for step, signature in CASES.items()
]
