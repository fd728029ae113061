"""From bytes in any encoding to UTF-8, with a plain newline at the end of every line."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from itertools import islice

from svmqp.core.errors import InputError

_BLOCK = 2**18
_UNSUPPORTED = {
    "an old or password-protected Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a NumPy array": rb"\x93NUMPY",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a web page or XML": rb"(?i)\s*+<(!doctype|html|\?xml)",
    "JSON": rb'\s*+(\[\s*+[\[{]|\{\s*+")',
    "ARFF": rb"(?i)(?:\s*+%.*+)*+\s*+@relation\s",
}
# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
_CONTROL = bytes([*range(9), *range(14, 32)])
_SAVE_AS_TEXT = "save the data as CSV or LIBSVM text in UTF-8"


def normalised(data: bytes, encoding: str | None, notices: list[str]) -> bytes:
    """The text as the readers take it. It is copied only if it has to change."""
    for kind, signature in _UNSUPPORTED.items():
        if re.match(signature, data):
            raise InputError(f"this is {kind}; {_SAVE_AS_TEXT}")
    data = _utf8(data, encoding, notices)
    # Joined files have byte-order marks in the middle, and DOS programs end a file with Ctrl-Z.
    data = data.replace(codecs.BOM_UTF8, b"").removesuffix(b"\x1a")
    data = data.replace(b"\f", b"")
    if not data.isascii():  # Text pasted from the web has spaces of no width.
        data = data.replace("\u200b".encode(), b"")
    if b"\r" in data:
        # Python's csv module, used without newline="", ends lines with the first of these.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if found := [at for at in map(data.find, _CONTROL) if at >= 0]:
        line, byte = data.count(b"\n", 0, min(found)) + 1, chr(data[min(found)])
        raise InputError(f"line {line} holds binary data ({byte!r}); {_SAVE_AS_TEXT}")
    return data if data.endswith(b"\n") else data + b"\n"


def blocks(data: bytes | bytearray) -> Iterator[slice]:
    """Runs of whole lines, small enough that work on one needs no memory to speak of."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        yield slice(start, end)
        start = end


def _utf8(data: bytes, encoding: str | None, notices: list[str]) -> bytes:
    known = encoding or _evident_encoding(data)
    try:
        if known and codecs.lookup(known).name != "utf-8":
            return data.decode(known).encode()
        if not data.isascii():
            data.decode()
        return data
    except UnicodeError as error:
        place = f"byte {getattr(error, 'start', 0) + 1:,}"
    if not known and (guess := _legacy_encoding(data)):
        notices.append(f"the text is not UTF-8 and was read as {guess}; --encoding names another")
        return _utf8(data, guess, notices)
    raise InputError(
        f"{place} is not {known or 'UTF-8'} text; give the right --encoding, or {_SAVE_AS_TEXT}"
    )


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
    telling = (data[block] for block in blocks(data) if not data[block].isascii())
    match = from_bytes(b"".join(islice(telling, 4))).best()
    return match.encoding if match else None
