# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Verified loopback traffic from a kernel consumer, on this host's own card."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from . import cards, host, status
from .cards import Card
from .host import CHECKOUT, OURS, Failure, say

MODULE = f"{OURS}_selftest"
DEBUGFS = Path("/sys/kernel/debug")
SOURCE = CHECKOUT / "tests/consumer"
# None of these sends a packet to another port.
CASES = {
    "rc_opcodes": "SEND, WRITE and READ on RC, with immediates",
    "uc_opcodes": "SEND and WRITE on UC",
    "ud_opcodes": "SEND on UD",
    "inline_lengths": "inline data of every length",
    "receive_scatters": "receives into several buffers",
    "fence_waits_for_read": "the fence",
    "atomics": "compare-swap and fetch-add",
    "masked_atomics": "masked atomics",
    "long_stream": "queues that wrap",
    "register_and_use": "REG_MR",
    "gaps": "REG_MR with gaps",
    "local_invalidation": "LOCAL_INV",
    "remote_invalidation": "SEND_WITH_INV",
    "protection_modes": "REG_MR_INTEGRITY",
    "large_send": "LSO",
    "srq_completes_out_of_order": "shared receives",
    "paged_requests": "page faults of a send queue",
    "paged_receives": "page faults of a receive queue",
    "paged_shared_receives": "page faults of an SRQ",
    "rate_from_init_holds": "pacing, within 5%",
}


@dataclass(frozen=True)
class Result:
    case: str
    covers: str
    # ok, fail or skip
    verdict: str
    detail: str


@contextmanager
def module_file() -> Iterator[Path | None]:
    """Yield None when the module is installed. In a checkout, build it."""
    headers = Path("/lib/modules", os.uname().release, "build")
    if host.is_installed(MODULE):
        yield None
        return
    if not SOURCE.is_dir():
        raise Failure(f"{MODULE} is not installed for this kernel; see dkms status")
    if not (headers / "Makefile").exists():
        raise Failure(f"{headers} is missing; install the running kernel's headers")
    with tempfile.TemporaryDirectory() as folder:
        say(f"building {MODULE}")
        shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
        jobs = f"-j{os.cpu_count()}"
        host.run("make", jobs, "-C", headers, f"M={folder}", "SELFTEST=1", "modules")
        yield Path(folder, f"{MODULE}.ko")


def run_cases(device: Path, module: Path | None) -> Iterator[Result]:
    options = [f"device={device.name}", f"gid_index={cards.main_gid(device)}"]
    if host.is_loaded(MODULE):
        host.run("rmmod", MODULE)
    host.run(*(("insmod", str(module)) if module else ("modprobe", MODULE)), *options)
    try:
        for case, covers in CASES.items():
            answer = (DEBUGFS / MODULE / "tests" / case).read_text().strip().splitlines()[-1]
            verdict, _, detail = answer.partition(" ")
            yield Result(case, covers, verdict, detail)
    finally:
        host.run("rmmod", MODULE)


def line(result: Result) -> str:
    return f"  {result.verdict:4} {result.covers}{': ' if result.detail else ''}{result.detail}"


def test(card: Card, module: Path | None, is_quiet: bool) -> dict[str, Any]:
    device = card.device
    assert device
    facts = {name: host.read(device / name) for name in ("hca_type", "board_id", "fw_ver")}
    report: dict[str, Any] = {**status.of(card), **facts, "rate": card.port("rate"), "results": []}
    if not is_quiet:
        print(status.line(report), flush=True)
    for result in run_cases(device, module):
        report["results"].append(asdict(result))
        if not is_quiet:
            print(line(result), flush=True)
    return report


def testable(chosen: list[Card], were_named: bool) -> list[Card]:
    ready = [card for card in chosen if card.driver == OURS and card.port("state") == "ACTIVE"]
    if ready and (len(ready) == len(chosen) or not were_named):
        return ready
    lines = [status.line(status.of(card)) for card in chosen if card not in ready]
    raise Failure("\n".join([f"the test needs an active port that {OURS} drives", *lines]))


def run(chosen: list[Card], is_quiet: bool) -> dict[str, Any]:
    if not os.path.ismount(DEBUGFS):
        raise Failure(f"the test needs debugfs: mount -t debugfs none {DEBUGFS}")
    earlier = set(host.kernel_log())
    with module_file() as module:
        reports = [test(card, module, is_quiet) for card in chosen]
    verdicts = [result["verdict"] for report in reports for result in report["results"]]
    system = os.uname()
    return {
        "kernel": f"{system.release} {system.version} {system.machine}",
        "srcversion": host.read(Path("/sys/module", OURS, "srcversion")),
        "passed": verdicts.count("ok"),
        "skipped": verdicts.count("skip"),
        "failed": len(verdicts) - verdicts.count("ok") - verdicts.count("skip"),
        "cards": reports,
        "kernel_log": [text for text in host.kernel_log() if text not in earlier],
    }
