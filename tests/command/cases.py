# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What each command does. Every function that takes no argument is a case, on a host of its own."""

import os
import random
import shutil
from pathlib import Path

import kernel
from harness import command, expect
from kernel import BOX, CONFIGURATION, CORE, INITRAMFS, MOCK, OURS, STOCK, address_of, get, put
from states import A, B, C, customize, device, everything, owners, settings

FIRST_RELEASE = """# Written by `mlx5-rdma enable`, and removed by `mlx5-rdma disable`.
softdep mlx5_ib pre: mlx5_rdma
"""


def settings_are_carried():
    kernel.start(2)
    customize(A, "-fast")
    customize(B, "boxed", is_boxed=True)
    before = settings()
    moved = expect(0, "try", "--json").json["moved"]
    assert (owners(), settings()) == ([OURS, OURS], before)
    assert {"name", "namespace", "default_roce_tos", "node_desc"} < set(moved[1]["carried"])
    assert [move["lost"] for move in moved] == [[], []]
    expect(0, "status", "boxed", says=f"{B}: {OURS} as boxed in {BOX} (Ethernet, ACTIVE)")
    expect(0, "disable")
    assert (owners(), settings()) == ([STOCK, STOCK], before)


def losses_are_listed():
    kernel.start(1)
    put(device(A) / "optional", "cc_rx_ce_pkts")
    done = expect(0, "try", "--json", says=f"{A} has lost optional-counters cc_rx_ce_pkts")
    assert ["not supported" in loss for loss in done.json["moved"][0]["lost"]] == [True]


def failure_restores_settings():
    kernel.start(2)
    customize(A, "fast", is_boxed=True)
    put(device(A) / "optional", "cc_rx_ce_pkts")
    put(CORE / B / "stays_down")
    before = everything()
    done = expect(1, "enable", "--json", "--timeout", "1", says=f"port of {B} was not active")
    assert everything() == before and not done.json["changed"] and B in done.json["error"]


def users_in_a_namespace_are_named():
    kernel.start(2)
    customize(B, "boxed", is_boxed=True)
    put(device(B) / "user", "[nvme_rdma]")
    before = everything()
    for options in ((), ("--dry-run",)):
        expect(3, "try", *options, says=f"{B} is in use in {BOX} by nvme_rdma (kernel)")
    put("/proc/self/mountinfo")
    expect(3, "try", says=f"{B} is in a namespace that no mount or process leads to")
    assert everything() == before


def disable_survives_a_full_boot():
    kernel.start(2)
    expect(0, "enable")
    put(MOCK / "boot_is_full")
    assert expect(1, "disable", "--json", says="No space left").json["changed"]
    assert owners() == [STOCK, STOCK]
    expect(1, "status", "--check", says="did not rebuild every initramfs")
    (MOCK / "boot_is_full").unlink()
    kernel.reboot()
    expect(0, "disable")
    assert (owners(), get(INITRAMFS)) == ([STOCK, STOCK], "")
    expect(0, "status", "--check")


def disable_finds_a_card_without_a_driver():
    kernel.start(2)
    kernel.unbind(kernel.offered()[1])
    expect(1, "status", "--check", says=f"{B}: it should be with {STOCK}, but is with no driver")
    expect(0, "disable")
    assert owners() == [STOCK, STOCK]
    expect(0, "enable")
    kernel.unbind(kernel.offered()[1])
    put(CORE / B / "broken")
    expect(1, "disable", says=f"{STOCK} did not take {B}")
    assert (owners(), get(INITRAMFS)) == ([STOCK, None], "")


def disable_takes_cards():
    kernel.start(3)
    expect(0, "enable")
    expect(0, "disable", "eth1")
    assert owners() == [OURS, STOCK, OURS] and not kernel.accepts(CORE / B)
    kernel.reboot()
    assert owners() == [OURS, STOCK, OURS]
    kernel.unbind(kernel.offered()[2])
    shutil.rmtree(CORE / C)
    expect(0, "disable", A, C)
    assert (owners(), kernel.loaded(), get(INITRAMFS)) == ([STOCK, STOCK], [STOCK], "")


def dry_runs_foretell_and_change_nothing():
    """Any command may follow any other. A second run then has nothing to do."""
    kernel.start(3)
    draw = random.Random(21)
    for _ in range(40):
        words = [draw.choice(("try", "enable", "disable")), "--json"]
        words += draw.choice(([], [], ["--next-boot"])) if words[0] != "try" else []
        words += draw.sample((A, B, C), draw.choice((0, 1, 1, 2)))
        before = everything()
        foretold = expect(0, *words, "--dry-run").json
        assert everything() == before, words
        done = expect(0, *words).json
        for key in ("changed", "boot_changed", "moved"):
            assert foretold[key] == done[key], (words, foretold, done)
        assert done["changed"] == (everything() != before), (words, done)
        assert not expect(0, *words).json["changed"], words
    expect(0, "disable")
    expect(0, "disable", "--dry-run", says="nothing would change")
    expect(0, "enable", "--dry-run", B, says=f"{B} would move from {STOCK} to {OURS}")


def cards_have_many_names():
    kernel.start(3)
    kernel.link(Path("/sys/class/net/eth1.5/lower_eth1"), "/sys/class/net/eth1")
    spellings = {
        (B,): ("mlx5_1", "eth1", "eth1.5", B[5:], f" {B}\r\n", "mlx5_1:1", "mlx5_1/1"),
        (A, C): ("mlx5_2:1,mlx5_0:1", f"eth0, {C},", "eth2\u00a0eth0"),
    }
    for meant, words in spellings.items():
        for word in words:
            rows = expect(0, "status", "--json", word).json
            assert tuple(row["pci"] for row in rows) == meant, word
    for word in ("", ",", "eth7", "mlx5_1:2", "*", "../eth0"):
        expect(2, "try", word, says=f"{word!r} is not a PCI address")
    expect(2, "disable", "7f:00.0", says="no card 0000:7f:00.0")
    assert owners() == [STOCK] * 3


def check_follows_driver_and_version():
    kernel.start(2)
    expect(0, "status", "--check", says=f"{OURS}: loaded none, installed 2.0")
    expect(0, "try", A)
    expect(0, "status")
    expect(1, "status", "--check", says=f"{A}: it should be with {STOCK}")
    expect(0, "status", "--check", B)
    expect(0, "enable", "--next-boot")
    expect(1, "status", "--check", says=f"{B}: it should be with {OURS}")
    expect(0, "enable")
    expect(0, "status", "--check")
    put(MOCK / "installed", "2.0 DEF")
    expect(1, "status", "--check", says="2.0 is loaded, but another build of 2.0 is installed")
    put(MOCK / "installed", "2.1 DEF")
    row = expect(1, "status", "--check", "--json", says="but 2.1 is installed").json[0]
    assert (row["loaded_version"], row["installed_version"]) == ("2.0", "2.1")
    kernel.reboot()
    expect(0, "status", "--check")


def images_have_no_card():
    kernel.start(0)
    put(MOCK / "only_kernel", "9.9")
    expect(1, "enable", "--next-boot", says="not installed for any kernel")
    os.makedirs("/lib/modules/9.9")
    shutil.rmtree("/proc")
    expect(0, "enable", "--next-boot", "3b:00.0")
    assert get(INITRAMFS) == FIRST_RELEASE + f"options {OURS} devices=0000:3b:00.0\n"
    expect(0, "enable", "--next-boot")
    assert get(INITRAMFS) == FIRST_RELEASE
    expect(0, "disable", "--next-boot")
    assert get(INITRAMFS) == "" and not CONFIGURATION.exists()


def declined_cards_are_skipped():
    kernel.start(4)
    put(CORE / B / "unsupported", "its port has several planes")
    put(device(B) / "user", "[nvme_rdma]")
    index = get(device(B) / "index")
    for offered in kernel.offered()[2:]:
        kernel.unbind(offered)
    put(CORE / C / "unsupported", "it serves more than one port")
    kernel.offered()[3].rename(CORE / address_of(3) / "mlx5_core.rdma-rep.3")
    expect(1, "try", A, B, says=f"cannot take {B}: its port has several planes")
    assert kernel.loaded() == [STOCK]
    skipped = expect(0, "enable", "--json").json["skipped"]
    assert {row["pci"]: row["why"] for row in skipped} == {
        B: "its port has several planes",
        C: "it serves more than one port",
        address_of(3): "it is in switchdev mode",
    }
    assert owners() == [OURS, STOCK, None] and get(device(B) / "index") == index
    expect(0, "try", says=f"skipping {B}: its port has several planes")
    expect(0, "status", "--check", A, B, address_of(3))


def first_release_keeps_its_meaning():
    kernel.start(3)
    for listed, expected in (("", [OURS] * 3), (f"{A},{C}", [OURS, STOCK, OURS])):
        text = FIRST_RELEASE + (listed and f"options {OURS} devices={listed}\n")
        for file in (CONFIGURATION, INITRAMFS):
            put(file, text)
        kernel.reboot()
        rows = expect(0, "status", "--check", "--json").json
        assert owners() == [row["at_boot"] for row in rows] == expected
        assert not expect(0, "enable", "--json", A).json["changed"] and get(CONFIGURATION) == text
    expect(0, "enable", B)
    assert get(CONFIGURATION) == FIRST_RELEASE + f"options {OURS} devices={A},{B},{C}\n"


def edited_files_are_understood():
    kernel.start(2)
    text = f"\ufeff{FIRST_RELEASE}options {OURS} devx=0 devices={B[5:]}\n".replace("\n", "\r\n")
    put(CONFIGURATION, text)
    assert [row["at_boot"] for row in expect(0, "status", "--json").json] == [STOCK, OURS]
    assert not expect(0, "enable", "--json", "--next-boot", B).json["changed"]
    assert CONFIGURATION.read_bytes() == text.encode()


def first_release_may_still_be_loaded():
    kernel.start(2)
    put(MOCK / "installed")
    expect(0, "enable", A)
    put(MOCK / "installed", "2.0 ABC")
    expect(1, "status", "--check", says="unknown is loaded, but 2.0 is installed")
    expect(0, "enable")
    assert get(kernel.MODULE / "parameters/devices") == f"{A},{B}"


def many_functions():
    kernel.start(258)
    addresses = [*map(address_of, range(258))]
    expect(2, "enable", *addresses[:257], says="257 functions, and the limit is 256")
    expect(0, "enable")
    assert owners() == [OURS] * 258
    expect(2, "disable", A, says="257 functions, and the limit is 256")
    expect(0, "disable", A, B)
    assert owners() == [STOCK] * 2 + [OURS] * 256
    assert get(INITRAMFS).split("devices=")[1].split()[0].split(",") == addresses[2:]
    assert command("status", "--check").status == 0
