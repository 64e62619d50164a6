# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Queues that make no progress, and their owners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..users import name_of
from .port import Port
from .problem import Problem, Severity, command, shortened

RETRIES = ("local_ack_timeout_err", "roce_adp_retrans", "rnr_nak_retry_err")
RELIABLE, STOPPED = ("RC", "XRC_INI"), ("ERR", "SQE")


@dataclass(frozen=True)
class Queue:
    number: int
    kind: str
    state: str
    psn: int | None
    # Only mlx5_rdma gives this, and only of a kernel QP.
    pending: int | None
    pid: int | None
    program: str
    peer_qpn: int | None
    peer: str | None = None

    @property
    def owner(self) -> str:
        return f"{self.program} ({f'process {self.pid}' if self.pid else 'kernel'})"

    def __str__(self) -> str:
        peer = f" to {self.peer}" if self.peer else ""
        pending = f", with {self.pending} sends pending" if self.pending else ""
        where = f"in {self.state} at PSN {self.psn}"
        return f"QP {self.number} of {self.owner}{peer} stays {where}{pending}"


def sample(port: Port) -> list[Queue]:
    return [
        Queue(
            row["lqpn"],
            row.get("type", ""),
            row.get("state", ""),
            row.get("sq-psn"),
            row.get("drv_sends_pending"),
            row.get("pid"),
            name_of(row),
            row.get("rqpn"),
        )
        for row in port.resources("qp")
        if "lqpn" in row
    ]


def with_connections(port: Port, queues: list[Queue]) -> list[Queue]:
    """The connection manager makes most QPs, and only the connection names its client."""
    rows = {row.get("lqpn"): row for row in port.resources("cm_id")} if queues else {}
    return [
        replace(queue, program=name_of(row), peer=row.get("dst-addr"))
        if (row := rows.get(queue.number))
        else queue
        for queue in queues
    ]


def by_owner(queues: list[Queue]) -> list[list[Queue]]:
    groups = defaultdict(list)
    for queue in queues:
        groups[queue.owner].append(queue)
    return list(groups.values())


def look_closer(port: Port, queues: list[Queue], is_silent: bool) -> str:
    peer = next((queue.peer for queue in queues if queue.peer), None)
    if peer and is_silent:
        return command("ping -c 3 {}", peer.rpartition(":")[0])
    numbers = ",".join(str(queue.number) for queue in queues[:8])
    return command("rdma -dd resource show qp link {} lqpn {}", f"{port.name}/1", numbers)


def check(port: Port, before: list[Queue], risen: dict[str, int]) -> Iterator[Problem]:
    after = sample(port)
    earlier = {replace(queue, pending=None): queue for queue in before}
    still = [queue for queue in after if replace(queue, pending=None) in earlier]
    # An idle QP is as still as a stuck one, and keeps its unsignalled sends pending. So it takes
    # retries, and on top of that pending sends or no other QP that they could belong to.
    retries = [f"{name} rose by {risen[name]}" for name in RETRIES if name in risen]
    sending = [q for q in still if retries and q.kind in RELIABLE and q.state == "RTS"]
    stuck = [q for q in sending if q.pending and earlier[replace(q, pending=None)].pending]
    unmoved = {queue.number for queue in still}
    has_mover = any(q.kind in RELIABLE and q.number not in unmoved for q in (*before, *after))
    suspects = [] if stuck or has_mover else [q for q in sending if q.pending is None]
    is_silent = "rnr_nak_retry_err" not in risen

    def stall(queues: list[Queue], *more: str) -> Problem:
        owners = " or ".join(shortened([group[0].owner for group in by_owner(queues)]))
        return Problem(
            Severity.ERROR,
            f"a queue of {owners} makes no progress",
            [*shortened(list(map(str, queues))), *retries, *more],
            "The peer does not answer: check that it is alive, and the way to it."
            if is_silent
            else "The peer posts no receives: look at its program.",
            look_closer(port, queues, is_silent),
        )

    yield from map(stall, by_owner(with_connections(port, stuck)))
    if suspects:
        yield stall(with_connections(port, suspects), "no QP of the port has moved")
    for queues in by_owner(with_connections(port, [q for q in still if q.state in STOPPED])):
        yield Problem(
            Severity.WARNING,
            f"a queue of {queues[0].owner} has stopped on an error",
            shortened(list(map(str, queues))),
            "Its owner has neither reset nor destroyed it. Find the error, and then reconnect or "
            "restart the owner.",
            command("journalctl _PID={} | mlx5-rdma explain", queues[0].pid)
            if queues[0].pid
            else "dmesg | mlx5-rdma explain",
        )
