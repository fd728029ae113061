"""Both paths against fresh solves, exact answers and the checks."""

import math
import warnings

import numpy as np
import pytest
from scipy import sparse
from support import EXACT, blobs, exact_problem, floats, line

import svmqp
from svmqp import formulations as fm
from svmqp.paths import cost_path, epsilon_path, systems
from svmqp.paths.systems import kernel_cholesky

COSTS = 0.01, 0.125, 0.25, 0.5, 1.0, 2.0, 10.0, math.inf


def degenerate(seed):
    """Few distinct integers, so that ties, repeats and contradictions are the rule."""
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(2, 30), rng.integers(1, 4)
    X = rng.integers(-2, 3, (rows, width)).astype(float)
    y = rng.choice([-1, 1], rows) if seed % 3 else np.where(X.sum(axis=1) > 0, 1, -1)
    weight = rng.integers(0, 4, rows) if seed % 4 == 1 else np.ones(rows)
    y[:2], weight[:2] = (-1, 1), 1
    X, kernel = [
        (X, None),
        (sparse.csr_array(X), None),
        (X, svmqp.RBF(0.5)),
        (X, svmqp.Polynomial(2, 1, 1)),
        (X @ X.T, svmqp.Precomputed()),
    ][seed % 5]
    return rng, svmqp.Dataset(X, y, kernel, weight)


def assert_matches_a_fresh_solve(path, value, k=1.0):
    own = path.at(value)
    fresh = svmqp.solve(own.formulation, path.data)
    assert (own.backend, own.status) == ("path", fresh.status)
    if own.status == "infeasible":
        return
    assert own.status == "optimal"
    assert own.objective == pytest.approx(fresh.objective, rel=2e-8)
    X, kept = path.data.X, path.data.sample_weight > 0
    f = own.decision_function(X)
    assert f[kept] == pytest.approx(fresh.decision_function(X)[kept], abs=1e-6 * k)
    capacity = (path.diameter / k) ** 2 * (own.dual_coef @ f)
    assert path.radius_margin(value) == pytest.approx(capacity, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("seed", range(60))
def test_the_epsilon_path_on_degenerate_data(seed, slack):
    rng, data = degenerate(seed)
    C = rng.choice(COSTS)
    classifier = svmqp.solve(fm.Classification(C, slack), data)
    if classifier.status == "infeasible":
        with pytest.raises(svmqp.InputError, match=r"no classifier.*not separable"):
            epsilon_path(data, C, slack=slack)
        return
    path = epsilon_path(data, C, slack=slack)
    assert (path.status, path.recoveries) == ("complete", 0)
    assert path.breakpoints[0] == path.a == pytest.approx(svmqp.threshold(classifier).a, abs=1e-7)
    assert path.breakpoints[-1] == (path.infeasible_below or 0)
    assert (np.diff(path.breakpoints) < 0).all()
    inner = path.breakpoints[:-1].tolist()
    for epsilon in (0.0, 0.999, *rng.uniform(0, path.a, 2), *rng.permutation(inner)[:2]):
        assert_matches_a_fresh_solve(path, epsilon, k=1 - epsilon)


@pytest.mark.parametrize("seed", range(80))
def test_the_cost_path_on_degenerate_data(seed):
    rng, data = degenerate(seed)
    path = cost_path(data, math.inf)
    assert (path.status, path.recoveries) == ("complete", 0)
    for C in (*10 ** rng.uniform(-4, 2, 3), *rng.permutation(path.breakpoints.tolist())[:2]):
        assert_matches_a_fresh_solve(path, C)
    assert path.separable == (path.hard_from is not None)
    if path.separable:
        hard = svmqp.solve(fm.Classification(math.inf), data).objective
        assert path.at(path.hard_from).objective == pytest.approx(hard, rel=1e-11)
        assert path.at(0.999 * path.hard_from).objective < (1 - 1e-10) * hard


@pytest.mark.parametrize("name", [n for n, c in EXACT.items() if c["params"]["problem"] == "C"])
def test_exact_classifiers_start_one_path_and_end_the_other(name):
    (classifier, data), expected = exact_problem(name), EXACT[name]["expected"]
    path = epsilon_path(data, classifier.C, slack=classifier.slack)
    assert path.a == pytest.approx(floats(expected["a_max"]), abs=1e-12)
    k = (1 - path.a) / 2
    objective = floats(expected["objective"])
    assert path.at(1 - k).objective == pytest.approx(k * k * objective, rel=1e-11)
    if classifier.slack == "linear" and math.isfinite(classifier.C):
        end = cost_path(data, classifier.C).at(classifier.C)
        assert end.objective == pytest.approx(objective, rel=1e-11)
        assert end.b_interval == pytest.approx(floats(expected["b"]), abs=1e-11)


@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_w_is_affine_between_breakpoints_and_not_across_them(slack):
    path = epsilon_path(blobs(apart=3), 1, slack=slack)
    points = path.breakpoints
    w = np.array([path.at(value).w for value in points])
    middles = np.array([path.at(value).w for value in (points[1:] + points[:-1]) / 2])
    assert middles == pytest.approx((w[1:] + w[:-1]) / 2, abs=1e-11)
    assert np.abs(path.at(points[0] / 2).w - (w[0] + w[-1]) / 2).max() > 1e-3


def test_the_singular_step_moves_multipliers_and_not_w():
    path = epsilon_path(svmqp.load("paper-separable"), 5)
    assert path.breakpoints == pytest.approx([12 / 19, 9 / 19, 3 / 7, 5 / 21, 1 / 7, 0])
    assert [event[1:] for event in path.events[:2]] == [
        (7, "inside", "far edge", "step"),
        (4, "near edge", "short", "singular"),
    ]
    above, below = (path.at(path.a + side) for side in (1e-9, -1e-9))
    assert above.w == pytest.approx(below.w, abs=1e-8)
    assert np.abs(above.dual_coef - below.dual_coef).max() > 1


@pytest.mark.parametrize(
    ("x", "signs", "C"), [([-1, 1], "-+", 1), ([-1, 0, 1], "+-+", 1), ([2, 2], "-+", 3)]
)
def test_a_of_0_and_w_of_0(x, signs, C):
    path = epsilon_path(line(x, signs), C)
    assert (path.status, path.a, path.breakpoints.tolist(), path.events) == ("complete", 0, [0], ())
    assert_matches_a_fresh_solve(path, 0.3, k=0.7)


def test_a_hard_tube_ends_with_a_witness():
    path = epsilon_path(svmqp.load("paper-separable"), math.inf)
    assert (path.status, path.infeasible_below) == ("complete", pytest.approx(12 / 19))
    below = path.at(0.6)
    assert (below.status, below.backend) == ("infeasible", "path")
    assert below.witness @ path.data.X == pytest.approx(0, abs=1e-12)
    assert "below ε = 0.631579, no f keeps" in str(path)
    assert np.isnan(path.radius_margin(0.6))


@pytest.mark.parametrize("C_max", [0.01, 10])
@pytest.mark.parametrize(
    ("x", "signs", "weight", "least"),
    [
        ([-1, 1], "-+", None, 1 / 2),
        ([-1, -1, 1, 1], "--++", None, 1 / 4),
        ([-1, -1, 1, 1, 1], "--+++", [1, 3, 5, 2, 0], 1 / 8),
        ([[-1, 0], [1, 1], [1, -1], [1, 0], [-1, 3], [-1, -1]], "-+++--", None, 1 / 5),
        ([-1, 0, 1], "+-+", None, None),
    ],
)
def test_where_soft_equals_hard(x, signs, weight, least, C_max):
    path = cost_path(line(x, signs, sample_weight=weight), C_max)
    assert (path.hard_from, path.separable) == (pytest.approx(least), least is not None)
    assert ("not separable" in str(path)) == (least is None)


def test_balanced_classes_start_with_every_multiplier_at_its_bound():
    path = cost_path(blobs(), 1)
    start = path.at(1e-9)
    assert np.abs(start.dual_coef) == pytest.approx(1e-9, rel=1e-12)
    assert start.b_interval == pytest.approx((-1, 1))
    for C in path.breakpoints[:8] * 0.99:
        assert_matches_a_fresh_solve(path, C)


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(0.5)], ids=["linear", "rbf"])
def test_keeping_only_the_free_rows_of_k_gives_the_same_path(monkeypatch, kernel, slack):
    weight = np.random.default_rng(0).uniform(1, 2, 60)  # so that b, and each event, is unique
    data = blobs(60, apart=3, kernel=kernel, sample_weight=weight)
    whole = epsilon_path(data, slack=slack), cost_path(data, 10)
    monkeypatch.setattr(kernel_cholesky, "_WHOLE_KERNEL", 0)
    for name in ("_MAX_WIDTH", "_MAX_CELLS"):
        monkeypatch.setattr(systems, name, 0)
    for first, second in zip(
        whole, (epsilon_path(data, slack=slack), cost_path(data, 10)), strict=True
    ):
        assert (second.status, second.recoveries) == ("complete", 0)
        assert second.breakpoints == pytest.approx(first.breakpoints, rel=1e-8)


def test_unscaled_features_lose_no_digits():
    data = svmqp.load("breast-cancer")
    path = cost_path(data, math.inf)
    assert (path.status, path.recoveries) == ("complete", 0)
    assert path.hard_from == pytest.approx(path.breakpoints[-1], rel=1e-7)
    assert {path.at(C).backend for C in path.breakpoints[::100]} == {"path"}


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF()], ids=["linear", "rbf"])
@pytest.mark.parametrize("name", ["heart_scale", "sonar.csv", "a1a"])
def test_both_paths_run_through_public_data(shared, name, kernel):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", svmqp.Notice)
        data = svmqp.load(shared / name, kernel=kernel)
    for path in (epsilon_path(data, 1), cost_path(data, 100)):
        assert (path.status, path.recoveries) == ("complete", 0)
        assert len(path.breakpoints) > 100
        for value in path.breakpoints[:: len(path.breakpoints) // 3] * 0.9999:
            solution = path.at(value)
            assert (solution.status, solution.backend) == ("optimal", "path")
