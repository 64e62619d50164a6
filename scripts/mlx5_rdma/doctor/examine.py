# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running the checks, and putting the worst first."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from .. import cards
from ..cards import Card
from ..host import Failure
from . import counters, gids, link, log, memlock, pcie, priority, queues
from .port import Port
from .problem import Problem

# Among findings of one severity, causes come before their effects.
CHECKS = ("port", "gids", "queues", "priority", "pcie", "counters", "memlock", "log")


@dataclass(frozen=True)
class Options:
    seconds: int
    since: int
    tos: int | None = None
    skipped: Collection[str] = ()


@dataclass(frozen=True)
class Place:
    check: str
    pci: str | None
    device: str | None


@dataclass
class Examination:
    options: Options
    findings: list[tuple[Place, Problem]] = field(default_factory=list)
    unchecked: list[tuple[Place, str]] = field(default_factory=list)

    def wants(self, check: str) -> bool:
        return check not in self.options.skipped

    @contextmanager
    def looking(self, check: str, card: Card | None) -> Iterator[Place]:
        """One check that cannot look does not stop the others."""
        device = card.device if card else None
        place = Place(check, card.address if card else None, device.name if device else None)
        try:
            yield place
        except Failure as failure:
            self.unchecked.append((place, str(failure)))

    def run(self, check: str, card: Card | None, find: Callable[[], Iterable[Problem]]) -> None:
        if self.wants(check):
            with self.looking(check, card) as place:
                self.findings.extend((place, problem) for problem in find())

    def glance(self, port: Port) -> None:
        self.run("port", port.card, partial(link.check, port))
        self.run("gids", port.card, partial(gids.check, port))
        self.run("priority", port.card, partial(priority.check, port, self.options.tos))
        self.run("pcie", port.card, partial(pcie.check, port))
        self.run("memlock", port.card, partial(memlock.check, port))

    def watch(self, ports: Sequence[Port]) -> None:
        """The counters' time lies within the queues', so a QP that retried was seen all along."""
        earlier = {}
        for port in ports if self.wants("queues") else ():
            with self.looking("queues", port.card):
                earlier[port.card] = queues.sample(port)
        counts = [port.counters(counters.NAMES) for port in ports]
        time.sleep(self.options.seconds)
        for port, before in zip(ports, counts):
            risen = counters.rises(before, port.counters(counters.NAMES))
            self.run(
                "counters", port.card, partial(counters.check, port, risen, self.options.seconds)
            )
            if port.card in earlier:
                self.run(
                    "queues", port.card, partial(queues.check, port, earlier[port.card], risen)
                )


def names_of_others(chosen: Sequence[Card]) -> set[str]:
    others = [card for card in cards.present() if card.serving not in chosen]
    devices = (card.device for card in others)
    return {card.address for card in others} | {device.name for device in devices if device}


def examine(words: Sequence[str], options: Options) -> Examination:
    result, chosen = Examination(options), cards.choose_devices(words)
    if not chosen:
        result.run("port", None, lambda: [link.NO_CARD])
        return result
    # RDMA is off on purpose on some cards, which count only if they are named or all there is.
    subjects = [card for card in chosen if words or card.auxiliary() or card.driver] or chosen
    ports = []
    for card in subjects:
        if device := card.device:
            ports.append(Port(card, device))
            result.glance(ports[-1])
        else:
            result.run("port", card, partial(link.why_no_device, card))
    if ports and (result.wants("counters") or result.wants("queues")):
        result.watch(ports)
    result.run("memlock", None, memlock.check_session)
    result.run("log", None, partial(log.check, options.since, names_of_others(chosen)))
    result.findings.sort(key=lambda pair: (pair[1].severity, CHECKS.index(pair[0].check)))
    return result
