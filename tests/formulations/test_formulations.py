"""Each builder against its terms, and the maps between the builders."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from support import blobs

import svmqp
from svmqp import formulations as fm

KINDS = {"linear": (0.7, "linear"), "squared": (0.7, "squared"), "hard": (math.inf, "linear")}
WEIGHTS = np.resize([1.0, 2.5, 0.5], 30)


def evaluate(formulation, data, variables):
    """The built problem's objective and worst violation at these values."""
    program = formulation.build(data)
    assert program.variables.keys() == variables.keys()
    for name, variable in program.variables.items():
        variable.value = variables[name]
    violations = [np.max(rule.violation()) for rule in program.problem.constraints]
    return program.problem.objective.value, max(violations)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("label", fm.LABELS)
def test_the_terms_optimum_is_the_builders(label, kind):
    C, slack = KINDS[kind]
    # Both edges are in play, for the hard tube too.
    data = blobs(width=26 if kind == "hard" else 3, apart=3, sample_weight=WEIGHTS)
    formulation = fm.get(label, C=C, epsilon=0.3, slack=slack)
    solution = svmqp.solve(formulation, data)
    value, violation = evaluate(formulation, data, solution.variables)
    assert violation <= 1e-12
    assert value == pytest.approx(solution.objective, rel=1e-11)
    assert label[0] == "C" or (solution.dual_coef * data.y < 0).any()

    program = formulation.build(data)
    assert program.problem.is_dpp()
    assert program.problem.solve(solver=cp.CLARABEL) == pytest.approx(solution.objective, rel=1e-6)
    for name, rule in program.constraints.items():
        np.testing.assert_allclose(rule.dual_value, solution.multipliers[name], atol=1e-4)


def family(slack, epsilon):
    classifier = fm.Classification(2, slack)
    C = classifier.as_regression(epsilon).C
    return [
        fm.get(label, C=2 if label in {"C", "CD"} else C, epsilon=epsilon, slack=slack)
        for label in fm.LABELS
    ]


@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_maps_carry_optima_between_every_pair(slack):
    data = blobs(sample_weight=WEIGHTS)
    solutions = [svmqp.solve(formulation, data) for formulation in family(slack, 0.9)]
    assert svmqp.threshold(solutions[0]).a < 0.9
    for source, target in itertools.combinations(solutions, 2):
        route = fm.find_map(source.formulation, target.formulation, data)
        for point, goal in ((route.forward(source), target), (route.backward(target), source)):
            assert point.objective == pytest.approx(goal.objective, rel=1e-12)
            for got, want in (
                (point.variables, goal.variables),
                (point.multipliers, goal.multipliers),
            ):
                assert got.keys() == want.keys()
                for name in got:
                    np.testing.assert_allclose(got[name], want[name], atol=1e-11)


@pytest.mark.parametrize("slack", ["linear", "squared"])
def test_substitutions_keep_any_feasible_point_feasible(slack):
    data, rng = blobs(), np.random.default_rng(1)
    R = fm.Regression(3, 0.4, slack)
    w, b = rng.normal(size=3), 0.3
    miss = data.y - data.X @ w - b
    slacks = {"xi": miss - 0.4, "xi_star": -miss - 0.4}
    variables = {"w": w, "b": b} | {k: v.clip(min=0) + rng.random(30) for k, v in slacks.items()}
    point = fm.Point(variables, {}, evaluate(R, data, variables)[0])

    first = R.reduction(data)
    route = first.then(first.target.reduction(data))
    carried = route.forward(point)
    value, violation = evaluate(route.target, data, carried.variables)
    assert route.target.label == "R''"
    assert violation == 0
    assert value == pytest.approx(carried.objective) == pytest.approx(point.objective / 0.6**2)
    for name, back in route.inverse().forward(carried).variables.items():
        np.testing.assert_allclose(back, variables[name])


def test_maps_that_do_not_meet_do_not_compose():
    step = fm.Regression().reduction(blobs())
    with pytest.raises(svmqp.InputError, match="first map ends at SignedRegression"):
        step.then(step)


@pytest.mark.parametrize(
    ("spelling", "label"),
    [("R″", "R''"), ("Rpp", "R''"), ("rd′", "RD'"), ("R′′", "R''"), ('CD"', "CD''"), ("Cp", "C'")],
)
def test_labels_have_several_spellings(spelling, label):
    assert fm.get(spelling, C=5, epsilon=0.9).label == label


def test_a_dual_shares_its_primals_parameters():
    primal = fm.ScaledRegression(C=5, epsilon=0.9, slack="squared")
    dual = primal.dual()
    assert (dual.C, dual.epsilon, dual.slack, dual.dual()) == (5, 0.9, "squared", primal)


def test_the_theorems_partner():
    assert fm.Classification(4).as_regression(0.75) == fm.Regression(1, 0.75)
    assert fm.Classification(4, "squared").as_regression(0.75) == fm.Regression(4, 0.75, "squared")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fm.Classification(C=0), "C is 0; give a number above 0"),
        (lambda: fm.Classification(C=math.nan), "C is nan"),
        (lambda: fm.Classification(C="1"), "C is '1'"),
        (lambda: fm.Classification(slack="hinge"), "slack is 'hinge'; choose from linear, squared"),
        (lambda: fm.Regression(epsilon=-0.1), "epsilon is -0.1"),
        (lambda: fm.Regression(epsilon=math.inf), "epsilon is inf"),
        (lambda: fm.SignedRegression(epsilon=1), "epsilon is 1; give 0 ≤ ε < 1"),
        (lambda: fm.ScaledRegression(epsilon=1), "epsilon is 1"),
        (lambda: fm.Classification().as_regression(1.5), "epsilon is 1.5"),
        (lambda: fm.get("Q"), "no formulation 'Q'; choose from C R"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises(svmqp.InputError, match=message):
        make()


def test_negating_the_objective_leaves_the_multipliers():
    negation = fm.Map(fm.Classification(), fm.Classification(), value_scale=-2)
    point = negation.forward(fm.Point({"b": 1.0}, {"alpha": 3.0}, 5.0))
    assert (point.multipliers["alpha"], point.objective) == (6, -10)
