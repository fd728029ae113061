"""Empty columns of sparse data change no answer, and cost no memory."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import formulations as fm
from svmqp.core import limits
from svmqp.estimators import SVC
from svmqp.linalg.arrays import dense

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 6)) * (RNG.random((40, 6)) < 0.6)
X[:, 1], X[:, 4] = 50 + RNG.normal(size=40), 0
NEW, Y = RNG.normal(size=(5, 6)) + 50 * (np.arange(6) == 1), np.arange(40) % 3
COLUMNS = np.array([3, 10, 70_000, 150_000, 200_000, 299_999])


def spread(points, width=300_000):
    cells = sparse.csr_array(points)
    return sparse.csr_array(
        (cells.data, COLUMNS[cells.indices], cells.indptr), (len(points), width)
    )


@pytest.mark.parametrize("backend", ["native", "clarabel"])
@pytest.mark.parametrize("kernel", [None, svmqp.RBF(0.3), svmqp.Polynomial(2, 0.01, 1)], ids=str)
def test_a_solution_is_that_of_the_columns_in_use(kernel, backend):
    narrow, wide = (
        svmqp.solve(fm.Classification(), svmqp.Dataset(x, Y > 0, kernel), backend=backend)
        for x in (X, spread(X))
    )
    assert (wide.status, wide.data.features.shape[1] <= 40) == ("optimal", True)
    expected = narrow.decision_function(NEW)
    np.testing.assert_allclose(wide.decision_function(spread(NEW)), expected, atol=1e-5)
    if kernel is None:
        np.testing.assert_allclose(spread(NEW) @ wide.w + wide.b, expected, atol=1e-5)


def test_w_is_left_out_past_its_limit():
    data = svmqp.Dataset(spread(X, limits.MAX_PADDED_WEIGHTS + 1), Y > 0)
    solution = svmqp.solve(fm.Classification(), data)
    assert (solution.status, solution.w) == ("optimal", None)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_an_estimator_is_that_of_the_columns_in_use(kernel):
    narrow, wide = (SVC(kernel=kernel, gamma=0.02, degree=2).fit(x, Y) for x in (X, spread(X)))
    expected = narrow.decision_function(NEW)
    np.testing.assert_allclose(wide.decision_function(spread(NEW)), expected, atol=1e-7)
    np.testing.assert_allclose(wide.intercept_, narrow.intercept_, atol=1e-6)
    if kernel == "linear":
        np.testing.assert_allclose(dense(wide.coef_[:, COLUMNS]), narrow.coef_, atol=1e-9)


def test_the_largest_index_goes_through_every_command_under_a_cap(tmp_path):
    (tmp_path / "data").write_text(
        f"1 1:1 {limits.MAX_INDEX}:1\n2 1:-1 5:2\n1 2:3\n2 7:1\n3 8:1\n3 5:1 8:2\n"
    )
    commands = [
        "compare data --positive 1 --backend native,clarabel --prove",
        "path data --positive 1",
        "train data -o model --kernel rbf",
        "predict model data",
        "train data -o model --scale range --export-libsvm other",
        "predict model data",
    ]
    script = f"from svmqp.cli import main; assert not any(main(c.split()) for c in {commands})"
    capped = ["sh", "-c", 'ulimit -v 4000000 && ulimit -t 120 && OMP_NUM_THREADS=1 exec "$@"', "sh"]
    done = subprocess.run(
        [*capped, sys.executable, "-c", script], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.split()[-6:] == b"1 2 1 2 3 3".split()
