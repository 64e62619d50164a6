# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A port that has no address to connect from, or no room for another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .. import host
from .port import Port
from .problem import Problem, Severity, command, shortened

# One for each version of RoCE.
ENTRIES_OF_AN_ADDRESS = 2


def check_guid(port: Port) -> Iterator[Problem]:
    first = host.read(port.path / "gids/0")
    if first.endswith(":0000" * 4):
        yield Problem(
            Severity.ERROR,
            "the port has no usable GID",
            [f"GID 0 is {first}, which holds no GUID"],
            "Give this virtual function its GUIDs on the parent, and then bind it anew.",
            "ip link set PARENT vf NUMBER node_guid GUID port_guid GUID",
        )


def check(port: Port) -> Iterator[Problem]:
    if not port.is_ethernet:
        yield from check_guid(port)
        return
    used = [gid for gid in port.gids if gid]
    if port.is_active and not any(gid.is_usable for gid in used):
        # A netdev under a bond or a bridge has its addresses there.
        netdev = port.card.master or next(iter(port.netdevs), None)
        yield Problem(
            Severity.ERROR,
            "the port has no usable GID",
            [f"none of its {len(used)} GIDs is of RoCE v2 and more than link-local"],
            "GIDs come from the IP addresses of the netdev and its VLANs, so give one an address.",
            command("ip address add ADDRESS/PREFIX dev {}", netdev.name if netdev else "NETDEV"),
        )
    if used and len(port.gids) - len(used) < ENTRIES_OF_AN_ADDRESS:
        shares = Counter(gid.netdev for gid in used).most_common()
        holders = [f"{name or 'another namespace'} has {count}" for name, count in shares]
        largest = next((name for name, _ in shares if name), "NETDEV")
        yield Problem(
            Severity.WARNING,
            "the GID table is full",
            [f"{len(used)} of {len(port.gids)} entries are in use", *shortened(holders)],
            f"A new address gets no GID. Remove one that is not needed: each takes "
            f"{ENTRIES_OF_AN_ADDRESS} entries. Then add again any that came too late.",
            command("ip address delete ADDRESS/PREFIX dev {}", largest),
        )
