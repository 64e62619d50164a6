# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""mlx5-rdma explain, on made-up logs and on those of real cards."""

import csv
import json
import re
import subprocess
import sys

from rig.cache import CHECKOUT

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


QUICK = [Group("explain/made-up", made_up), Group("explain/real-cards", real_cards)]
LONG = [Group("long/explain-1-gib", streams, 1)]
