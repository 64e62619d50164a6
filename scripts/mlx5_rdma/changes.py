# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What `try`, `enable` and `disable` do.

Each works out what is missing from the state that it asks for, so a second run ends what a kill
has left, and otherwise changes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from . import boot, cards, host, module, selection, status, switch
from .cards import Card
from .host import OURS, STOCK, Failure
from .selection import Selection
from .summary import Report

STOP_THEM = "Stop them first"


@dataclass(frozen=True)
class Request:
    # With none, every card.
    words: Sequence[str]
    is_dry: bool
    is_now: bool
    is_lasting: bool
    seconds: int | None

    @property
    def advice(self) -> str:
        return f"{STOP_THEM}, or use --next-boot." if self.is_lasting else f"{STOP_THEM}."


def refuse_vendor_stack() -> None:
    """Its RDMA core and mlx5_core are not those that the kernel's headers describe."""
    if host.find("ofed_info"):
        raise Failure(f"a vendor's OFED is installed, and {OURS} needs the kernel's own RDMA core")


def servable(chosen: Sequence[Card], request: Request, report: Report) -> list[Card]:
    """A bare command skips the others, and one that names them fails."""
    reasons = module.declined()
    absent = (card for card in chosen if card.path.exists() and not card.auxiliary())
    reasons.update({card: status.why_not_offered(card) for card in absent})
    left = {card: reasons[card] for card in chosen if card in reasons}
    if request.words and request.is_now and left:
        raise Failure("\n".join(f"{OURS} cannot take {c.address}: {left[c]}" for c in left))
    if not request.words:
        report.skipped.update(left)
    return [card for card in chosen if card not in left]


def refuse_if_none_is_left(chosen: Sequence[Card], report: Report) -> None:
    if all(card in report.skipped for card in chosen):
        lack = (
            f"that {OURS} can serve" if any(c.auxiliary() for c in chosen) else "with RDMA enabled"
        )
        raise Failure(f"mlx5_core has no card {lack}")


@contextmanager
def module_loaded() -> Iterator[None]:
    was_loaded = host.is_loaded(OURS)
    try:
        module.load()
        yield
    except BaseException:
        if not was_loaded:
            module.unload_if_idle()
        raise


def plan_to_take(chosen: Sequence[Card], request: Request, report: Report) -> switch.Plan:
    taken = servable(chosen, request, report)
    refuse_if_none_is_left(chosen, report)
    accepted = module.accepted().plus(taken) if request.words else selection.ALL
    return switch.plan(taken, OURS, accepted, request.advice)


def take_now(
    chosen: list[Card], at_boot: Selection | None, request: Request, report: Report
) -> None:
    module.check_loadable()
    before = module.accepted()
    if request.is_dry:
        how = plan_to_take(chosen, request, report)
        report.predict(how)
        report.module_changed = how.accepted != before
        return
    # Only the module knows which cards it declines, and their users do not matter.
    with module_loaded():
        how = plan_to_take(chosen, request, report)
        with switch.moved(how, request.seconds, None if request.words else report.skipped) as done:
            refuse_if_none_is_left(chosen, report)
            if at_boot:
                boot.store_or_undo(at_boot)
    report.add(how, done)
    report.module_changed = module.accepted() != before
    module.put_stock_last()


def try_cards(request: Request, report: Report) -> None:
    refuse_vendor_stack()
    report.shown = cards.choose_devices(request.words)
    take_now(report.shown, None, request, report)


def enable(request: Request, report: Report) -> None:
    refuse_vendor_stack()
    # With no card at all this is an image, whose addresses nobody can check.
    is_image = not request.is_now and not cards.present()
    chosen = cards.choose_devices(request.words, lambda card: is_image)
    report.shown = [] if is_image else chosen
    if request.is_now and not host.is_installed(OURS):
        raise Failure(f"{OURS} is not installed for this kernel; see make install")
    if not request.is_now and not module.is_installed_for_any_kernel():
        raise Failure(f"{OURS} is not installed for any kernel; see make install")
    at_boot = boot.enabled().plus(chosen) if request.words else selection.ALL
    is_settled = boot.is_settled(at_boot)
    if request.is_now:
        take_now(chosen, at_boot, request, report)
    else:
        servable(chosen, request, report)
        if not request.is_dry:
            boot.store_or_undo(at_boot)
    report.boot_changed = not is_settled


def disable(request: Request, report: Report) -> None:
    enabled, accepted, was_loaded = boot.enabled(), module.accepted(), host.is_loaded(OURS)
    is_image = not cards.present() and not enabled.is_all
    # A card that has been pulled can still be struck off the list.
    chosen = cards.choose_devices(
        request.words, lambda c: is_image or c.address in enabled.addresses
    )
    report.shown = [c for c in chosen if c.path.exists()] if request.words else cards.present()
    at_boot = enabled.minus(chosen) if request.words else selection.NONE
    left = accepted.minus(chosen) if request.words else selection.NONE
    now = [card for card in chosen if card.auxiliary() and request.is_now]
    how = switch.plan(now, STOCK, left if request.is_now else accepted, request.advice)
    is_settled = boot.is_settled(at_boot)
    if request.is_dry:
        is_kept = any(card.driver == OURS and card not in now for card in cards.present())
        report.predict(how)
        report.module_changed = how.accepted != accepted or (was_loaded and not is_kept)
        report.boot_changed = not is_settled
        return
    # The way back waits for no port, since nothing would be gained by undoing it.
    with switch.moved(how, None, report.skipped) as done:
        report.add(how, done)
    module.finish_reloading_stock()
    module.unload_if_idle()
    report.module_changed = (module.accepted(), host.is_loaded(OURS)) != (accepted, was_loaded)
    report.boot_changed = not is_settled
    try:
        boot.store(at_boot)
    except Failure as failure:
        problem = (
            f"an initramfs may still give cards to {OURS} at boot; mend that, and run this again"
        )
        raise Failure(f"{failure}\n{problem}") from failure
    if report.skipped:
        raise Failure(f"{STOCK} did not take {cards.some([c.address for c in report.skipped])}")
