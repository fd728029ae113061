import numpy as np
import pytest

from svmqp.cli import main


@pytest.fixture
def svmqp(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Gives its exit code, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
        return main(words), *capsys.readouterr()

    return call


@pytest.fixture
def write(tmp_path):
    """Write X and y as LIBSVM text, or as CSV if the name says so."""

    def call(name, X, y, base=1):
        rows = zip(np.asarray(X).tolist(), y, strict=True)
        if name.endswith(".csv"):
            lines = [",".join([*(f"x{j}" for j in range(len(X[0]))), "y"])]
            lines += [",".join([*map(repr, x), str(label)]) for x, label in rows]
        else:
            lines = [
                " ".join([str(label), *(f"{j}:{v!r}" for j, v in enumerate(x, base) if v)])
                for x, label in rows
            ]
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return call


@pytest.fixture
def blobs():
    """Overlapping classes 0, 1, …, or with none a real target, on features of unlike scales."""

    def call(classes=2, rows=60, seed=0):
        rng = np.random.default_rng(seed)
        y = np.arange(rows) % (classes or 5)
        X = rng.standard_normal((rows, 3)) + 1.5 * np.c_[np.cos(2 * y), np.sin(2 * y), 0 * y]
        if not classes:
            y = np.sin(X[:, 0]) + X[:, 1] + 0.1 * rng.standard_normal(rows)
        return X * [1, 3, 0.5] + [0, 4, -1], y

    return call
