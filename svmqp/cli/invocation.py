"""How a command was run, in the words that its HTML report shows."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import Any

from typer import Context

#: The parameters that are not flags.
_POSITIONAL = {"file", "files"}
#: These choose where the results go, and have no effect on them.
_OUTPUTS = {"html", "json"}


def changed(context: Context) -> dict[str, Any]:
    """The flags that differ from their defaults, by their names in Python."""
    defaults = {str(parameter.name): parameter.default for parameter in context.command.params}
    return {
        name: context.params[name]
        for name, default in defaults.items()
        if name not in _POSITIONAL and context.params[name] not in (default, (), [])
    }


def command_line(context: Context, files: Sequence[str]) -> str:
    """A shell command that repeats this run."""
    flags = []
    for name, value in changed(context).items():
        for item in _items(value):
            flags.append(flag_name(context, name))
            if item is not True:
                flags.append(_text(item))
    if any(file.startswith("-") and file != "-" for file in files):
        words = [*flags, "--", *files]
    else:
        words = [*files, *flags]
    return shlex.join(["svmqp", str(context.info_name), *words])


def options(context: Context) -> dict[str, str]:
    """Every flag that has a value and bears on the result, whether it was given or not."""
    values = {}
    for parameter in context.command.params:
        name = str(parameter.name)
        items = _items(context.params[name])
        if items and name not in _POSITIONAL | _OUTPUTS:
            values[flag_name(context, name)] = ", ".join(map(_text, items))
    return values


def flag_name(context: Context, name: str) -> str:
    """The flag for a parameter's name in Python."""
    return next(str(each.opts[0]) for each in context.command.params if each.name == name)


def _items(value: Any) -> Sequence[Any]:
    if value is None or value is False:
        return ()
    return value if isinstance(value, list | tuple) else [value]


def _text(item: Any) -> str:
    if item is True:
        return "yes"
    return repr(item).removesuffix(".0") if isinstance(item, float) else str(item)
