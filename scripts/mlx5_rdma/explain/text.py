# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""From the bytes of a pasted log to plain lines, in bounded memory."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

CHUNK_BYTES = 1 << 16
LONGEST_LINE = 1 << 16
SHORTEST_SOFT_LINE = 70
QUOTING = " \t\xa0>|"
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# A terminal's colours, and characters without width.
INVISIBLE = re.compile(r"\x1b\[[0-9;]*[a-z]|[\ufeff\u200b-\u200f\u2060\xad\0]")
# White space as JSON, syslog, mail and HTML spell it.
SPELLED_SPACE = re.compile(r"\\[nrt]|#01[125]|=(?:20|09|0d|0a|c2=a0)(?![0-9a-f]\b)|\^m|&nbsp;")
# Markdown's emphasis, and signs as HTML, JSON and mail escape them.
MARKUP = {"**": "", "`": "", "&gt;": ">", "&lt;": "<", "\\u003e": ">", "\\u003c": "<", "=3d": "="}


def encoding_of(start: bytes) -> str:
    marked = next((name for mark, name in MARKS if start.startswith(mark)), None)
    even, odd = start[::2].count(0), start[1::2].count(0)
    if marked or abs(even - odd) <= len(start) // 4:
        return marked or "utf-8"
    return "utf-16-be" if even > odd else "utf-16-le"


def raw_lines(source: BinaryIO) -> Iterator[str]:
    """A line beyond the limit comes in pieces, which are cut between words."""
    chunk, rest = source.read(CHUNK_BYTES), ""
    decoder = codecs.getincrementaldecoder(encoding_of(chunk))(errors="replace")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    while chunk:
        *whole, rest = (rest + newlines.decode(chunk).lower()).split("\n")
        yield from whole
        if len(rest) > LONGEST_LINE:
            cut = rest.rfind(" ", len(rest) // 2) + 1 or len(rest)
            yield rest[:cut]
            rest = rest[cut:]
        chunk = source.read(CHUNK_BYTES)
    yield from (rest + newlines.decode(b"", final=True).lower()).split("\n")


def clean(line: str) -> str:
    if not line.isprintable():
        line = INVISIBLE.sub("", line)
    line = SPELLED_SPACE.sub(" ", line)
    for spelling, plain in MARKUP.items():
        line = line.replace(spelling, plain)
    return line.lstrip(QUOTING).rstrip()


def lines(source: BinaryIO) -> Iterator[tuple[int, str]]:
    """Yield each line that holds something, with its number, in lower case and without quoting."""
    held, number = "", 0
    for number, line in enumerate(map(str.rstrip, raw_lines(source)), 1):
        # Quoted-printable mail breaks a long line anywhere, and marks the break.
        if line.endswith("=") and SHORTEST_SOFT_LINE <= len(held + line) < LONGEST_LINE:
            held += line[:-1]
            continue
        if text := clean(held + line.lstrip(">") if held else line):
            yield number, text
        held = ""
    if held:
        yield number, clean(held)
