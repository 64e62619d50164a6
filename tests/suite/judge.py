# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What a boot's results mean. Nothing here runs a guest, so made-up results can test it."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from .outcome import Outcome, check, reported

SKIPS = Path(__file__).with_name("skips.list")
UNLISTED = f"against {SKIPS.name}"
# The steps that break rules on purpose, and how those rules' names begin.
PROVOKED = {
    "devx": ("by-process", "uar-in-use", "delivery"),
    "consumer": ("key", "message", "delivery", "cq-overrun", "protection"),
    "verbs": ("key-access", "message", "fault-failed"),
    "unprivileged": ("message",),
    "readme": ("key-access",),
    "pyverbs": ("key-access", "message"),
    "late-listing": ("key-access", "message"),
    "unusual-cards": ("protection",),
    "compare": ("key-access",),
    "paging": ("key-access", "fault-failed"),
    "tenants": ("key-access", "delivery", "fault-failed"),
    "nvmeof-pi": ("protection",),
    "sweep": ("key", "delivery"),
    # mlx5_core frees its own UAR under the EQ of a CQ that firmware has kept.
    "resets": ("uar-in-use",),
    "open-contexts": ("key-access", "delivery", "fault-failed"),
    "soak": ("key-access", "fault-failed"),
    "diagnostics": ("key",),
    "doctor": ("key", "delivery"),
    "selftest": ("key",),
    "chaos": ("key", "delivery"),
    "bond-life": ("key", "delivery"),
    "causes": ("key", "delivery"),
    "blueflame": ("key-access", "message"),
    "ucx-ends": ("by-process", "key-access", "delivery"),
    "counters": ("key", "delivery"),
}
# What a driver lets any program do.
ALLOWED_BY = {"mlx5_ib": ("uar-in-use",)}
# The WQEs without which a step cannot have used the card.
WQES = {"nvmeof": ("READ", "WRITE", "SEND_INVAL", "UMR"), "ipoib": ("LSO",)}


@cache
def expected_skips(kernel, profile, driver):
    def fits(value, patterns):
        return any(fnmatchcase(value, pattern) for pattern in patterns.split(","))

    names, applies = [], False
    for line in SKIPS.read_text().splitlines():
        words = line.partition("#")[0].split()
        if line.startswith("on "):
            applies = all(map(fits, (kernel, profile, driver), words[1:]))
        elif applies:
            names += words
    return names


def skips(outcomes, options):
    """Fail a skip that the list lacks, and a pass that it denies, which would hide a later one."""
    where = (options.kernel, options.profile, options.driver)
    for outcome in outcomes:
        is_listed = any(fnmatchcase(outcome.name, name) for name in expected_skips(*where))
        if outcome.verdict == ("ok" if is_listed else "skip"):
            what = "passed" if is_listed else f"was skipped ({outcome.detail})"
            yield Outcome("fail", outcome.name, f"{UNLISTED} for {' '.join(where)}, it {what}")
        else:
            yield outcome


def unprovoked_errors(model_log, driver):
    step = "the boot"
    for begun, rule in re.findall(r"^(?:STEP (\S+)|consumer error of (\S+):)", model_log, re.M):
        step = begun or step
        if rule and not rule.startswith(PROVOKED.get(step, ()) + ALLOWED_BY.get(driver, ())):
            yield f"the model saw {rule} during {step}"


def boot(result, options, words):
    """`words` are those of the steps."""
    report = result.report
    outcomes = list(skips(reported(result.output()), options))
    for step in WQES.keys() & words:
        idle = [name for name in WQES[step] if not report.get(f"wqe.{name}")]
        outcomes.append(check(f"{step} used the card", not idle, f"no WQE was a {idle}"))

    problems = list(result.problems)
    problems += dict.fromkeys(
        unprovoked_errors((result.logs / "model.log").read_text(), options.driver)
    )
    if result.status and all(outcome.verdict != "fail" for outcome in outcomes):
        problems.append(f"the steps ended with status {result.status}")
    if not report.get("teardowns"):
        problems.append("the card was never torn down, so leaks went unchecked")
    faults, resumes = report.get("page_faults", 0), report.get("fault_resumes", 0)
    faults -= report.get("orphaned_faults", 0)
    answers_all = options.driver == "mlx5_rdma" and options.cards == 1 and "vanish" not in words
    if answers_all and faults != resumes:
        problems.append(f"{faults} page faults had {resumes} answers")
    return [*outcomes, check("clean end", not problems, "\n".join(problems))]


def fails_with(outcomes, signature):
    """For a run that must fail, in the way that a regular expression describes."""
    failed = (o for o in outcomes if o.verdict == "fail" and not o.detail.startswith(UNLISTED))
    failures = "\n".join(f"{o.name} {o.detail}" for o in failed)
    found = re.search(signature, failures)
    return check(f"fails with '{signature}'", found, failures[:6000] or "every test passed")


def verdict(counts):
    """A run in which nothing passed has shown nothing."""
    return 0 if counts["ok"] and not counts["fail"] else 1
