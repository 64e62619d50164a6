# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Who would lose something if a card changed its driver."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import ipoib
from .cards import Card
from .devices import Device
from .host import OURS, STOCK, read
from .namespaces import Namespace

# Their QPs are there on an idle card. IPoIB counts by its interfaces.
BYSTANDERS = {"ib_core", "ib_ipoib", OURS, STOCK}
NODE = re.compile(r"/(uverbs|umad|issm)\d")


def open_nodes() -> Iterator[tuple[str, str]]:
    """Each as its number, since a container has nodes of its own, and the process."""
    for process in Path("/proc").glob("[0-9]*"):
        # A process may end, or close a file, at any moment.
        with suppress(OSError):
            for fd in (process / "fd").iterdir():
                with suppress(OSError):
                    if NODE.search(os.readlink(fd)):
                        number = fd.stat().st_rdev
                        holder = f"{read(process / 'comm')} (process {process.name})"
                        yield f"{os.major(number)}:{os.minor(number)}", holder


def resources(kind: str, namespace: Namespace) -> list[dict[str, Any]]:
    """Return the kernel's own. iproute2 prints a list, or in some versions a list of lists."""
    listing = json.loads(namespace.run("rdma", "-j", "resource", "show", kind) or "[]")
    rows = (row for item in listing for row in (item if isinstance(item, list) else [item]))
    return [row for row in rows if "pid" not in row]


def name_of(row: dict[str, Any]) -> str:
    return str(row.get("comm", "")).strip("[]")


def kernel_modules(namespace: Namespace) -> Iterator[tuple[str, str]]:
    """Each as the device's name, and the user."""
    # The connection manager makes most QPs, and only the connection names its client.
    connections = resources("cm_id", namespace)
    owners = {
        (row.get("ifname"), row["lqpn"]): name_of(row) for row in connections if row.get("lqpn")
    }
    for qp in resources("qp", namespace):
        owner = owners.get((qp.get("ifname"), qp.get("lqpn")), name_of(qp))
        if owner not in BYSTANDERS:
            yield qp.get("ifname", ""), f"{owner} (kernel)"
    for row in connections:
        address = row.get("src-addr", "")
        # One that listens on every address comes back by itself.
        if row.get("state") == "LISTEN" and not address.startswith(("0.0.0.0:", "[::]:")):
            yield row.get("ifname", ""), f"{name_of(row)} (kernel, listening on {address})"


def of(found: Mapping[Card, Device]) -> dict[Card, list[str]]:
    """Only the cards that have users."""
    nodes, interfaces = list(open_nodes()) if found else [], ipoib.of(found.values())
    modules = {n: list(kernel_modules(n)) for n in {device.namespace for device in found.values()}}

    def users(device: Device) -> Iterator[str]:
        numbers = set(map(read, device.card.path.glob("infiniband_*/*/dev")))
        yield from (holder for number, holder in nodes if number in numbers)
        yield from (user for name, user in modules[device.namespace] if name == device.name)
        for interface in interfaces.get(device, ()):
            place = interface.namespace.path
            if interface.is_up:
                yield f"{interface.name} (IPoIB{place and f', in {place}'})"

    every = {card: sorted(set(users(device))) for card, device in found.items()}
    return {card: names for card, names in every.items() if names}
