# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A set of cards, as the module's `devices` parameter gives it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from . import cards
from .cards import Card
from .host import Exit, Failure

# The length of the parameter's array, in device/bind.c.
LIMIT = 256


@dataclass(frozen=True)
class Selection:
    addresses: frozenset[str] = frozenset()
    # Also those that come later.
    is_all: bool = False

    def __bool__(self) -> bool:
        return self.is_all or bool(self.addresses)

    def __contains__(self, card: Card) -> bool:
        return self.is_all or not self.addresses.isdisjoint(card.addresses)

    def __str__(self) -> str:
        return "all" if self.is_all else ",".join(sorted(self.addresses)) or "none"

    def plus(self, more: Iterable[Card]) -> Selection:
        return self if self.is_all else listing(self.addresses | addresses_of(more))

    def minus(self, fewer: Iterable[Card]) -> Selection:
        """The parameter cannot say "all but", so this lists the others that are present."""
        before = addresses_of(cards.present()) if self.is_all else self.addresses
        return listing(before - addresses_of(fewer))


ALL, NONE = Selection(is_all=True), Selection()


def addresses_of(chosen: Iterable[Card]) -> frozenset[str]:
    return frozenset(address for card in chosen for address in card.addresses)


def listing(addresses: frozenset[str]) -> Selection:
    if len(addresses) > LIMIT:
        problem = f"that takes a list of {len(addresses)} functions, and the limit is {LIMIT}"
        raise Failure(f"{problem}; a command that names no card needs no list", Exit.USAGE)
    return Selection(addresses)


def parse(text: str) -> Selection:
    words = text.strip('"').replace(",", " ").split()
    if not words or "all" in words:
        return ALL
    return Selection(frozenset(cards.full_address(w) or w for w in words if w != "none"))
