"""Read the files of pinned facts, and compare a signature with a pinned one."""

import ast
import inspect
from pathlib import Path


def read(name):
    """A pin file as {heading: entries}. An entry is indented once, and continues indented twice."""
    text = (Path(__file__).parent / name).read_text(encoding="utf-8")
    sections = {}
    for line in text.replace("\n        ", " ").splitlines():
        if not line or line.startswith("#"):
            continue
        if line.startswith(" "):
            sections[next(reversed(sections))].append(line.strip())
        else:
            sections[line] = []
    return sections


def signature_text(function):
    """The parameters as they are pinned: no annotations, and ... for a default with no literal."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.default
        if default is not parameter.empty and repr(default).startswith("<"):
            default = ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def breaks(pinned, current):
    """The ways in which a call that fits the `pinned` signature could go wrong on `current`."""
    old, new = _parameters(pinned), _parameters(current)
    found = []
    for name, (position, by_keyword, default) in old.items():
        if name not in new:
            found.append(f"{name} is gone")
            continue
        new_position, still_by_keyword, new_default = new[name]
        if position is not None and new_position != position:
            found.append(f"{name} has moved")
        if by_keyword and not still_by_keyword:
            found.append(f"{name} cannot be given by name")
        if default is not None and new_default != default:
            found.append(f"{name} has another default")
    for name, (_, _, default) in new.items():
        if name not in old and default is None and not name.startswith("*"):
            found.append(f"{name} is new and has no default")
    if [name for name in new if name in old] != [name for name in old if name in new]:
        found.append("the order has changed")
    return found


def _parameters(signature):
    """For each name: its position or None, whether it can be a keyword, and its default or None."""
    arguments = ast.parse(f"def function{signature}: pass").body[0].args
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    found = {}
    for position, (argument, default) in enumerate(zip(positional, defaults, strict=True)):
        found[argument.arg] = position, argument in arguments.args, _source(default)
    if arguments.vararg:
        found["*"] = len(positional), False, None
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        found[argument.arg] = None, True, _source(default)
    if arguments.kwarg:
        found["**"] = None, False, None
    return found


def _source(default):
    return None if default is None else ast.unparse(default)


def json_keys(value, path=""):
    """The path to every key, such as ``checks[].claim``."""
    found = set()
    if isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            found |= {inner} | json_keys(item, inner)
    elif isinstance(value, list):
        for item in value:
            found |= json_keys(item, f"{path}[]")
    return found
