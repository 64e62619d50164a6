# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A card's RDMA port, as sysfs and `rdma` show it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv6Address
from pathlib import Path
from typing import Any

from .. import host
from ..cards import Card


@dataclass(frozen=True)
class Gid:
    address: IPv6Address
    kind: str
    netdev: str

    @property
    def is_usable(self) -> bool:
        """Version 1 and link-local addresses cross no router, and few programs choose them."""
        return self.kind == "RoCE v2" and not self.address.is_link_local


@dataclass
class Port:
    card: Card
    device: Path

    @property
    def name(self) -> str:
        return self.device.name

    @property
    def path(self) -> Path:
        return self.device / "ports/1"

    @property
    def is_active(self) -> bool:
        return self.card.port("state") == "ACTIVE"

    @property
    def is_ethernet(self) -> bool:
        return self.card.port("link_layer") == "Ethernet"

    @property
    def netdevs(self) -> list[Path]:
        """That of each physical port. A switch's representors have no PCI function of their own."""
        every = (net for card in self.card.bonded or [self.card] for net in card.path.glob("net/*"))
        return [net for net in every if not host.read(net / "phys_port_name").startswith("pf")]

    @cached_property
    def gids(self) -> list[Gid | None]:
        """The whole table, with None for a free entry."""

        def entry(file: Path) -> Gid | None:
            address = IPv6Address(host.read(file) or "::")
            if address.is_unspecified:
                return None
            attributes = self.path / "gid_attrs"
            return Gid(
                address, *(host.read(attributes / n / file.name) for n in ("types", "ndevs"))
            )

        return [entry(file) for file in sorted(self.path.glob("gids/*"), key=lambda f: int(f.name))]

    def counters(self, names: Iterable[str]) -> dict[str, int]:
        files = (self.path / kind / name for name in names for kind in ("counters", "hw_counters"))
        texts = {file.name: host.read(file) for file in files if file.exists()}
        return {name: int(text) for name, text in texts.items() if text.isdecimal()}

    def resources(self, kind: str) -> list[dict[str, Any]]:
        """iproute2 prints a list, or in some versions a list of lists."""
        where = ("dev", self.name) if kind == "pd" else ("link", f"{self.name}/1")
        text = host.run("rdma", "-j", "-dd", "--", "resource", "show", kind, *where)
        items = json.loads(text or "[]", strict=False)
        return [row for item in items for row in (item if isinstance(item, list) else [item])]
