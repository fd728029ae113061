"""Where each row of delimited text lies, and how many cells it has.

pandas converts the cells. But it pads a short row without a word, lets an unmatched quote swallow
rows, and does not say on which line a row began, so the text is measured here first.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp.core import limits
from svmqp.core.errors import InputError
from svmqp.display.words import quoted
from svmqp.files.separators import WIDE_GAP, has_spaces_in_cells, sniff
from svmqp.files.text import blocks
from svmqp.linalg.arrays import Indices

_DECLARATION = re.compile(rb'"?sep=([\t;|,: ])"?[\t ;,]*+(?=\n)', re.IGNORECASE)
_NEWLINE = ord("\n")


@dataclass(frozen=True)
class Records:
    """The rows that hold anything: where each starts and ends, its line, and its count of cells."""

    data: bytes
    separator: str
    quote: str
    starts: Indices
    ends: Indices
    lines: Indices
    lengths: Indices

    def __len__(self) -> int:
        return len(self.lines)

    def raw(self, row: int) -> bytes:
        return self.data[self.starts[row] : self.ends[row]]

    def cells(self, row: int) -> list[str]:
        """One row, split as pandas would split it."""
        text, q, s = self.raw(row)[:-1].decode(), self.quote, re.escape(self.separator)
        if q not in text:
            return text.split(self.separator)
        cell = rf"(?: *+{q}((?:[^{q}]++|{q}{q})*+){q})?([^{s}]*+){s}"
        parts = re.findall(cell, text + self.separator)
        return [inside.replace(q + q, q) + outside for inside, outside in parts]

    def stream(self, rows: Indices, length: int) -> io.BytesIO:
        """The text of some rows, each cut or padded to `length` cells, and perhaps more after."""
        odd = self.lengths[rows] != length
        breaks = (self.starts[rows[1:]] != self.ends[rows[:-1]]) | odd[1:] | odd[:-1]
        if not (breaks.any() or odd.any()):
            whole = io.BytesIO(self.data)
            whole.seek(self.starts[rows[0]])
            return whole
        text, view = io.BytesIO(), memoryview(self.data)
        cuts = np.flatnonzero(breaks)
        for first, last in zip(rows[np.r_[0, cuts + 1]], rows[np.r_[cuts, -1]], strict=True):
            if self.lengths[first] == length:
                text.write(view[self.starts[first] : self.ends[last]])
            else:
                q, cells = self.quote, (self.cells(first) + [""] * length)[:length]
                line = self.separator.join(q + cell.replace(q, q + q) + q for cell in cells)
                text.write(line.encode() + b"\n")
        text.seek(0)
        return text


def find_records(data: bytes, separator: str | None, candidates: str) -> Records:
    """Measure normalised text. Without a `separator`, it is declared or one of `candidates`."""
    if declared := _DECLARATION.match(data):
        data, candidates = data[declared.end() :], declared[1].decode()
    separator, quote = sniff(data, separator or candidates)
    if separator == " " and has_spaces_in_cells(data):
        data, separator = _tabbed(data), "\t"
    elif separator == " ":
        data = _single_spaced(data)
    masked = _masked(data, separator, quote) if quote.encode() in data else data
    parts, line = [], 1
    for block in blocks(masked):
        starts, ends, lengths = _measure(masked[block], separator, quote)
        newlines = np.flatnonzero(np.frombuffer(data[block], np.uint8) == _NEWLINE)
        lines = line + np.searchsorted(newlines, starts)
        parts.append((starts + block.start, ends + block.start, lines, lengths))
        line += len(newlines)
    records = Records(data, separator, quote, *map(np.concatenate, zip(*parts, strict=True)))
    if records.lengths.max(initial=0) > limits.MAX_COLUMNS:
        raise InputError(
            f"line {records.lines[records.lengths.argmax()]} has more than {limits.MAX_COLUMNS:,} "
            "cells; save wide data as LIBSVM text, or pass arrays to svmqp.Dataset"
        )
    return records


def _measure(text: bytes | bytearray, separator: str, quote: str) -> tuple[Indices, ...]:
    """The start, the end and the length of each line that is not empty."""
    codes = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(codes == _NEWLINE) + 1
    lengths = np.diff(np.searchsorted(np.flatnonzero(codes == ord(separator)), ends), prepend=0) + 1
    solid = np.frombuffer(text.translate(None, f" \t{separator}{quote}".encode()), np.uint8)
    filled = np.diff(np.flatnonzero(solid == _NEWLINE), prepend=-1) > 1
    return np.r_[0, ends[:-1]][filled], ends[filled], lengths[filled]


def _single_spaced(data: bytes) -> bytes:
    """Aligned columns with one space between cells, and none at either end of a line."""
    text = io.BytesIO()
    for block in blocks(data):
        lines = data[block].replace(b"\t", b" ").replace("\xa0".encode(), b" ")
        while b"  " in lines:
            lines = lines.replace(b"  ", b" ")
        text.write(lines.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" "))
    return text.getvalue()


def _tabbed(data: bytes) -> bytes:
    """Aligned columns with a tab for each wide gap between cells."""
    text = io.BytesIO()
    for line in io.BytesIO(data):
        text.write(WIDE_GAP.sub("\t", line.decode().strip()).encode() + b"\n")
    return text.getvalue()


def _masked(data: bytes, separator: str, quote: str) -> bytearray:
    """A copy in which no separator or newline is left between quotes."""
    masked, inside = bytearray(data), False
    for start, end in _literal_quotes(data, separator, quote):
        masked[start:end] = b"x" * (end - start)
    codes = np.frombuffer(masked, np.uint8)
    for block in (codes[span] for span in blocks(data)):
        enclosed = np.logical_xor.accumulate(block == ord(quote)) ^ inside
        block[enclosed & ((block == ord(separator)) | (block == _NEWLINE))] = ord("x")
        inside = enclosed[-1]
    return masked


def _literal_quotes(data: bytes, separator: str, quote: str) -> Iterator[tuple[int, int]]:
    """The cells with quotes that enclose nothing, such as ``5" pipe``. All others pair up."""
    q, edge = quote, re.escape(separator) + r"\n"
    padding = "" if separator == " " else " *+"
    enclosed = rf"{q}(?:[^{q}]++|{q}{q})*+{q}{padding}(?=[{edge}])"
    usual = re.compile(rf"(?:[^{q}]++|(?:(?<![^{edge}])|(?<=[{edge}] )){enclosed})*+".encode())
    literal = rf"(?:{q}[^{q}{edge}]*+{q}(?!{q})|(?!{q}))[^{edge}]*+"
    cell = re.compile(rf"{padding}(?:{enclosed}|({literal}))".encode())
    at = 0
    while (run := usual.match(data, at)) and run.end() < len(data):
        start = max(
            at, *(data.rfind(mark, at, run.end()) + 1 for mark in (ord(separator), _NEWLINE))
        )
        match = cell.match(data, start)
        if match is None:
            line, text = data.count(b"\n", 0, start) + 1, data[start : data.index(b"\n", start)]
            raise InputError(
                f"line {line}: {quoted(text.decode())} has an unmatched quote; correct that cell"
            )
        if match[1]:
            yield match.span(1)
        at = match.end()
