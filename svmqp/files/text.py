"""From a path to lines of text: compression, encoding and line ends."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from svmqp.core.errors import InputError

MAX_BYTES = 2**30

_COMPRESSED: dict[str, tuple[bytes, Callable[[IO[bytes]], io.BufferedIOBase]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_UNSUPPORTED = {
    "a zip archive or a workbook": rb"PK\x03\x04",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a Parquet file": rb"PAR1\x15",
    "a NumPy array": rb"\x93NUMPY",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
}
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_SAVE_AS_TEXT = "save the data as CSV or LIBSVM text in UTF-8"


def read_lines(path: str, notices: list[str]) -> list[str]:
    """The lines of a file, or of standard input for ``-``, without their ends."""
    data = _decompress(_read(path))
    for kind, signature in _UNSUPPORTED.items():
        if re.match(signature, data):
            raise InputError(f"this is {kind}; {_SAVE_AS_TEXT}")
    # Joined files have byte-order marks in the middle, and DOS programs end a file with Ctrl-Z.
    text = _decode(data, notices).replace("\ufeff", "").removesuffix("\x1a")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"line {line} holds binary data ({control[0]!r}); {_SAVE_AS_TEXT}")
    return text.split("\n")


def _read(path: str) -> bytes:
    try:
        if path == "-":
            return _read_within_limit(sys.stdin.buffer)
        if Path(path).is_dir():
            raise InputError("this is a folder; name a data file inside it")
        with Path(path).open("rb") as stream:
            return _read_within_limit(stream)
    except FileNotFoundError:
        raise InputError("no such file; check the path") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot be read ({reason}); check the path and permissions") from None


def _decompress(data: bytes) -> bytes:
    for kind, (signature, opener) in _COMPRESSED.items():
        if re.match(signature, data):
            try:
                with opener(io.BytesIO(data)) as stream:
                    return _read_within_limit(stream)
            except (EOFError, OSError, lzma.LZMAError, zlib.error):
                raise InputError(
                    f"the {kind} data is cut short or damaged; copy or download the file again"
                ) from None
    return data


def _read_within_limit(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    # In pieces, because read(MAX_BYTES) reserves that much memory even for a small file.
    data = io.BytesIO()
    while piece := stream.read(2**20):
        data.write(piece)
        if data.tell() > MAX_BYTES:
            raise InputError(
                f"there are more than {MAX_BYTES:,} bytes of text; "
                "use fewer rows, or pass arrays to svmqp.Dataset"
            )
    return data.getvalue()


def _decode(data: bytes, notices: list[str]) -> str:
    evident = _evident_encoding(data)
    try:
        return data.decode(evident or "utf-8")
    except UnicodeDecodeError as error:
        guess = None if evident else _legacy_encoding(data)
        if guess is None:
            raise InputError(
                f"byte {error.start + 1:,} is binary data or damaged text; {_SAVE_AS_TEXT}"
            ) from None
    notices.append(f"the text is not UTF-8 and was read as {guess}")
    return data.decode(guess)


def _evident_encoding(data: bytes) -> str | None:
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if data.startswith(marks):
            return encoding
    # A table is mostly ASCII, so in UTF-16 every other byte is zero.
    even, odd = data[0:4096:2], data[1:4096:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > len(high) / 2 > 10 * low.count(0):
            return encoding
    return None


def _legacy_encoding(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # The detector cannot tell the Latin code pages apart from a few accents, so it chooses freely
    # only where whole words lie outside ASCII.
    if not re.search(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]", data):
        return "cp1252"
    match = from_bytes(data).best()
    return match.encoding if match else None
