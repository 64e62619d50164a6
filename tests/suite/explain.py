# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""mlx5-rdma explain, on made-up logs and on those of real cards."""

import csv
import io
import json
import random
import re
import subprocess
import sys

from mlx5_rdma.explain import report
from mlx5_rdma.explain.scan import scan
from rig.cache import CHECKOUT

from .messages import HARMLESS, MESSAGES
from .outcome import Group, Outcome, check

COMMAND = [sys.executable, CHECKOUT / "scripts/mlx5-rdma", "explain"]
# Facts from public reports, which are no part of the project.
SILICON = CHECKOUT.parent / "shared/silicon"
NUMBERS = ("syndrome", "vendor_syndrome", "qpn", "wqe_counter")

ZERO = "00000000 00000000 00000000 00000000"
LAST = "00000000 00008813 0800abcd 012345d2"
HEADING = "mlx5_0:dump_cqe:262:(pid 0): dump error cqe"
WORDS = [HEADING, ZERO, ZERO, ZERO, LAST]
BYTES = [
    f"cqe_dump: {16 * n:08x}: {bytes.fromhex(row).hex(' ')}" for n, row in enumerate(WORDS[1:])
]
OURS = (
    "infiniband mlx5_0: QP 43981 of nvme_rdma: RDMA_WRITE failed: remote access error "
    "(WQE 291, syndrome 0x13, vendor syndrome 0x88): lkey 0x1, address 0x2, length 3"
)
DECODED = ("REM_ACCESS_ERR", 0x13, 0x88, 0xABCD, 0x123)
RETRIES = {"status": "RETRY_EXC_ERR", "vendor_syndrome": 0x81}
# What the files of SILICON/worded say.
WORDED = [
    RETRIES,
    {**RETRIES, "peer": "192.0.2.9"},
    {**RETRIES, "qpn": 0x2A41, "wqe_counter": 17},
    {"status": "LOC_PROT_ERR", "vendor_syndrome": 0x51},
    {"status": "RETRY_EXC_ERR"},
    {"status": "WR_FLUSH_ERR", "vendor_syndrome": 0xF9},
    {"kind": "timeout", "command": "CREATE_DCT"},
    {"kind": "refusal", "command": "CREATE_QP", "status": "limits exceeded"},
    {"status": "REM_ACCESS_ERR", "vendor_syndrome": 0x88, "qpn": 0x102},
    {"kind": "refusal", "command": "ALLOC_UAR"},
    {"status": "RETRY_EXC_ERR"},
]


def explain(log, *options):
    data = log if isinstance(log, bytes) else "\n".join(log).encode()
    return subprocess.run([*COMMAND, *options], input=data, capture_output=True, check=False)


def summary(done):
    return [(found["status"], *(found[n] for n in NUMBERS)) for found in json.loads(done.stdout)]


def wrapped(lines, width):
    return re.findall(rf"\S.{{0,{width}}}(?= |$)", " ".join(lines))


def spellings(lines):
    text = "\r\n".join(lines)
    return {
        "plain": lines,
        "quoted, in capitals": [f"> > [ 12.345678] {line.upper()}" for line in lines],
        "numbered": [f"2026010{n + 1} {line}" for n, line in enumerate(lines)],
        "as JSON": [json.dumps({"MESSAGE": "\n".join(lines)})],
        "coloured": [f"\x1b[32m[1.5]\x1b[0m{line}" for line in lines],
        "with other lines": [x for line in lines for x in (line, "", "eflags 00010286 ok")],
        "quoted-printable": [f"{line:>80}"[:-3] + f"= \n{line[-3:]}" for line in lines],
        "in Markdown": [f"**{line}**".replace(",", ",`", 1) for line in lines],
        "as HTML": [line.replace("<", "&lt;").replace(">", "&gt;") for line in lines],
        "on one line": [" ".join(lines)],
        "wrapped": [f"> {line}" for line in wrapped(lines, 50)],
        "with bad bytes": b"\xff\xfa\r" + "\r".join(lines).encode(),
        **{name: text.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-8-sig")},
    }


def made_up():
    for form, lines in {"words": WORDS, "bytes": BYTES, "ours": [OURS]}.items():
        for name, log in spellings(lines).items():
            done = explain(log, "--json")
            holds = summary(done) == [DECODED] and not done.returncode and not done.stderr
            yield check(f"{form}, {name}", holds, f"{done.stdout} {done.stderr}")

    other = LAST.replace("abcd", "0007")
    mixed = explain([HEADING, HEADING, *[ZERO] * 6, other, LAST, OURS], "--json")
    yield check("interleaved", [row[3] for row in summary(mixed)] == [7, 0xABCD, 0xABCD])

    damaged = {
        "no last row": WORDS[:-1],
        "no first row": [HEADING, *WORDS[2:]],
        "no rows": [HEADING],
        "half a word": [*WORDS[:-1], LAST[:-3]],
        "no heading and no last row": WORDS[1:-1],
        "a missing offset": [BYTES[0], *BYTES[2:]],
        "a short last row": [*BYTES[:-1], BYTES[-1][:-3]],
        "a long last row": [*BYTES[:-1], BYTES[-1] + " 00"],
        "no last row after junk": [f"cqe_dump: 00000000: {bytes(range(1, 17)).hex(' ')}"],
        "half a message": [OURS[:105]],
    }
    for name, log in damaged.items():
        done = explain([*log, *WORDS], "--json")
        said = re.search(b"is (cut|ambiguous)", done.stderr)
        yield check(name, done.returncode == 1 and said and summary(done) == [DECODED], str(done))

    refusal = "mlx5_cmd_out_err:808:(pid 9): CREATE_QP(0x500) op_mod(0x0) failed, status bad"
    done = explain([refusal, "resource(0x5), syndrome (0x65b500), err(-22)"])
    yield check("a refusal", b"refused CREATE_QP: bad resource" in done.stdout, str(done))
    done = explain(b"", "/nonexistent")
    yield check("a missing file", done.returncode == 2 and b"/nonexistent" in done.stderr)


def findings(log):
    """What --json --all gives, without the start of a process, and without the advice."""
    data = log if isinstance(log, bytes) else "\n".join(log).encode()
    names = [n for n in report.ALL_FIELDS if n not in ("line", "cause", "check", "is_first")]
    rows = (report.fields(found, names, False) for found in scan(io.BytesIO(data)))
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def each_program():
    for text, wanted in MESSAGES:
        got = {name: findings(log) for name, log in spellings(text.splitlines()).items()}
        wrong = {name: found for name, found in got.items() if found != [wanted]}
        yield check(text[:60], not wrong, f"not {wanted}, but {wrong}")
    yield check("harmless lines", not findings(HARMLESS), str(findings(HARMLESS)))

    def misreads(words, wanted):
        for found in findings([" ".join(words)]):
            told = {k: v for k, v in found.items() if k not in ("source", "message")}
            if found["kind"] != "damage" and not told.items() <= wanted.items():
                yield f"{found} of {words}"

    cuts = [(text.split(), wanted) for text, wanted in MESSAGES if "cqe_dump" not in text]
    wrong = [m for words, w in cuts for n in range(len(words)) for m in misreads(words[:n], w)]
    yield check("a cut message gives no wrong value", not wrong, "\n".join(wrong))

    for seed in range(20):
        chance, log, wanted = random.Random(seed), [], []
        for text, values in chance.sample(MESSAGES, len(MESSAGES)):
            lines = text.splitlines()
            log += wrapped(lines, chance.randint(60, 120)) if chance.random() < 0.5 else lines
            # An echo needs some distance from another failure's dump.
            is_near = values.get("source") in ("dump", "mlx5_ib", "mlx5_core")
            log += chance.choices(HARMLESS, k=chance.randint(13 * is_near, 20))
            wanted.append(values)
        got = findings(log)
        odd = next(([a, b] for a, b in zip(got, wanted) if a != b), len(got))
        yield check(f"all in one log, seed {seed}", got == wanted, str(odd))

    heads = [
        f"[n:{n}:0:{n}] Remote access error on m:1/IB (synd 0x13 vend 0x88 hw)" for n in (1, 2)
    ]
    tails = [f"[n:{n}:0:{n}] RC QP 0x{n} wqe[{n}]: SEND" for n in (1, 2)]
    qps = [found.get("qpn") for found in findings(heads + tails)]
    yield check("no process gets another's QP", qps == [None, 2], str(qps))


def reports():
    flush = "nvme nvme0: RECV for CQE 0x1 failed with status WR flushed (5)"
    nccl = "NET/IB : Got completion from peer 192.0.2.{}<9> with error 12, opcode 0, vendor err 129"
    log = [flush, *(nccl.format(n % 3) for n in range(3000)), *WORDS]
    text = explain(log).stdout.decode()
    yield check("the first error", "Start at line 2," in text, text)
    summed = "3000 times in all up to line 3001; peers: 192.0.2.0, 192.0.2.1, 192.0.2.2"
    yield check("repeats", summed in text and text.count("Likely cause") == 3, text)
    yield check("--all", explain(log, "--all").stdout.count(b"Likely cause") == 3002)
    yield check("only flushes", b"the cause lies earlier" in explain([flush]).stdout)

    done = explain(log, "--json")
    names = {"status", "line", "hardware_syndrome", "opcode", "owner", "cause", "check", *NUMBERS}
    holds = summary(done) == [DECODED] and json.loads(done.stdout)[0].keys() == names
    yield check("--json has whole CQEs alone", holds and b"3000 times" in done.stderr, str(done))

    refusal = "ALLOC_UAR(0x802) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x1)"
    timeout = "2RST_QP(0x50a) timeout. Will cause a leak of a command resource"
    done = explain([flush, HEADING, *WORDS, refusal, timeout], "--json", "--all")
    rows = json.loads(done.stdout)
    got = [(row["kind"], row["line"], row["is_first"], row["qpn"]) for row in rows]
    wanted = [
        ("completion", 1, False, None),
        ("completion", 2, True, 0xABCD),
        ("damage", 3, False, None),
        ("refusal", 8, False, None),
        ("timeout", 9, False, None),
    ]
    is_uniform = all(row.keys() == rows[0].keys() and row["cause"] for row in rows)
    yield check("--json --all", got == wanted and is_uniform and done.returncode == 1, str(done))
    yield check("UARs", "PF_LOG_BAR_SIZE" in rows[3]["check"], str(rows[3]))


def table(name):
    with (SILICON / name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def real_cards():
    if not SILICON.is_dir():
        yield Outcome("skip", "real cards", "the public reports are not beside the checkout")
        return
    cqes = table("error-cqes.tsv")
    expected = {row["id"]: (row["status"], *(int(row[n], 16) for n in NUMBERS)) for row in cqes}
    done = explain([row["hex"] for row in cqes], "--json")
    yield check("every CQE", summary(done) == list(expected.values()), str(done))
    for row in table("spellings/index.tsv"):
        done = explain((SILICON / "spellings" / row["file"]).read_bytes(), "--json")
        wanted = [expected[name] for name in row["id"].split(",")]
        yield check(row["file"], summary(done) == wanted and not done.returncode, str(done))

    for number, wanted in enumerate(WORDED, 1):
        got = findings((SILICON / f"worded/{number:02}.txt").read_bytes())
        holds = len(got) == 1 and wanted.items() <= got[0].items()
        yield check(f"worded {number}", holds, str(got))

    seen = {(row["syndrome"], row["vendor_syndrome"]) for row in table("vendor-syndromes.tsv")}
    model = (CHECKOUT / "tests/model/transport/completion.h").read_text()
    same_cause = {
        "GATHER_REFUSED": "0x04",
        "SCATTER_REFUSED": "0x04",
        "MALFORMED": "0x02",
        "FLUSHED": "0x05",
        "UMR_REFUSED": "0x06",
        "REMOTE_INVALID": "0x12",
        "REMOTE_ACCESS": "0x13",
        "REMOTE_OPERATION": "0x14",
        "TIMED_OUT": "0x15",
        "RETURNED": "0x22",
    }
    vendors = dict(re.findall(r"OUTCOME_(\w+) = .* (0x\w+),", model))
    odd = [name for name, code in same_cause.items() if (code, vendors[name]) not in seen]
    yield check("the model's vendor syndromes", not odd, str(odd))


def streams():
    """Half of the log is one line. The command runs with 100 MiB of address space."""
    lines = (b"[ 1.5] nvme nvme0: creating 8 I/O queues at ffff91458a81a650\n" * 2**15)[: 2**20]
    limited = ["prlimit", f"--as={100 * 2**20}", *COMMAND, "--json"]
    with subprocess.Popen(limited, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for block in [lines] * 512 + [b"endless " * 2**17] * 512:
            process.stdin.write(block)
        output, _ = process.communicate("\n".join(["", *WORDS]).encode())
    yield check("in 100 MiB", process.returncode == 0 and len(json.loads(output)) == 1)


QUICK = [
    Group("explain/made-up", made_up),
    Group("explain/each-program", each_program),
    Group("explain/reports", reports),
    Group("explain/real-cards", real_cards),
]
LONG = [Group("long/explain-1-gib", streams, 1)]
