# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One boot of the guest: preparing it, watching it, and judging how it went."""

from __future__ import annotations

import json
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from . import build, cache, kernels, qemu, root
from .cache import CHECKOUT, RigError

DRIVERS = ("mlx5_rdma", "mlx5_ib")
BOND_MODES = ("active-backup", "balance-xor", "802.3ad")
INFINIBAND = "ib"
PARENT = "ib-parent"
POLL_SECONDS = 0.1
GRACE_SECONDS = 10
KERNEL_ARGUMENTS = (
    *("console=ttyS0", "loglevel=5", "panic=-1", "oops=panic", "mitigations=off"),
    *("softlockup_panic=1", "no_timer_check", "tsc=reliable", "net.ifnames=0", "page_poison=1"),
    # These two make the debug kernel several times slower, so a test has to ask for them.
    *("kmemleak=off", "dma_debug=off"),
)
KERNEL_COMPLAINT = re.compile(
    r"\] +(WARNING:|BUG:|Oops|UBSAN:|Kernel panic|kernel BUG|general protection fault"
    r"|INFO: task .* blocked|watchdog: BUG|rcu: INFO:|refcount_t:|kmemleak: \d+ new)"
)
# DMA debugging finds these in nvme-rdma and SMB Direct, on any driver.
KNOWN_DMA_REPORT = re.compile(
    r"cacheline tracking EEXIST|mapped as scatter-gather. .unmapped as single"
)
# The unwinder marks with "?" what is only a leftover on the stack.
OUR_FRAME = re.compile(r"\] +[^? ]\S*\+0x\S+ \[mlx5_rdma\]")
# Verbs let a process register one page twice, which DMA debugging calls an overlap.
USER_PAGE_FRAME = re.compile(r"\] +(ib_umem_get|mlxr_mirror_map)\+0x")


@dataclass
class Options:
    command: Sequence[str] = ()
    kernel: str = "6.12"
    driver: str = DRIVERS[0]
    profile: str = "roce"
    cards: int = 1
    # The mode of a bond, for which each card has two ports.
    bond: str = ""
    icount: bool = False
    iommu: bool = False
    share: Path | None = None
    modules: Sequence[Path] = ()
    cpus: int = 1
    timeout: int = 900
    seed: int = field(default_factory=lambda: random.randrange(2**31))
    append: Sequence[str] = ()
    trace: bool = False
    # The tree that our driver is built from.
    tree: Path = CHECKOUT
    # In place of a kernel: a folder with disk.img, and the vmlinuz and initramfs from it.
    disk: Path | None = None


@dataclass
class Result:
    # The command's own status, or None when it never ended.
    status: int | None
    # What else fails the run.
    problems: list[str]
    # The model's counters.
    report: dict[str, int]
    logs: Path

    def output(self) -> str:
        files = (self.logs / "stdout", self.logs / "stderr")
        return "".join(path.read_text(errors="replace") for path in files if path.exists())

    def discard(self) -> None:
        shutil.rmtree(self.logs)


def kernel_arguments(options: Options) -> list[str]:
    """A later argument replaces an earlier one of the same name."""
    # Slab poisoning would be counted in the instructions.
    poison = () if options.icount or options.kernel == "debug" else ("slub_debug=FZP",)
    iommu = ("intel_iommu=on", "iommu.strict=1") if options.iommu else ()
    words = (*KERNEL_ARGUMENTS, *poison, *iommu, *options.append)
    return list({word.partition("=")[0]: word for word in words}.values())


def built_modules(options: Options, kernel: kernels.Kernel) -> dict[str, bytes]:
    """Return each module, by its path in /work."""
    files = build.modules_of(build.driver(kernel, options.tree))
    if any("selftest" in word for word in options.command) or not options.command:
        files |= build.modules_of(build.selftest(kernel))
    for source in options.modules:
        given = build.modules_of(build.module(kernel, source))
        files |= {f"modules/{name}": content for name, content in given.items()}
    return files


def new_run(files: dict[str, bytes]) -> Path:
    runs = build.BUILD / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=time.strftime("%m%d-%H%M%S-"), dir=runs))
    (work / "modules").mkdir()
    for name, content in files.items():
        (work / name).write_bytes(content)
    return work


def prepare(options: Options, kernel: kernels.Kernel) -> Path:
    """Return a new folder, the guest's /work, with everything that the boot reads."""
    model = build.model()
    known = build.profiles(model)
    if options.profile not in known:
        raise RigError(f"there is no profile {options.profile}; the model has {', '.join(known)}")
    if options.disk:
        files = {"initramfs": (options.disk / "initramfs").read_bytes()}
    else:
        files = built_modules(options, kernel)

    work = new_run(files)
    shutil.copy(model, work)
    if options.cpus > 1:
        shutil.copy(build.spin_library(), work)
    (work / "job").write_text(
        f"driver={options.driver}\ncards={options.cards}\nshared={'yes' if options.share else ''}\n"
        f"export RDMA_PROFILE={options.profile} RDMA_BOND={options.bond}\n"
        f"command=({shlex.join(options.command)})\n"
    )
    if not options.disk:
        mounts = {"/kernel": kernel.path, "/work": work}
        pack = root.command(["/src/scripts/rig/make-initramfs"], mounts)
        cache.step("packing the initramfs", pack, work / "initramfs.log", announce=False)
    return work


@contextmanager
def started(
    command: Sequence[str], log: Path, terminal: bool = False
) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as out:
        stdin, stdout = (None, None) if terminal else (subprocess.DEVNULL, out)
        process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=out)
    try:
        yield process
    finally:
        process.terminate()
        if not ends_in_time(process):
            process.kill()
            process.wait()


def ends_in_time(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True


class Relay:
    """Passes on what the guest appends to a file."""

    def __init__(self, path: Path, to: BinaryIO) -> None:
        self.path, self.to, self.done = path, to, 0

    def pump(self) -> None:
        if self.path.exists():
            with self.path.open("rb") as source:
                source.seek(self.done)
                self.done += self.to.write(source.read())
            self.to.flush()


def watch(
    work: Path, processes: Sequence[subprocess.Popen[bytes]], seconds: int, relays: Sequence[Relay]
) -> bool:
    """Wait for the command's end, or the first breach. False means a time-out."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ended = (
            (work / "status").exists()
            or any(process.poll() is not None for process in processes)
            or b"BREACH" in (work / "model.log").read_bytes()
        )
        for relay in relays:
            relay.pump()
        if ended:
            return True
        time.sleep(POLL_SECONDS)
    return False


def is_known_dma_report(lines: Sequence[str], start: int) -> bool:
    message = lines[start - 1]
    stack = "\n".join(takewhile(lambda line: "---[ end trace" not in line, lines[start:]))
    if "EEXIST" in message and USER_PAGE_FRAME.search(stack):
        return True
    return bool(KNOWN_DMA_REPORT.search(message)) and not OUR_FRAME.search(stack)


def kernel_complaint(console: Path) -> str | None:
    lines = console.read_text(errors="replace").splitlines() if console.exists() else []
    for number, line in enumerate(lines):
        if KERNEL_COMPLAINT.search(line) and not is_known_dma_report(lines, number):
            return "the kernel complained:\n" + "\n".join(lines[max(number - 2, 0) : number + 50])
    return None


def judge(work: Path, options: Options, in_time: bool, model_status: int | None) -> Result:
    ending = (work / "status").read_text().strip() if (work / "status").exists() else ""
    problems = []
    if model_status not in (0, -signal.SIGTERM):
        what = "found a breach" if (work / "report.json").exists() else "failed"
        log = (work / "model.log").read_text()
        log = "\n".join(log[max(log.find("BREACH"), 0) :].splitlines()[:60])
        problems.append(f"the model {what} (seed {options.seed}):\n{log}")
    if complaint := kernel_complaint(work / "console.log"):
        problems.append(complaint)
    if not in_time:
        problems.append(f"the guest ran into its time limit of {options.timeout} s (--timeout)")
    elif not ending.isdigit() and not problems:
        logs = [
            cache.tail(path, 20)
            for path in (work / "qemu.log", work / "console.log")
            if path.exists()
        ]
        problems.append("\n".join([ending or "the guest stopped early", *logs]))

    report = work / "report.json"
    counters = json.loads(report.read_text()) if report.exists() else {}
    return Result(int(ending) if ending.isdigit() else None, problems, counters, work)


def run(options: Options, outputs: tuple[BinaryIO, BinaryIO] | None = None) -> Result:
    """Boot a guest and run the command in it. With no command, give the user a shell."""
    if options.profile.startswith(INFINIBAND):
        # A port without a cable never comes up.
        options = replace(options, cards=2)
    kernel = kernels.Kernel("disk", options.disk) if options.disk else kernels.get(options.kernel)
    work = prepare(options, kernel)
    mounts = {"/guest": root.path(), "/kernel": kernel.path, "/work": work}
    if options.share:
        mounts["/share"] = options.share
    ports = 2 if options.bond else 1
    sockets = [f"function{number}.sock" for number in range(options.cards * ports)]
    paths = [f"/work/{name}" for name in sockets]
    stand_ins = [None] if options.profile == PARENT else []
    cards = [[*paths[first : first + ports], *stand_ins] for first in range(0, len(paths), ports)]
    model_command = [
        *("/work/connectx", "--report", "/work/report.json"),
        *(f"--socket={path}" for path in paths),
        *(("--dual-port",) if options.bond else ()),
        *("--profile", options.profile, "--seed", str(options.seed)),
        *(("--trace", "/work/trace.log") if options.trace else ()),
    ]
    interactive = not options.command
    qemu_command = qemu.command(
        kernel_arguments(options),
        cards,
        options.cpus,
        options.icount,
        options.iommu,
        bool(options.share),
        interactive,
    )
    if options.disk:
        qemu_command += qemu.DISK
    relays = [Relay(work / name, to) for name, to in zip(("stdout", "stderr"), outputs or ())]

    with ExitStack() as stack:
        model = stack.enter_context(
            started(root.command(model_command, mounts), work / "model.log")
        )
        while not (work / sockets[-1]).exists() and model.poll() is None:
            time.sleep(POLL_SECONDS)
        with started(root.command(qemu_command, mounts), work / "qemu.log", interactive) as guest:
            in_time = watch(work, (model, guest), options.timeout, relays)
        # The model writes its report when QEMU hangs up.
        ends_in_time(model)
    for name in ("connectx", "spin.so", "initramfs", *sockets):
        (work / name).unlink(missing_ok=True)
    return judge(work, options, in_time, model.returncode)
