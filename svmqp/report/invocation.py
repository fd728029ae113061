"""How ``svmqp compare`` was run, in the words that a report needs."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

#: These choose where the results go, and have no effect on them.
_OUTPUTS = {"file", "html", "json"}


@dataclass(frozen=True)
class Invocation:
    """The value and the default of each parameter, and the notices that loading gave."""

    values: Mapping[str, Any]
    defaults: Mapping[Any, Any]
    notices: Sequence[str] = ()

    @property
    def file(self) -> str | None:
        return self.values.get("file")

    @property
    def command(self) -> str:
        """A shell command that names the file, and whatever is not at its default."""
        flags = []
        for name, default in self.defaults.items():
            if name != "file" and (value := self.values[name]) != default:
                for item in _items(value):
                    flags += [_flag(name)] if item is True else [_flag(name), _text(item)]
        file = [] if self.file is None else [self.file]
        dashed = self.file not in {None, "-"} and file[0].startswith("-")
        words = [*flags, "--", *file] if dashed else [*file, *flags]
        return shlex.join(["svmqp", "compare", *words])

    @property
    def options(self) -> dict[str, str]:
        """Every option that has a value, given or not."""
        return {
            _flag(name): ", ".join(map(_text, items))
            for name in self.defaults
            if name not in _OUTPUTS and (items := _items(self.values[name]))
        }


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _items(value: Any) -> Sequence[Any]:
    if value is None or value is False:
        return ()
    return value if isinstance(value, list | tuple) else [value]


def _text(item: Any) -> str:
    if item is True:
        return "yes"
    return repr(item).removesuffix(".0") if isinstance(item, float) else str(item)
