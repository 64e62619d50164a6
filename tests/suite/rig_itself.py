# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""scripts/vm, as its users call it."""

import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from rig import cache
from rig.cache import CHECKOUT

from .outcome import Group, capture, check

VM = str(CHECKOUT / "scripts/vm")
SMALL_GUEST = [VM, "run", "--append", "mem=640M"]
RUN_FAILED = 125
WARNING_MODULE = """#include <linux/module.h>
static int __init start(void) { WARN_ON(1); return 0; }
module_init(start);
MODULE_LICENSE("GPL");
"""


def bad_input():
    cases = {
        "kernel": (["--kernel", "5.4"], "6.12"),
        "profile": (["--profile", "nope"], "no profile nope; the model has roce"),
        "cards": (["--cards", "3"], "3 is not a number from 1 to 2"),
        "share": (["--share", "/nonexistent"], "/nonexistent is not a folder"),
        "module": (["--module", str(CHECKOUT / "include")], "neither a Kbuild file"),
        "icount": (["--icount", "--cpus", "2"], "not --cpus 2"),
    }
    for name, (options, message) in cases.items():
        status, output = capture([VM, "run", *options, "--", "true"])
        yield check(name, status != 0 and message in output, output)


def interrupted_set_up():
    def interrupted(target):
        (target / "half").touch()
        raise KeyboardInterrupt

    with tempfile.TemporaryDirectory() as at, mock.patch.dict(os.environ, MLX5_RDMA_CACHE=at):
        try:
            cache.entry("thing", interrupted, gib=0)
        except KeyboardInterrupt:
            yield check("leaves no entry", not Path(at, "thing").exists())
        made = cache.entry("thing", lambda target: (target / "whole").touch(), gib=0)
        yield check("starts afresh", [path.name for path in made.iterdir()] == ["whole"])


def passes_through():
    words = ["two words", "", "it's $HOME\n*", '--x="y"']
    script = 'printf "[%s]" "$@" "$RDMA_DEV" "$RDMA_ADDR"; echo aside >/dev/stderr; '
    script += "cat /share/in >/share/out; sleep 100 & exit 7"
    with tempfile.TemporaryDirectory() as share:
        Path(share, "in").write_text("shared")
        command = [*SMALL_GUEST, "--share", share, "--", "sh", "-c", script, "sh", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        expected = "".join(f"[{word}]" for word in [*words, "mlx5_0", "192.0.2.1"])
        yield check("arguments and output", done.stdout == expected, done.stdout + done.stderr)
        yield check("error output", "aside\n" in done.stderr, done.stderr)
        yield check("status", done.returncode == 7, str(done.returncode))
        out = Path(share, "out")
        yield check("share", out.exists() and out.read_text() == "shared")


def fails_a_bad_run():
    folder = CHECKOUT / "build/warning"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Kbuild").write_text("obj-m += warning.o\n")
    (folder / "warning.c").write_text(WARNING_MODULE)
    # Firmware has no command 0xffff, and mlx5_core's debugfs sends what it is given.
    unknown_command = (
        "cd /sys/kernel/debug/mlx5/*/cmd; printf '\\377\\377\\0\\0\\0\\0\\0\\0' >in; "
        "printf 16 >out_len; printf go >run; true"
    )
    cases = {
        "warning": (["--module", str(folder)], "insmod /modules/warning.ko", "WARNING:"),
        "breach": ([], unknown_command, "BREACH of command-known"),
        "time-out": (["--timeout", "2"], "sleep 100", "time limit of 2 s"),
    }
    for name, (options, script, message) in cases.items():
        status, output = capture([*SMALL_GUEST, *options, "--", "sh", "-c", script])
        yield check(name, status == RUN_FAILED and message in output, output)


GROUPS = [
    Group("rig/bad-input", bad_input),
    Group("rig/interrupted-set-up", interrupted_set_up),
    Group("rig/passes-through", passes_through),
    Group("rig/fails-a-bad-run", fails_a_bad_run),
]
