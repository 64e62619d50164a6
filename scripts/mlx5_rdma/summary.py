# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What `try`, `enable` or `disable` has changed, or would change."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from . import boot, status
from .cards import Card
from .carry import Outcome
from .host import OURS, say
from .switch import Plan


@dataclass
class Report:
    """It is filled as the command goes, so it also holds after a failure."""

    is_dry: bool
    shown: list[Card] = field(default_factory=list)
    moves: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[Card, str] = field(default_factory=dict)
    boot_changed: bool = False
    # It was loaded or unloaded, or accepts other cards.
    module_changed: bool = False
    error: str | None = None

    @property
    def changed(self) -> bool:
        return bool(self.moves) or self.boot_changed or self.module_changed

    def add(self, how: Plan, outcomes: Mapping[Card, Outcome]) -> None:
        self.moves += [
            {"pci": card.address, "from": how.owners[card], "to": how.driver, **asdict(outcome)}
            for card, outcome in outcomes.items()
        ]

    def predict(self, how: Plan) -> None:
        self.add(how, dict.fromkeys(how.owners, Outcome()))

    def print_json(self) -> None:
        whole = {
            "changed": self.changed,
            "dry_run": self.is_dry,
            "boot_changed": self.boot_changed,
            "moved": self.moves,
            "skipped": [{"pci": card.address, "why": why} for card, why in self.skipped.items()],
            "cards": status.rows(self.shown, status.Facts()),
            "error": self.error,
        }
        print(json.dumps(whole, indent=2))

    def forecast(self) -> list[str]:
        lines = [
            f"{move['pci']} would move from {move['from'] or 'no driver'} to {move['to']}"
            for move in self.moves
        ]
        if self.module_changed and not self.moves:
            lines.append(f"{OURS} would be unloaded, or accept other cards")
        if self.boot_changed:
            lines.append(f"{boot.CONFIGURATION} and every initramfs would change")
        return lines or ["nothing would change"]

    def print_text(self) -> None:
        for card, why in self.skipped.items():
            say(f"skipping {card.address}: {why}")
        if self.error:
            return
        if self.is_dry:
            print("\n".join(self.forecast()))
            return
        for row in status.rows(self.shown, status.Facts()):
            print(status.line(row))
