# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""mlx5-rdma doctor: in guests, and on mock files for what the model cannot show."""

import json
import random
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from mlx5_rdma import cards, host, settings
from mlx5_rdma.doctor import examine, memlock, report
from rig.cache import CHECKOUT

from .bonds import BACKUP, FEW_KEYS
from .boots import STOCK, guest
from .outcome import Group, capture, check

CARD, OTHER = "0000:3b:00.0", "0000:5e:00.0"
DEVICE = f"{CARD}/infiniband/mlx5_0"
PORT = f"{DEVICE}/ports/1"
TOS = "rdma_cm/mlx5_0/ports/1/default_roce_tos"
FREE = ":".join(["0000"] * 8)
HEALTHY = {
    f"{CARD}/mlx5_core.rdma.0/driver/module": "",
    f"{CARD}/net/eth0/flags": "0x1003",
    **{f"{CARD}/{which}_link_speed": "16.0 GT/s PCIe" for which in ("current", "max")},
    **{f"{CARD}/{which}_link_width": "16" for which in ("current", "max")},
    f"{PORT}/state": "4: ACTIVE",
    f"{PORT}/phys_state": "5: LinkUp",
    f"{PORT}/link_layer": "Ethernet",
    f"{PORT}/rate": "100 Gb/sec (4X EDR)",
    f"{PORT}/gids/0": "0000:0000:0000:0000:0000:ffff:c000:0201",
    f"{PORT}/gid_attrs/types/0": "RoCE v2",
    f"{PORT}/gid_attrs/ndevs/0": "eth0",
    **{f"{PORT}/gids/{index}": FREE for index in (1, 2)},
    f"{PORT}/hw_counters/local_ack_timeout_err": "7",
    TOS: "0",
}
PFC_ON_3 = {"prio_pfc": [n == 3 for n in range(8)]}
# By a word of the command.
ANSWERS = {
    "pfc": {"prio_pfc": [False] * 8},
    "app": {},
    **{kind: [] for kind in ("qp", "pd", "cm_id")},
    "ip": [{"ifname": "eth0"}],
    "dmesg": "",
}
TIMEOUTS = {f"{PORT}/hw_counters/local_ack_timeout_err": "9"}


def examined(files=(), answers=(), later=(), later_answers=(), words=(), **options):
    """Return the JSON and the text. A path makes a link, and an answer of None fails."""
    answers = {**ANSWERS, **dict(answers)}

    def write(contents):
        for name, text in contents.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(text, Path):
                (top / name).symlink_to(top / text)
            else:
                (top / name).write_text(text + "\n")

    def run(*command):
        answer = next(answers[word] for word in answers if word in command)
        if answer is None:
            raise host.Failure(f"{command[0]} is not installed")
        return answer if isinstance(answer, str) else json.dumps(answer)

    def sleep(_):
        write(dict(later))
        answers.update(later_answers)

    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write({**HEALTHY, **dict(files)})
        for module, name, value in (
            (cards, "CORE", top),
            (settings, "RDMA_CM", top / "rdma_cm"),
            (memlock, "PROCESSES", top / "proc"),
            (host, "run", run),
            (time, "sleep", sleep),
            (time, "monotonic", lambda: 5000),
        ):
            stack.enter_context(patch.object(module, name, value))
        result = examine.examine(words, examine.Options(2, 3600, **options))
        return json.loads(report.as_json(result)), report.as_text(result)


def qp(number, psn=1, **more):
    return {"lqpn": number, "type": "RC", "state": "RTS", "sq-psn": psn, "comm": "iser", **more}


def vlan(name, *pairs):
    egress = [{"from": socket, "to": to} for socket, to in pairs]
    link = {"ifname": name, "linkinfo": {"info_kind": "vlan", "info_data": {"egress_qos": egress}}}
    return {
        "files": {TOS: "106", f"{PORT}/gid_attrs/ndevs/0": name},
        "answers": {"pfc": PFC_ON_3, "ip": [link]},
    }


def process(limit, pinned_kib, rights="0"):
    return {
        "files": {
            "proc/9/limits": f"Max locked memory   {limit}   {limit}   bytes",
            "proc/9/status": f"VmPin:\t{pinned_kib} kB\nCapEff:\t{rights}",
            "proc/9/comm": "train\x1b[2J",
        },
        "answers": {"pd": [[{"pid": 9}]]},
    }


def logged(*lines):
    return {"answers": {"dmesg": "\n".join(lines)}}


def infiniband(files):
    return {"files": {f"{PORT}/link_layer": "InfiniBand", **files}}


def bond(carrier):
    second = f"{CARD[:-1]}1/net/eth1"
    files = {f"{CARD}/net/eth0/carrier": "1", f"{second}/carrier": carrier, "bond0/flags": "0x1"}
    links = {f"{netdev}/master": Path("bond0") for netdev in (f"{CARD}/net/eth0", second)}
    return {"files": {**files, f"{second}/flags": "0x1", **links}}


BY_DSCP = {"pfc": PFC_ON_3, "app": {"dscp_prio": [[26, 3], [48, 6]]}}
GEN_3 = {f"{CARD}/current_link_speed": "8.0 GT/s PCIe"}
RDMA_OFF = {f"{OTHER}/net/eth1/flags": "0x1003"}
LATE = f"mlx5_core {CARD}: wait_func:1:(pid 2): CREATE_QP(0x500) timeout. Will cause a leak"
# A host, and the words of its one finding, or None if it must have none.
CASES = {
    "healthy": ({}, None),
    "a lossless ToS": ({"files": {TOS: "106"}, "answers": BY_DSCP}, None),
    "ToS 0 beside a lossless class": ({"answers": BY_DSCP}, "echo 106 >"),
    "--tos": ({"files": {TOS: "106"}, "answers": BY_DSCP, "tos": 192}, "dscp-prio 48:3"),
    "untagged": ({"files": {TOS: "106"}, "answers": {"pfc": PFC_ON_3}}, "trusts only VLAN tags"),
    "a VLAN that maps the ToS": (vlan("v", (2, 3)), None),
    "one that does not": (vlan("v;id", (0, 3)), "dev 'v;id' type vlan egress-qos-map 2:3"),
    "--skip": ({"answers": BY_DSCP, "skipped": ["priority"]}, None),
    "RoCE v1 alone": ({"files": {f"{PORT}/gid_attrs/types/0": "IB/RoCE v1"}}, "no usable GID"),
    "no GUID": (infiniband({f"{PORT}/gids/0": "fe80" + FREE[4:]}), "port_guid GUID"),
    "disabled": (
        infiniband({f"{PORT}/state": "1: DOWN", f"{PORT}/phys_state": "3: Disabled"}),
        "ibportstate -C mlx5_0",
    ),
    "no manager": (infiniband({f"{PORT}/state": "2: INIT"}), "systemctl start opensm"),
    "no partner": (
        infiniband({f"{PORT}/state": "1: DOWN", f"{PORT}/phys_state": "2: Polling"}),
        "it finds no partner",
    ),
    "a bond": (bond("1"), None),
    "one that has lost a port": (bond("0"), "eth1 has no carrier"),
    "an older slot that keeps up": ({"files": GEN_3}, None),
    "one that cannot": (
        {"files": {**GEN_3, f"{PORT}/rate": "200 Gb/sec"}},
        "runs at 8 GT/s x16 (126 Gb/s)",
    ),
    "a narrow slot": (
        {
            "files": {
                f"{CARD}/current_link_width": "8",
                "max_link_width": "8",
                "max_link_speed": "16",
            }
        },
        "a better slot",
    ),
    "an unknown speed": ({"files": {f"{CARD}/current_link_speed": "Unknown"}}, None),
    "a virtual function's link": ({"files": {f"{CARD}/current_link_width": "0"}}, None),
    "room to pin": (process(8 << 30, 1 << 20), None),
    "a large limit, nearly reached": (process(8 << 30, 8000 << 10), "train?[2J (process 9)"),
    "another user's privileged process": (process(65536, 0, "4000"), None),
    "an idle QP with unsignalled sends": ({"answers": {"qp": [qp(5, drv_sends_pending=3)]}}, None),
    "retries of a QP that moves": (
        {
            "answers": {"qp": [qp(5), qp(6)]},
            "later_answers": {"qp": [qp(5), qp(6, psn=9)]},
            "later": TIMEOUTS,
        },
        "local_ack_timeout_err rose by 2",
    ),
    "a counter that was cleared": ({"later": dict.fromkeys(TIMEOUTS, "0")}, None),
    "an old error": (logged(f"[ 1399.0] {LATE}"), None),
    "a recent one, twice": (logged(*[f"[ 1401.0] {LATE}"] * 2), "2 times in all"),
    "a flush": (logged("[4000.0] RECV for CQE 0x1 failed with status WR flushed (5)"), None),
    "a dead card": (logged(f"[4000.0] mlx5_core {CARD}: Fatal error 1 detected"), "has failed"),
    "heat": (logged(f"[4000.0] mlx5_core {CARD}: High temperature on sensors"), "airflow"),
    "a cable": (logged(f"[4000.0] mlx5_core {CARD}: Port module event[error]: m"), "rejected"),
    "power": (logged(f"[4000.0] mlx5_core {CARD}: Detected insufficient power"), "little power"),
    "another card's error": (
        {"files": RDMA_OFF, "words": [CARD], **logged(f"[4000.0] {LATE.replace(CARD, OTHER)}")},
        None,
    ),
    "a card without RDMA": ({"files": RDMA_OFF}, None),
    "that card by name": ({"files": RDMA_OFF, "words": [OTHER]}, "enable_rdma value true"),
}


def on_mock_files():
    for name, (how, words) in CASES.items():
        result, text = examined(**how)
        holds = len(result["findings"]) == bool(words) and (words or "No problem") in text
        yield check(name, holds and not result["unchecked"], text)

    result, text = examined(
        {f"{CARD}/current_link_width": "4", "proc/self/limits": "Max locked memory  65536  65536"},
        {
            "qp": [qp(5, drv_sends_pending=2), qp(6, comm="srp", drv_sends_pending=0)],
            "cm_id": [{"lqpn": 5, "comm": "[iser]", "dst-addr": "2001:db8::2:3260"}],
        },
        later=TIMEOUTS,
    )
    got = [(found["severity"], found["check"], found["pci"]) for found in result["findings"]]
    wanted = [("error", "queues", CARD), ("warning", "pcie", CARD), ("warning", "counters", CARD)]
    holds = got == [*wanted, ("warning", "memlock", None)] and result["status"] == "error"
    holds = holds and "ping -c 3 2001:db8::2\n" in text
    yield check("worst first", holds and "QP 5 of iser" in text and "srp" not in text, text)
    is_whole = all(found["evidence"] and found["fix"] for found in result["findings"])
    yield check("each has evidence and a command", is_whole, text)

    result, text = examined({f"{PORT}/state": "1: DOWN"}, dict.fromkeys(ANSWERS))
    missed = {row["check"] for row in result["unchecked"]}
    holds = missed == {"priority", "memlock", "queues", "log"} and "the port is down" in text
    yield check("without its tools", holds and "rdma is not installed" in text, text)


def after(fix, tos, lossless, by_dscp):
    """What a fix does to the settings."""
    for words in map(shlex.split, fix.split(" && ")):
        key, _, value = words[-1].partition(":")
        if "prio-pfc" in words:
            lossless = [*lossless, int(key)]
        elif "dscp-prio" in words:
            by_dscp = {**by_dscp, int(key): int(value)}
        elif "echo" in words:
            tos = int(words[1])
    return tos, lossless, by_dscp


def fixes():
    def findings(tos, lossless, by_dscp):
        answers = {"pfc": {"prio_pfc": [n in lossless for n in range(8)]}}
        answers["app"] = {"dscp_prio": list(by_dscp.items())}
        return examined({TOS: str(tos)}, answers)[0]["findings"]

    chance, tried, left = random.Random(1), 0, []
    for _ in range(60):
        tos = chance.choice((0, chance.randrange(256)))
        by_dscp = {dscp: chance.randrange(8) for dscp in range(chance.choice((0, 30, 64)))}
        state = (tos, chance.sample(range(8), chance.randrange(3)), by_dscp)
        for found in findings(*state):
            tried += 1
            left += findings(*after(found["fix"], *state))
    yield check("a priority's fix ends its finding", tried > 30 and not left, f"{tried}: {left}")


def on_the_host():
    yield from on_mock_files()
    yield from fixes()
    for option, limit in {"--tos=256": "0 to 255", "--skip=gids,x": "'x' is none of port"}.items():
        status, output = capture([sys.executable, CHECKOUT / "scripts/mlx5-rdma", "doctor", option])
        yield check(option, status == 2 and limit in output, output)


PARTS = ("storage", "ports", "addresses", "programs", "counters", "log", "drivers", "settings")
STEPS = [f"doctor {part}" for part in PARTS]
QUICK = [Group("doctor/mock-files", on_the_host)]
LONG = [
    guest("long/doctor-ours", STEPS, 5, cpus=2),
    guest("long/doctor-ib", ["doctor subnet"], 1, profile="ib"),
    guest("long/doctor-bond", ["doctor bond"], 1, bond=BACKUP),
    guest("long/doctor-stock", STEPS, 5, cpus=2, **FEW_KEYS, **STOCK),
]
