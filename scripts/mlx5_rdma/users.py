# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Who would lose something if a card changed its driver."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .cards import Card
from .host import OURS, STOCK, read, run

IFF_UP = 0x1
# Their QPs are there on an idle card. IPoIB counts by its interfaces.
BYSTANDERS = {"ib_core", "ib_ipoib", OURS, STOCK}


def processes(card: Card) -> Iterator[str]:
    nodes = {f"/dev/infiniband/{path.name}" for path in card.path.glob("infiniband_*/*")}
    for process in Path("/proc").glob("[0-9]*"):
        # A process may end, or close a file, at any moment.
        with suppress(OSError):
            if any(os.path.realpath(fd) in nodes for fd in (process / "fd").iterdir()):
                yield f"{read(process / 'comm')} (process {process.name})"


def resources(kind: str, device: str) -> list[dict[str, Any]]:
    """Return the kernel's own. iproute2 prints a list, or in some versions a list of lists."""
    listing = json.loads(run("rdma", "-j", "resource", "show", kind) or "[]")
    rows = (row for item in listing for row in (item if isinstance(item, list) else [item]))
    return [row for row in rows if row.get("ifname") == device and "pid" not in row]


def name_of(row: dict[str, Any]) -> str:
    return str(row.get("comm", "")).strip("[]")


def kernel_modules(device: str) -> Iterator[str]:
    # The connection manager makes most QPs, and only the connection names its client.
    connections = resources("cm_id", device)
    owners = {row.get("lqpn"): name_of(row) for row in connections if row.get("lqpn")}
    for qp in resources("qp", device):
        owner = owners.get(qp.get("lqpn"), name_of(qp))
        if owner not in BYSTANDERS:
            yield f"{owner} (kernel)"
    for listener in connections:
        address = listener.get("src-addr", "")
        # One that listens on every address comes back by itself.
        if listener.get("state") == "LISTEN" and not address.startswith(("0.0.0.0:", "[::]:")):
            yield f"{name_of(listener)} (kernel, listening on {address})"


def interfaces(card: Card) -> Iterator[str]:
    """An Ethernet interface is mlx5_core's and stays, but an IPoIB one goes with the driver."""
    for interface in card.path.glob("net/*"):
        if (interface / "pkey").exists() and int(read(interface / "flags") or "0", 16) & IFF_UP:
            yield f"{interface.name} (IPoIB)"


def of(card: Card) -> list[str]:
    device = card.device
    if not device:
        return []
    return sorted({*processes(card), *kernel_modules(device.name), *interfaces(card)})
