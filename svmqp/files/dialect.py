"""What the user says about how a file is written. Whatever is left open is detected."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Literal

from svmqp.core.errors import InputError

_DELIMITERS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Dialect:
    """The arguments of `load` that settle an ambiguous file."""

    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    index_base: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            raise InputError(f"header is {self.header!r}; give True, False or None.")
        if self.decimal not in (".", ",", None):
            raise InputError(f"--decimal is {self.decimal!r}; give '.' or ','.")
        if self.index_base not in (0, 1, None):
            raise InputError(f"--index-base is {self.index_base!r}; give 0 or 1.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or mark not in "\t !$%&*,/:;=@\\^_`|~"):
            raise InputError(
                f"--delimiter is {self.delimiter!r}; give tab, space or one mark such as ';'."
            )
        try:
            if self.encoding is not None:
                "1".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"--encoding is {self.encoding!r}; give a name such as utf-8, cp1252 or shift_jis."
            ) from None

    @property
    def separator(self) -> str | None:
        """The character that `delimiter` stands for."""
        given = self.delimiter
        return None if given is None else _DELIMITERS.get(str(given).lower(), str(given))

    def allow(self, kind: str, *used: str) -> None:
        """Refuse a setting that this kind of file has no use for: it would be ignored unseen."""
        for field in fields(self):
            if field.name not in used and getattr(self, field.name) is not None:
                flag = "--" + field.name.replace("_", "-")
                raise InputError(f"{kind} has no use for {flag}; leave it out")
