"""Every formulation of the catalogue, against its formula and on each kind of input."""

import math
import pickle

import numpy as np
import pytest
from scipy import sparse
from stated_terms import noisy

import svmqp
from svmqp import formulations as fm
from svmqp.core.solution import primal_values
from svmqp.models import Model


def huber(s, delta):
    s = np.maximum(s, 0)
    return np.where(s <= delta, s**2 / 2, delta * (s - delta / 2))


def hinge(m):
    return np.maximum(1 - m, 0)


#: Each formulation's objective, from w, the weights s, the labels y and the decision values f.
FORMULAS = {
    fm.LeastSquaresClassification(0.7): lambda w, s, y, f: w @ w / 2 + 0.7 * s @ (1 - y * f) ** 2,
    fm.PinballClassification(2, 0.3): lambda w, s, y, f: (
        w @ w / 2 + 2 * s @ np.maximum(1 - y * f, 0.3 * (y * f - 1))
    ),
    fm.PinballClassification(2, 0): lambda w, s, y, f: w @ w / 2 + 2 * s @ hinge(y * f),
    fm.QuantileRegression(2, 0.3): lambda w, s, y, f: (
        w @ w / 2 + 2 * s @ np.maximum(0.3 * (y - f), -0.7 * (y - f))
    ),
    fm.HuberClassification(2, 0.4): lambda w, s, y, f: w @ w / 2 + 2 * s @ huber(1 - y * f, 0.4),
    fm.HuberRegression(2, 0.2, 0.4): lambda w, s, y, f: (
        w @ w / 2 + 2 * s @ huber(abs(y - f) - 0.2, 0.4)
    ),
    fm.NoInterceptClassification(2): lambda w, s, y, f: w @ w / 2 + 2 * s @ hinge(y * f),
    fm.NoInterceptClassification(2, "squared"): lambda w, s, y, f: (
        w @ w / 2 + 2 * s @ hinge(y * f) ** 2
    ),
    fm.NormPenaltyClassification(1.5): lambda w, s, y, f: (
        1.5 * np.linalg.norm(w) + s @ hinge(y * f)
    ),
    fm.ElasticNetClassification(2, 6, 0.5): lambda w, s, y, f: (
        6 * abs(w).sum() + w @ w / 4 + 2 * s @ hinge(y * f)
    ),
    fm.ElasticNetClassification(2, 6, 0): lambda w, s, y, f: (
        6 * abs(w).sum() + 2 * s @ hinge(y * f)
    ),
    fm.ElasticNetClassification(2, 0, 3): lambda w, s, y, f: 1.5 * w @ w + 2 * s @ hinge(y * f),
    fm.ElasticNetClassification(2, 6, 0, "squared"): lambda w, s, y, f: (
        6 * abs(w).sum() + 2 * s @ hinge(y * f) ** 2
    ),
    fm.ElasticNetRegression(0.4, 3): lambda w, s, y, f: s @ (y - f) ** 2 + 3 * w @ w,
    fm.ElasticNetRegression(0.4, 0): lambda w, s, y, f: s @ (y - f) ** 2,
}
CATALOGUE = [*FORMULAS, fm.ReducedHulls(0.06), fm.EnclosingBall(0.3), fm.CrammerSinger(0.7)]
LINEAR_ONLY = fm.ElasticNetClassification, fm.ElasticNetRegression
KERNELS = [svmqp.RBF(0.3), svmqp.Polynomial(2, 0.3, 1)]

every = pytest.mark.parametrize("formulation", CATALOGUE, ids=repr)


def weighted(kernel=None):
    weights = np.random.default_rng(3).integers(0, 4, size=40).astype(float)
    weights[:2] = 1
    return noisy(40, 4, kernel=kernel, sample_weight=weights)


def solved(formulation, data, **settings):
    solution = svmqp.solve(formulation, data, **settings)
    assert solution.status == "optimal", solution.reason
    return solution


@pytest.mark.parametrize("formulation", FORMULAS, ids=repr)
def test_the_objective_is_the_formula(formulation):
    data = weighted()
    solution = solved(formulation, data)
    f = solution.decision_function(data.X)
    assert f == pytest.approx(data.X @ solution.w + solution.b)
    value = FORMULAS[formulation](solution.w, data.sample_weight, data.y, f)
    assert solution.objective == pytest.approx(value, rel=1e-7)


@every
@pytest.mark.parametrize("kernel", [None, *KERNELS], ids=repr)
def test_the_builder_the_terms_and_the_dual_agree(formulation, kernel):
    data = weighted(kernel)
    if kernel and isinstance(formulation, LINEAR_ONLY):
        for backend in ("native", "clarabel"):
            with pytest.raises(svmqp.InputError, match="use the linear kernel"):
                svmqp.solve(formulation, data, backend=backend)
        return
    solution = solved(formulation, data)
    is_conic = isinstance(formulation, fm.NormPenaltyClassification)
    assert solution.backend == ("clarabel" if is_conic else "native")
    as_built = formulation.build(data).problem.solve("CLARABEL")
    assert solution.objective == pytest.approx(as_built, rel=1e-6)
    for problem in (formulation, formulation.dual()):
        other = solved(problem, data, backend="clarabel")
        assert other.objective == pytest.approx(solution.objective, rel=1e-6)
        new = data.X[:5] + 0.1
        assert other.decision_function(new) == pytest.approx(
            solution.decision_function(new), abs=1e-3
        )


@every
def test_a_solution_names_the_variables_of_the_builder(formulation):
    data = noisy(40, 4)
    solution, program = solved(formulation, data), formulation.build(data)
    for name, variable in program.variables.items():
        variable.value = variable.project(solution.variables[name])
    assert program.problem.objective.value == pytest.approx(solution.objective, rel=1e-7)
    assert all(np.max(rule.violation()) < 1e-7 for rule in program.problem.constraints)


@every
def test_a_weight_is_a_number_of_copies_and_sparse_input_changes_nothing(formulation):
    data = weighted()
    copies = np.repeat(np.arange(len(data)), data.sample_weight.astype(int))
    repeated = svmqp.Dataset(sparse.csr_array(data.X[copies]), data.y[copies])
    one, other = solved(formulation, data), solved(formulation, repeated)
    assert other.objective == pytest.approx(one.objective, rel=1e-7)
    assert primal_values(other)["w"] == pytest.approx(primal_values(one)["w"], abs=1e-4)


@every
def test_it_is_stated_with_its_parameters_and_can_be_pickled(formulation):
    statement = formulation.statement()
    assert statement.sense == "minimise"
    first = next(iter(vars(formulation).values()))
    assert f"= {first:g}" in statement.definitions[-1]
    assert pickle.loads(pickle.dumps(formulation)) == formulation


def test_a_statement_has_its_definitions_and_greek_letters():
    statement = fm.HuberRegression(2, 0.25, 0.5).statement()
    assert statement.definitions[0].startswith("H_δ(ξ) =")
    assert statement.definitions[1] == "C = 2, ε = 0.25, δ = 0.5"


@pytest.mark.parametrize(
    ("kind", "bad", "message"),
    [
        (fm.LeastSquaresClassification, {"C": math.inf}, "C is inf; give a finite number above 0"),
        (fm.PinballClassification, {"tau": -0.1}, "tau is -0.1; give 0 ≤ tau ≤ 1"),
        (fm.QuantileRegression, {"tau": 1}, "tau is 1; give 0 < tau < 1"),
        (fm.QuantileRegression, {"tau": "half"}, "tau is 'half'; give a number"),
        (fm.HuberClassification, {"delta": 0}, "delta is 0; give a finite number above 0"),
        (fm.HuberRegression, {"epsilon": -1}, "epsilon is -1; give a finite ε ≥ 0"),
        (fm.NoInterceptClassification, {"slack": "cubic"}, "choose from linear, squared"),
        (fm.ElasticNetClassification, {"l1": -1}, "l1 is -1; give a finite l1 ≥ 0"),
        (fm.ElasticNetRegression, {"radius": 0}, "radius is 0; give a finite number above 0"),
        (fm.ElasticNetRegression, {"ridge": math.nan}, "ridge is nan"),
        (fm.NormPenaltyClassification, {"penalty": 0}, "penalty is 0; give a finite number"),
        (fm.ReducedHulls, {"mu": -1}, "mu is -1; give a finite number above 0"),
        (fm.EnclosingBall, {"nu": 2}, "nu is 2; give 0 < nu ≤ 1"),
        (fm.CrammerSinger, {"C": 0}, "C is 0; give a finite number above 0"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_range(kind, bad, message):
    with pytest.raises(svmqp.InputError, match=message):
        kind(**bad)


def test_the_hulls_of_two_segments():
    data = svmqp.Dataset([0.0, 1, 2, 5, 9], [-1, -1, -1, 1, 1])
    whole, reduced = (solved(fm.ReducedHulls(mu), data) for mu in (1, 0.5))
    assert whole.w == pytest.approx([5 - 2])
    assert reduced.w == pytest.approx([7 - 1.5])
    assert reduced.variables["c"] == pytest.approx([0, 0.5, 0.5, 0.5, 0.5], abs=1e-9)
    assert reduced.objective == pytest.approx(5.5**2 / 2)
    with pytest.raises(svmqp.InputError, match=r"give mu ≥ 0\.5,"):
        svmqp.solve(fm.ReducedHulls(0.4), data)


def test_the_ball_around_a_right_triangle():
    data = svmqp.Dataset([[0.0, 0], [6, 0], [0, 8], [2, 2]], np.zeros(4))
    ball = solved(fm.EnclosingBall(0.01), data)
    assert ball.w == pytest.approx([3, 4])
    assert ball.objective == pytest.approx(25)


def test_crammer_singer_takes_any_labels_and_has_a_column_for_each():
    rng = np.random.default_rng(0)
    codes = np.arange(60) % 3
    X = rng.normal(size=(60, 3)) + 2 * np.eye(3)[codes]
    solution = solved(fm.CrammerSinger(0.5), svmqp.Dataset(X, np.array(["a", "b", "c"])[codes]))
    w, f = solution.variables["w"], solution.decision_function(X)
    assert f == pytest.approx(X @ w.T)
    losses = (f + 1 - np.eye(3)[codes]).max(axis=1) - f[np.arange(60), codes]
    assert solution.objective == pytest.approx((w**2).sum() / 2 + 0.5 * losses.sum())
    with pytest.raises(svmqp.InputError, match="only one class"):
        svmqp.solve(fm.CrammerSinger(), svmqp.Dataset(X, np.zeros(60)))


def test_the_conic_check_is_not_misled_by_the_rounding_in_a_repeated_rows_factor(shared):
    data = svmqp.load(shared / "ionosphere.csv", kernel=svmqp.RBF())
    solved(fm.NormPenaltyClassification(7.3), data)


@pytest.mark.parametrize("kernel", [None, *KERNELS, svmqp.Polynomial(25, 0.02, 1)], ids=repr)
def test_the_ball_predicts_by_distance_in_a_model_file_too(kernel, tmp_path):
    data, new = weighted(kernel), np.random.default_rng(1).normal(size=(7, 4))
    ball = solved(fm.EnclosingBall(0.3), data)
    K, u = data.kernel, ball.dual_coef

    def squared_distances(X):
        return K(X, X).diagonal() - 2 * K(X, data.X) @ u + u @ K(data.X, data.X) @ u

    is_on_edge = (u > 1e-9) & (u < data.sample_weight / (0.3 * data.sample_weight.sum()) - 1e-9)
    f = (squared_distances(data.X[is_on_edge]).mean() - squared_distances(new)) / 2
    assert ball.decision_function(new) == pytest.approx(f, abs=1e-6)
    Model.from_solution(ball).save(tmp_path / "ball.json")
    assert Model.load(tmp_path / "ball.json").decision_function(new).ravel() == pytest.approx(
        f, abs=1e-6
    )


def test_the_ball_cannot_predict_without_the_length_of_a_new_point():
    X = noisy(10, 3).X
    ball = solved(fm.EnclosingBall(0.3), svmqp.Dataset(X @ X.T, np.ones(10), svmqp.Precomputed()))
    with pytest.raises(svmqp.InputError, match=r"need K\(x, x\)"):
        ball.decision_function(X @ X.T)
