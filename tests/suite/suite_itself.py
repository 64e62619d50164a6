# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The judge, fed with made-up results; the long run's ledger; and tests/run's command line."""

import io
import os
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager, redirect_stdout, suppress
from fnmatch import filter as matching
from pathlib import Path
from unittest import mock

from rig import machine, root
from rig.cache import CHECKOUT

from . import cases, judge, ledger, lint, trouble
from .outcome import Group, Outcome, capture, check

TIME_OUT = "the guest ran into its time limit of 420 s (--timeout)"
DMA_REPORT = """[ 9.1] DMA-API: mlx5_core: cacheline tracking EEXIST, overlapping mappings
[ 9.1] WARNING: CPU: 0 PID: 7 at kernel/dma/debug.c:613 add_dma_entry+0x3f/0x60
[ 9.1] Modules linked in: nvme_rdma mlx5_rdma(O) ib_core
[ 9.1]  dma_map_page_attrs+0x1a/0x50
[ 9.1]  {}
[ 9.1] ---[ end trace 0000000000000000 ]---
[ 9.2]  mlxr_of_another_report+0x1/0x2 [mlx5_rdma]
"""


def judged(output="", model_log="", problems=(), status=0, **options):
    with tempfile.TemporaryDirectory() as logs:
        Path(logs, "stdout").write_text(output)
        Path(logs, "model.log").write_text(model_log)
        result = machine.Result(status, list(problems), {"teardowns": 1}, Path(logs))
        return judge.boot(result, machine.Options(**options), [])


def passes(outcomes):
    return all(outcome.verdict != "fail" for outcome in outcomes)


def skips():
    paging = "RESULT skip user/paged_atomic the device has no on-demand paging"
    yield check("ODP may not go missing", not passes(judged(paging, kernel="6.1")))
    yield check("but on a card without it", passes(judged(paging, profile="roce-minimal")))
    atomics = "RESULT skip consumer/atomics mlx5_ib refuses atomics on kernel QPs"
    yield check("ours has no excuse of mlx5_ib's", not passes(judged(atomics)))
    yield check("mlx5_ib has", passes(judged(atomics, driver="mlx5_ib")))
    yield check("a stale skip", not passes(judged("RESULT ok consumer/resize", kernel="7.3")))
    yield check("only skips", judge.verdict(Counter(skip=3)) == 1)
    yield check("skips beside a pass", judge.verdict(Counter(ok=1, skip=3)) == 0)
    listed = {word for line in judge.SKIPS.read_text().splitlines() for word in line.split()}
    known = cases.names()
    gone = [n for n in listed if n.startswith(("consumer/", "user/")) and not matching(known, n)]
    yield check("the list names only cases that exist", not gone, str(gone))


def rules():
    error = "consumer error of key-access: key 0x100: it is free\n"
    log = f"STEP consumer\n{error}STEP nvmeof\n"
    yield check("a step may break its own rule", passes(judged(model_log=log)))
    yield check("the next may not", not passes(judged(model_log=log + error)))
    yield check("nor may the boot", not passes(judged(model_log=error + log)))
    yield check("a bare status", not passes(judged("RESULT ok nvmeof", status=1)))


def signatures():
    for name, (_, signature) in trouble.ON_STOCK.items():
        if signature:
            timed_out = judged(problems=[TIME_OUT], status=None, driver="mlx5_ib")
            yield check(f"{name}: a time-out", not passes([judge.fails_with(timed_out, signature)]))
    warning = "WARNING: drivers/infiniband/hw/mlx5/qp.c:5 at handle_drain_completion+0x1/0x2"
    signature = trouble.ON_STOCK["deaths"][1]
    yield check(
        "its own failure", passes([judge.fails_with(judged(problems=[warning]), signature)])
    )
    yield check("a pass", not passes([judge.fails_with(judged(), signature)]))
    skipped = judged("RESULT skip consumer/atomics there is no card")
    yield check("a skip", not passes([judge.fails_with(skipped, "consumer/atomics")]))


def dma_reports():
    frames = {
        "nvme_rdma_alloc_qe+0x6/0x9 [nvme_rdma]": False,
        "? mlxr_poll_cq+0x6/0x9 [mlx5_rdma]": False,
        "mlxr_alloc_mr.isra.0+0x6/0x9 [mlx5_rdma]": True,
        "mlxr_mirror_map+0x6/0x9 [mlx5_rdma]": False,
    }
    with tempfile.NamedTemporaryFile("w") as console:
        for frame, is_ours in frames.items():
            Path(console.name).write_text(DMA_REPORT.format(frame))
            yield check(frame, bool(machine.kernel_complaint(Path(console.name))) == is_ours)
        other = DMA_REPORT.replace("cacheline tracking EEXIST", "frees with another size")
        Path(console.name).write_text(other.format("mlxr_mirror_map+0x6/0x9 [mlx5_rdma]"))
        yield check("another report on a user's page", machine.kernel_complaint(Path(console.name)))


def guest_helpers():
    statuses = {
        "echo ok >x; run_case x": 0,
        "echo skip why >x; run_case x": 0,
        "printf '7 steps\\nfail a.c:1\\n' >x; run_case x": 1,
        "echo 7 steps >x; run_case x": 1,
        "expect_flat 1000 1020 1009": 0,
        "expect_flat 1000 1000 1010": 1,
        "expect_flat 1000": 1,
        "expect_flat 1000 1000": 1,
    }
    for script, expected in statuses.items():
        whole = f". tests/guest/lib.sh; cd /tmp; CONSUMER=/tmp; {script}"
        status, output = capture(root.command(["bash", "-c", whole], {}))
        yield check(script, status == expected, output)


@contextmanager
def scratch_project():
    """A small checkout and an empty cache, with a clock that only the parts move."""
    with tempfile.TemporaryDirectory() as at:
        project, clock = Path(at, "project"), [0]
        for name in (*ledger.TOP_FILES, "drivers/a.c", "Documentation/a.md", "README.md"):
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(name)
        with (
            mock.patch.dict(os.environ, MLX5_RDMA_CACHE=f"{at}/cache"),
            mock.patch.object(ledger, "CHECKOUT", project),
            mock.patch.object(lint, "CHECKOUT", project),
            mock.patch.object(ledger, "monotonic", lambda: clock[0]),
        ):
            yield project, clock


def long_run():
    parts = [Group(f"long/{name}", None, 4) for name in "abcdef"]

    def run_for(minutes, failing="", during=lambda name: None):
        def run(part):
            ran.append(part.name[-1])
            clock[0] += part.minutes * 60
            during(ran[-1])
            return Counter(ok=1, fail=ran[-1] in failing)

        ran = []
        with suppress(KeyboardInterrupt), redirect_stdout(io.StringIO()):
            for part in ledger.due(parts, minutes):
                ledger.note(part, run)
        return "".join(ran)

    def interrupt_at_e(name):
        if name == "e":
            raise KeyboardInterrupt

    with scratch_project() as (project, clock):
        yield check("stops in time", run_for(10, failing="b") == "ab")
        yield check("goes on, if only by one part", run_for(1) == "c")
        yield check("is interrupted", run_for(None, during=interrupt_at_e) == "de")
        yield check("says what is left", "3 of 6 parts" in ledger.summary(parts))
        for name in ("Documentation/a.md", "README.md", "drivers/a.o"):
            (project / name).write_text("edited")
        yield check("loses that part, and retries the failure last", run_for(None) == "efb")
        yield check("has nothing left", run_for(None) == "")

        shutil.copy(project / "drivers/a.c", project / "a.c")
        (project / "drivers/a.c").write_text("edited")
        restore = lambda _: shutil.copy(project / "a.c", project / "drivers/a.c")  # noqa: E731
        yield check("starts again on other code", run_for(1, during=restore) == "a")
        yield check("remembers the earlier code", run_for(None) == "")
        (project / "drivers/a.c").write_text("edited")
        yield check("counts no part whose code changed under it", run_for(1) == "a")


def command_line():
    refusals = {
        "--case register_and_us": "did you mean consumer/register_and_use",
        "--case paged_shared_receives": "names 2 cases",
        "--case gaps 3": "only a guest script takes arguments",
        "--case mlxr_edges/registrations_across_edges --kernel 6.1": "a kernel of its own",
        "--kernel 6.1": "--kernel goes with --case",
        "--for 10": "go with --long",
        "--long --for 0": "0 is not a number from 1 to 1440",
    }
    for words, message in refusals.items():
        status, output = capture([CHECKOUT / "tests/run", *words.split()])
        yield check(words, status == 2 and message in output, output)
    listed = capture([CHECKOUT / "tests/run", "--list"])[1].split()
    wanted = {"ours/debug", "consumer/gaps", "user/rdma", "kunit/mlxr_layout/sends", "guest/nfs"}
    yield check("--list", wanted <= set(listed), str(wanted - set(listed)))
    step = cases.step_of("guest/nvmeof", ["1; reboot"])
    yield check("an argument stays text", step == "nvmeof '1; reboot'", step)
    boot = [
        Outcome("skip", "consumer/resize"),
        Outcome("ok", "consumer"),
        Outcome("ok", "teardown"),
    ]
    with mock.patch.object(cases.boots, "boot", return_value=boot):
        yield check(
            "a skipped case passes nothing", cases.run("consumer/resize", [], {}) == boot[:1]
        )


GROUPS = [
    Group(f"suite/{test.__name__.replace('_', '-')}", test)
    for test in (skips, rules, signatures, dma_reports, guest_helpers, long_run, command_line)
]
