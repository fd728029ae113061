"""Seeded properties of both readers: exact round trips, and no failure but an InputError."""

import csv
import gzip
import json
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import read_table

from svmqp.core.errors import InputError
from svmqp.files.recipe import Recipe
from svmqp.linalg.arrays import dense

SAMPLES = [
    b'Title\nid,x,"c",y\n1,0.5,red,a\n2,-1e3,"dark, blue",b\n3,?,red,a\n',
    b"0;1;2\n1,5;2.000,5;1\n3;4;0\n",
    b"# a b\n1 2 3\n4 5 6\n",
    b"+1 qid:1 1:0.5 3:2 # c\n-1\n-1 2:1e-3\n",
    b"1 0:1 1:4 2:6\n-1 0:2 1:6 2:18\n",
    gzip.compress(b"1,2,a\n3,4,b\n", mtime=0),
]
PIECES = [
    *(bytes([byte]) for byte in b",;:|\t \n\r\"'#.-e019?\x00\xff\x81"),
    *(b"", b"nan", b"inf", b"1e999", b"qid:", b"sep=;\n", "−".encode(), "\xa0".encode()),
]


@pytest.mark.parametrize("style", ["comma", "decimal comma", "spaces", "libsvm"])
@pytest.mark.parametrize("seed", range(5))
def test_every_float_comes_back_exactly(tmp_path, style, seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 30), rng.integers(2, 8)
    data = rng.standard_normal(shape) * 10.0 ** rng.integers(-300, 300, shape)
    lines = []
    for *x, y in data.tolist():
        cells = [*map(repr, x), repr(y)]
        lines.append(
            {
                "comma": ",".join(cells),
                "decimal comma": ";".join(cells).replace(".", ","),
                "spaces": "  ".join(cells),
                "libsvm": " ".join([repr(y), *(f"{j}:{v!r}" for j, v in enumerate(x, 1))]),
            }[style]
        )
    path = tmp_path / "data"
    path.write_text("\n".join(lines))
    table = read_table(path)
    assert_array_equal(dense(table.X), data[:, :-1])
    assert_array_equal(table.y, data[:, -1])


def outcome(path, **options):
    try:
        return read_table(path, **options)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(len(SAMPLES)))
def test_a_damaged_file_gives_a_sound_table_or_one_line(tmp_path, seed):
    rng = random.Random(seed)
    path = tmp_path / "data"
    path.write_bytes(SAMPLES[seed])
    recipe = read_table(path, missing="mean").recipe
    for _ in range(150):
        data = bytearray(SAMPLES[seed])
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 8])] = rng.choice(PIECES)
        path.write_bytes(data)
        missing = rng.choice(["error", "drop", "mean"])
        trained = outcome(path, missing=missing, precomputed=rng.random() < 0.2)
        for result in (trained, outcome(path, recipe=recipe)):
            if isinstance(result, str):
                assert result.startswith(str(path)), data
                assert len(result.splitlines()) == 1, data
            else:
                assert result.y is None or result.X.shape[0] == len(result.y) > 0, data
                assert result.X.shape[1] == result.recipe.width, data
                assert np.isfinite(dense(result.X)).all(), data
                assert all(len(notice.splitlines()) == 1 for notice in result.notices), data
                stored = json.loads(json.dumps(result.recipe.to_dict()))
                assert Recipe.from_dict(stored) == result.recipe, data


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_csv_module_writes_comes_back(tmp_path, seed):
    rng = random.Random(seed)
    words = ["w" + "".join(rng.choices("ab,;\t\n\"' ", k=5)) + str(i) for i in range(4)]
    rows = [[rng.random(), rng.choice(words), rng.choice(words)] for _ in range(30)]
    with (tmp_path / "data").open("w", newline="") as file:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=quoting)
        writer.writerows([["x", "c", "y"], *rows])
    table = read_table(tmp_path / "data")
    assert table.X[:, 0].tolist() == [row[0] for row in rows]
    assert table.y.tolist() == [" ".join(row[2].split()) for row in rows]
    assert_array_equal(read_table(tmp_path / "data", table.recipe).X, table.X)
