"""Refuse, before any work, an output that cannot be written or would destroy an input."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from svmqp.core import atomic
from svmqp.core.errors import InputError


def require_free(outputs: Mapping[str, str | None], inputs: Mapping[str, str]) -> None:
    """`outputs` are keyed by their flags, and `inputs` by what they are."""
    taken = {what: "/dev/stdin" if path == "-" else path for what, path in inputs.items()}
    for flag, path in outputs.items():
        if path is None:
            continue
        if path == "-":
            raise InputError(f"{flag} is '-', but it writes a file; give a path.")
        atomic.require_writable(path)
        for what, other in taken.items():
            if same_file(path, other):
                raise InputError(f"{flag} {path!r} would overwrite {what}; give another path.")
        taken[f"the file of {flag}"] = path


def same_file(first: str, second: str) -> bool:
    try:
        return Path(first).samefile(second) and Path(first).is_file()
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
