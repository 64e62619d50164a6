# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Error and congestion counters that rise."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .port import Port
from .problem import Problem, Severity, command


@dataclass(frozen=True)
class Symptom:
    severity: Severity
    summary: str
    counters: tuple[str, ...]
    advice: str
    # By link layer. {0} is the device, and {1} its netdev.
    on_ethernet: str
    on_infiniband: str


QPS, ERRORS = "rdma resource show qp link {0}/1", "ibqueryerrors -C {0}"
LOG = "dmesg | mlx5-rdma explain"
# Flushes are left out, since every disconnection has some.
SYMPTOMS = (
    Symptom(
        Severity.ERROR,
        "requests are failing",
        (
            *("req_transport_retries_exceeded", "req_rnr_retries_exceeded"),
            *("req_remote_access_errors", "req_remote_invalid_request"),
            *("resp_remote_access_errors", "resp_local_length_error"),
        ),
        "Each failure ends a connection. Give explain the programs' logs too, and the peer's.",
        LOG,
        LOG,
    ),
    Symptom(
        Severity.WARNING,
        "the link is damaging packets, or flapping",
        (
            *("symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors"),
            *("local_link_integrity_errors", "rx_icrc_encapsulated"),
        ),
        "Clean or replace the cable and its modules.",
        "ethtool -m {1}",
        ERRORS,
    ),
    Symptom(
        Severity.WARNING,
        "packets are being lost",
        (
            *("local_ack_timeout_err", "roce_adp_retrans", "packet_seq_err", "out_of_sequence"),
            *("implied_nak_seq_err", "duplicate_request", "port_xmit_discards"),
        ),
        "Check that the peer is alive, and that the MTU and flow control agree on every hop.",
        "ethtool -S {1} | grep -E 'discard|pause'",
        ERRORS,
    ),
    Symptom(
        Severity.WARNING,
        "receivers are not ready",
        ("out_of_buffer", "rnr_nak_retry_err"),
        "A program posts too few receives, or too late: here for out_of_buffer, and at the peer "
        "for rnr_nak_retry_err. Deepen its receive queue.",
        QPS,
        QPS,
    ),
    Symptom(
        Severity.WARNING,
        "the network is congested",
        ("np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored"),
        "Switches mark packets, and senders slow down: toward this host for np_, and away from it "
        "for rp_. Spread the load, or raise the switches' ECN thresholds.",
        "ethtool -S {1} | grep -E 'prio.*(bytes|pause)'",
        ERRORS,
    ),
)
NAMES = [name for symptom in SYMPTOMS for name in symptom.counters]


def rises(before: dict[str, int], after: dict[str, int]) -> dict[str, int]:
    return {name: after[name] - old for name, old in before.items() if after.get(name, 0) > old}


def check(port: Port, risen: dict[str, int], seconds: int) -> Iterator[Problem]:
    for symptom in SYMPTOMS:
        names = [name for name in symptom.counters if name in risen]
        if names:
            netdev = next((netdev.name for netdev in port.netdevs), "NETDEV")
            template = symptom.on_ethernet if port.is_ethernet else symptom.on_infiniband
            yield Problem(
                symptom.severity,
                symptom.summary,
                [f"{name} rose by {risen[name]} in {seconds} s" for name in names],
                symptom.advice,
                command(template, port.name, netdev),
            )
