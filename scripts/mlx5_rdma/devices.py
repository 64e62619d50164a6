# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A card's RDMA device, in whichever namespace it is."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import namespaces
from .cards import CORE, Card
from .namespaces import Namespace


@dataclass(frozen=True)
class Device:
    card: Card
    name: str
    namespace: Namespace

    @property
    def path(self) -> Path:
        return self.card.path / "infiniband" / self.name

    def read(self, attribute: str) -> str:
        return self.namespace.read(self.path / attribute)

    def port(self, attribute: str) -> str:
        """Such as ACTIVE, of a file that holds "4: ACTIVE"."""
        return self.read(f"ports/1/{attribute}").rpartition(": ")[2]

    def rdma(self, *words: str) -> str:
        """No name may pass for an option."""
        return self.namespace.run("rdma", "-d", "--", *words)


def of(chosen: Iterable[Card], likely: Iterable[Namespace] = ()) -> dict[Card, Device]:
    """It looks beyond the host only with `rdma system set netns exclusive`, which needs root."""
    sought = {card for card in chosen if card.driver}
    found = {c: Device(c, c.device.name, namespaces.OWN) for c in sought if c.device}
    for namespace in namespaces.every(likely):
        if len(found) == len(sought):
            break
        with namespace.unless_ended():
            for path in namespace.find(CORE, "*/infiniband/*"):
                card = Card(path.parent.parent.name)
                if card in sought:
                    found.setdefault(card, Device(card, path.name, namespace))
    return found
