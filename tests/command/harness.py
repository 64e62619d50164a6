# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs the command's own code in an empty root, on the mock kernel."""

import contextlib
import encodings.ascii  # noqa: F401  Nothing can be imported in the new root.
import json
import linecache
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

import kernel

from mlx5_rdma import cli, host

FILE_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "os.chmod")
TOOL_CHANGES = {"set", "rmmod", "modprobe", "update-initramfs"}
# The mock cannot import its way to these either.
cli.make_parser().format_help()


def in_child(action):
    """Return its status, or minus the signal that ended it."""
    sys.stdout.flush()
    child = os.fork()
    if not child:
        status = 99
        try:
            status = action()
        except SystemExit as exit:
            status = exit.code
        except BaseException:
            traceback.print_exc()
        finally:
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(status or 0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def on_fresh_host(action, *arguments):
    for source in Path(__file__).parent.glob("*.py"):
        linecache.getlines(str(source))
    linecache.checkcache = lambda *_: None

    def enter():
        os.chroot(root)
        os.chdir("/")
        return action(*arguments)

    with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
        return in_child(enter)


class Steps:
    """Counts everything that changes the host, and sends a signal before one of them."""

    def __init__(self, victim, number):
        self.left, self.number, self.is_mocking = victim, number, False

    def step(self):
        if self.left == 0:
            with self.mocking(False):
                kernel.put(kernel.MOCK / "was_signalled")
            if self.number == signal.SIGHUP:
                reader, writer = os.pipe()
                os.close(reader)
                os.dup2(writer, sys.stderr.fileno())
        self.left -= 1
        # A terminal and a service manager may each send more than one.
        if self.left == -1 or (self.left == -3 and self.number != signal.SIGKILL):
            os.kill(os.getpid(), self.number)

    def audit(self, event, arguments):
        is_write = event == "open" and arguments[2] & os.O_WRONLY
        if not self.is_mocking and (is_write or event in FILE_CHANGES):
            self.step()

    @contextlib.contextmanager
    def mocking(self, is_change):
        if is_change:
            self.step()
        self.is_mocking = True
        try:
            yield
        finally:
            self.is_mocking = False

    def run(self, words, **_):
        words = [Path(words[0]).name, *words[1:]]
        is_change = "--dry-run" not in words and not TOOL_CHANGES.isdisjoint(words)
        try:
            with self.mocking(is_change or "printf" in " ".join(words)):
                return subprocess.CompletedProcess(words, 0, kernel.run(*words), "")
        except kernel.Refused as refusal:
            return subprocess.CompletedProcess(words, 1, "", str(refusal))

    def write(self, path, text):
        with self.mocking(True):
            kernel.write(path, text)


@dataclass(frozen=True)
class Done:
    status: int
    out: str
    errors: str

    @property
    def json(self):
        return json.loads(self.out)


def command(*words, victim=-9, number=signal.SIGKILL):
    def run():
        for file, name in ((sys.stdout, "/tmp/out"), (sys.stderr, "/tmp/errors")):
            os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), file.fileno())
        steps = Steps(victim, number)
        subprocess.run, host.write, host.SEARCH_PATH = steps.run, steps.write, "/bin"
        sys.argv = ["mlx5-rdma", *words]
        sys.addaudithook(steps.audit)
        return cli.main()

    status = in_child(run)
    return Done(status, kernel.get("/tmp/out"), kernel.get("/tmp/errors"))


def expect(status, *words, says=""):
    done = command(*words)
    assert done.status == status and says in done.out + done.errors, f"{words[:4]}: {done}"
    return done
