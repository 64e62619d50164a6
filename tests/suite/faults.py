# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Deliberate faults in a copy of the driver. The guest's tests must notice each."""

from functools import partial

from rig import machine

from . import altered, boots
from .outcome import Group, check

# The file, a line and its replacement, what the failure must mention, and perhaps the card.
# After a case's "|" stands the breach or oops that may end the boot before the case can fail.
FAULTS = {
    "no-doorbell-record": (
        "datapath/doorbell.h",
        "WRITE_ONCE(*record, cpu_to_be32(head));",
        "",
        "record-first",
    ),
    "wrong-segment-count": ("wq/send.h", "(op->shape == MLXR_SHAPE_RDMA) + sges", "sges", "FAILED"),
    "no-fence-after-reg-mr": (
        "wq/send.c",
        "sq->chain_flags = sq->fenced_flags;",
        "",
        "fence-after-umr",
    ),
    "doorbell-of-a-first-part": (
        "wq/send.c",
        "head += ((void *)sq->last - sq->bounce) / MLX5_SEND_WQE_BB;",
        "",
        "consumer/integrity_wraps_the_ring",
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
        "wq/registration.h",
        "setup->mask);",
        "setup->mask & ~(access & IB_ACCESS_REMOTE_ATOMIC ? 0 : MLX5_MKEY_MASK_A));",
        "consumer/atomics",
    ),
    "cq-not-purged": (
        "qp/modify.c",
        "mlxr_qp_purge_cqs(qp);",
        "(void)qp;",
        "consumer/purge_spares_neighbours|retire_receive",
    ),
    "rate-lost-on-recovery": (
        "qp/plan.c",
        "0, WRITE_RIGHT, QKEY, MLXR_PACE_AFTER_MOVE",
        "0, WRITE_RIGHT, QKEY",
        "consumer/rate_applies_on_recovery",
    ),
    "leaked-xrc-domain": (
        "fw/placeholders.c",
        "mlxr_object_destroy(dev, &own->xrcd);",
        "",
        "object-leak",
    ),
    "key-not-revoked": (
        "mem/umr.c",
        ".mask = MLX5_MKEY_MASK_FREE | MLX5_MKEY_MASK_PD,",
        ".mask = MLX5_MKEY_MASK_PD,",
        "user/regions_of_every_shape",
    ),
    "tag-not-changed": (
        "mem/pinned.c",
        "mr->base.mkey.key = ib_inc_rkey(mr->base.mkey.key);",
        "",
        "user/warm_keys_need_no_command",
    ),
    "list-offset-lost": ("mem/umr.c", "if (octowords) {", "if (false) {", "user/long_list"),
    "wide-responses": (
        "qp/user.c",
        "!has_wide_cqes(init->send_cq)",
        "true",
        "user/rdma_with_wide_cqes",
    ),
    "ports-swapped": (
        "ethernet/match.c",
        ": BYTE_OF(udp_dport)",
        ": BYTE_OF(udp_sport)",
        "user/rules_match_each_field",
    ),
    "uar-not-put": (
        "qp/create.c",
        "mlxr_uar_put(qp->uar);",
        "",
        "user/killed_under_traffic|BREACH of object-in-use: user context",
    ),
    "rate-kept-over-destroy": (
        "qp/create.c",
        "set_qp_leaving(qp, true);",
        "set_qp_leaving(qp, true);\n\tqp->state.applied.rate = 0;",
        "user/destroy_frees_the_entry",
    ),
    "pages-not-taken-back": (
        "odp/mirror.c",
        "leaf->entries[i] &= ~(u64)RIGHTS;",
        "",
        "user/paging_races",
    ),
    "right-not-gained": (
        "odp/mirror.c",
        "drop_from_leaf(mirror, index, from, from + count);",
        "(void)leaf;",
        "user/read_only_pages_become_writable",
    ),
    "srq-not-readable": (
        "verbs/srq.c",
        "srq->resource.view = view_srq;",
        "(void)view_srq;",
        "consumer/paged_shared_receives|saw fault-failed",
    ),
    "idle-slots-kept": (
        "odp/odp_mr.c",
        "mr->set.reaper = &mr->reaper;",
        "",
        "user/idle_slots_are_freed",
    ),
    "late-fault-failed": (
        "odp/resolve.c",
        "if (!owner)\n\t\treturn -EAGAIN;",
        "if (!owner)\n\t\treturn err;",
        "user/fault_outlives_its_slot",
        "roce-memory-faults",
    ),
    "dead-qp-answered": (
        "odp/faults.c",
        "if (fault->table) {",
        "if (false) {",
        "user/destroyed_qp_gets_no_answer",
    ),
    "group-served-in-part": (
        "odp/faults.c",
        "job->resolve(&job->fault);",
        "job->ends_group ? job->resolve(&job->fault) : 0;",
        "user/one_fault_serves_a_packet",
        "roce-memory-faults",
    ),
    "card-not-stopped": (
        "qp/create.c",
        "err && qp->state.state != IB_QPS_ERR",
        "false",
        "consumer/death_as_last_resort",
    ),
    "removal-outruns-flush": (
        "device/ibdev.c",
        "mlxr_flush_await(dev);",
        "",
        "consumer/death_before_removal",
    ),
    "kept-mr-not-revoked": (
        "mem/fastreg.c",
        "return mlxr_umr_apply(dev, &change);",
        "return 0;",
        "consumer/keys_die_with_their_connection",
    ),
    "signature-error-inherited": (
        "mem/mr_cache.c",
        "WRITE_ONCE(mr->region.protection->failed, false);",
        "(void)mr;",
        "consumer/unread_error_is_not_inherited",
    ),
    "seat-trusted": (
        "datapath/poll.c",
        "(READ_ONCE(cqe->sop_drop_qpn) & QPN_BITS) == cq->seats.qpns[seat]",
        "cqe && cq->seats.qpns[seat] != NO_QPN",
        "consumer/crowded_cq",
    ),
    "any-ring-size": ("user/abi.c", "count <= limit && ", "limit && ", "user/fields_are_checked"),
}


def is_noticed(file, line, replacement, mention, profile="roce"):
    """Run the case that the fault names, or else NVMe-oF and every consumer case."""
    suite, _, case = mention.partition("|")[0].partition("/")
    script = {"consumer": "consumer", "user": "verbs"}.get(suite)
    if case.startswith("death_"):
        script, case = "deaths 1", case.removeprefix("death_")
    steps = [f"{script} {case}"] if script else ["nvmeof 1", "consumer"]
    tree = altered.tree(file, line, replacement)
    return boots.boot(steps, signature=mention, tree=tree, profile=profile, timeout=240)


def selftest_notices():
    """The card accepts these WQEs, and only the data shows that they are wrong."""
    line = "mlxr_write_inline(seg, wr->sg_list, wr->num_sge, payload.inline_length);"
    tree = altered.tree("wq/send.c", line, line.replace(");", "), ((u8 *)seg)[4] ^= 1;"))
    result = machine.run(machine.Options(command=["mlx5-rdma", "selftest"], tree=tree))
    noticed = result.status == 1 and "fail inline data" in result.output()
    yield check("fails", noticed and not result.problems, result.output() + str(result.problems))
    result.discard()


def lines_exist():
    """A change of the driver must not wait for the long run to learn that it has moved a line."""
    for name, (file, line, *_) in FAULTS.items():
        reason = altered.objection(file, line)
        yield check(name, not reason, reason)


QUICK = [Group("suite/fault-lines", lines_exist)]
LONG = [
    *(Group(f"fault/{name}", partial(is_noticed, *fault), 0.7) for name, fault in FAULTS.items()),
    Group("fault/selftest", selftest_notices, 0.7),
]
