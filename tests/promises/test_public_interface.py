"""A program written against the first release keeps working.

The text files beside this one were taken from that release. Lines may be added to them, and none
changed or taken away. The package may have more than they list.
"""

import importlib
import json
from functools import partial

import pins
import pytest
from public_objects import public_objects, public_tables, write_files

from svmqp import scorecard
from svmqp.cli import main

SIGNATURES = pins.read("signatures.txt")
ATTRIBUTES = pins.read("attributes.txt")
COLUMNS = pins.read("columns.txt")
JSON_KEYS = pins.read("json_keys.txt")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    return public_objects(tmp_path_factory.mktemp("objects"))


@pytest.fixture(scope="module")
def tables(objects):
    return public_tables(objects)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder)
    return folder


def broken(owner, entries):
    """What `owner` no longer offers. An entry is one signature, or names between spaces."""
    found = []
    for entry in entries:
        names, bracket, parameters = entry.partition("(")
        for name in names.split():
            if name not in dir(owner) and not hasattr(owner, name):
                found.append(f"{name} is gone")
            elif bracket:
                current = pins.signature_text(getattr(owner, name))
                found += [f"{name}: {why}" for why in pins.breaks(bracket + parameters, current)]
    return found


@pytest.mark.parametrize("module", SIGNATURES)
def test_functions_and_classes_take_the_same_arguments(module):
    assert broken(importlib.import_module(module), SIGNATURES[module]) == []


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_objects_keep_their_attributes_and_methods(objects, name):
    assert broken(objects[name], ATTRIBUTES[name]) == []


@pytest.mark.parametrize("name", ["Event", "BaselineCheck.regressions[0]"])
def test_named_tuples_unpack_as_they_did(objects, name):
    assert list(objects[name]._fields) == ATTRIBUTES[name][0].split()


@pytest.mark.parametrize("name", COLUMNS)
def test_tables_keep_their_columns_in_order(tables, name):
    pinned = COLUMNS[name][0].split()
    assert [column for column in tables[name].columns if column in pinned] == pinned


@pytest.mark.parametrize("command", JSON_KEYS)
def test_json_keeps_its_keys(command, files, monkeypatch, capsys):
    monkeypatch.chdir(files)
    monkeypatch.setattr("svmqp.cli.scorecard.run", partial(scorecard.run, isolate=False))
    main(command.split()[1:])
    printed = pins.json_keys(json.loads(capsys.readouterr().out))
    pinned = set()
    for entry in JSON_KEYS[command]:
        parent, _, keys = entry.rpartition(": ")
        pinned |= {f"{parent}.{key}" if parent else key for key in keys.split()}
    assert pinned - printed == set()


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        ("(a, b=1, *, c=2, d=3)", []),
        ("(a, b=1, new=0, *, c=2, d=3, newer=0)", []),
        ("(a, *, c=2, d=3)", ["b is gone"]),
        ("(a, new=0, b=1, *, c=2, d=3)", ["b has moved"]),
        ("(a, *, b=1, c=2, d=3)", ["b has moved"]),
        ("(a, /, b=1, *, c=2, d=3)", ["a cannot be given by name"]),
        ("(a, b=1, *, c=5, d=3)", ["c has another default"]),
        ("(a, b=1, *, c=2, d=3, new)", ["new is new and has no default"]),
        ("(a, b=1, *, d=3, c=2)", ["the order has changed"]),
    ],
)
def test_a_signature_may_only_grow(current, expected):
    assert pins.breaks("(a, b=1, *, c=2, d=3)", current) == expected
