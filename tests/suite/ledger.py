# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Which parts of the long run have passed on this content of the code. It lies in the cache."""

import hashlib
import os
from time import monotonic

from rig import cache
from rig.cache import CHECKOUT

from . import judge, lint

TOP_FILES = ("Kbuild", "Makefile", "dkms.conf")


def content():
    """The manual is left out, and so are the checkout's place and its files' times."""
    whole = hashlib.sha256()
    for path in [*(CHECKOUT / name for name in TOP_FILES), *lint.files()]:
        whole.update(f"{path.relative_to(CHECKOUT)} {os.access(path, os.X_OK)}\0".encode())
        whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()[:16]


def folder():
    return cache.folder() / "long" / content()


def entry(ledger, part):
    return ledger / part.name.replace("/", ".")


def states(parts):
    """Each is "passed", "failed" or "left"."""
    ledger = folder()
    paths = {part: entry(ledger, part) for part in parts}
    return {part: path.read_text() if path.exists() else "left" for part, path in paths.items()}


def note(part, run):
    """Run a part, and note the result unless the code changed under it."""
    ledger = folder()
    counts = run(part)
    if ledger != folder():
        print(f"     the code changed during {part.name}, so that run does not count")
        return counts
    ledger.mkdir(parents=True, exist_ok=True)
    partial = ledger / f"{os.getpid()}.partial"
    partial.write_text("failed" if judge.verdict(counts) else "passed")
    partial.rename(entry(ledger, part))
    return counts


def due(parts, minutes=None):
    """Yield what has not passed, for as long as it fits the time, but at least one part.

    Earlier failures come last, so that they cannot keep a short run from getting on.
    """
    start, known = monotonic(), states(parts)
    waiting = [part for state in ("left", "failed") for part in parts if known[part] == state]
    for part in waiting:
        end = (monotonic() - start) / 60 + part.minutes
        if minutes is not None and end > minutes and part is not waiting[0]:
            return
        yield part


def summary(parts):
    waiting = [part for part, state in states(parts).items() if state != "passed"]
    passed = f"{len(parts) - len(waiting)} of {len(parts)} parts have passed on this code"
    if not waiting:
        return passed
    minutes = sum(part.minutes for part in waiting)
    return f"{passed}; the rest takes about {minutes:.0f} minutes, or {minutes / 2:.0f} in pairs"
