# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A signal before each step of each command."""

import signal

import kernel
from harness import command, expect, on_fresh_host
from kernel import MOCK, OURS, STOCK
from states import A, B, customize, everything, owners, settings

# What was run before, the command, and the cards' drivers at its end.
SCENES = {
    "try": ((), ("try", "fast"), [OURS, STOCK]),
    "enable": ((), ("enable",), [OURS, OURS]),
    "enable_next_boot": ((), ("enable", "--next-boot"), [STOCK, STOCK]),
    "disable": (("enable",), ("disable",), [STOCK, STOCK]),
    "disable_one": (("enable",), ("disable", "boxed"), [OURS, STOCK]),
}
NO_STEP_LEFT = 10


def set_up(earlier):
    kernel.start(2)
    if earlier:
        expect(0, *earlier)
    customize(A, "fast")
    customize(B, "boxed", is_boxed=True)


def expect_end(words, drivers, saved):
    state = everything()
    assert (state["owners"], state["settings"]) == (drivers, saved), state
    assert state["initramfs"] == state["configuration"], state
    assert state["files left"] == [str(kernel.BOX)], state
    assert bool(state["configuration"]) == (words[0] != "try" and words != ("disable",)), state
    # mlx5_ib stays loaded, and is the newer of the two if it has no card.
    modules = {(OURS,): [STOCK, OURS], (STOCK,): [STOCK]}.get(tuple(set(drivers)))
    assert state["modules"] == modules if modules else STOCK in state["modules"], state


def interrupted(scene, number, victim, next_words):
    earlier, words, drivers = SCENES[scene]
    set_up(earlier)
    saved, before = settings(), owners()
    done = command(*words, victim=victim, number=number)
    if not (MOCK / "was_signalled").exists():
        assert victim > 3, "the command took hardly a step"
        return NO_STEP_LEFT
    if number == signal.SIGKILL:
        assert done.status == -number, done
    elif number == signal.SIGHUP:
        expect_end(words, drivers, saved)
    else:
        assert owners() in (before, drivers) and settings() == saved, (done, everything())
    if next_words:
        words, drivers = next_words, [STOCK, STOCK]
    expect(0, *words)
    expect_end(words, drivers, saved)
    return 0


def sweep(scene, number, next_words=()):
    victim = 0
    while not (status := on_fresh_host(interrupted, scene, number, victim, next_words)):
        victim += 1
    print(f"{scene} got as far as step {victim}", flush=True)
    return status != NO_STEP_LEFT


def sweeps(*numbers):
    found = {f"{scene}_after_{n.name}": (scene, n) for n in numbers for scene in SCENES}
    if signal.SIGKILL in numbers:
        found["disable_after_a_killed_enable"] = ("enable", signal.SIGKILL, ("disable",))
    return found
