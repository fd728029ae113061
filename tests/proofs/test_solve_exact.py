"""The optimum in fractions."""

import json
import math
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rational_problems import assert_exactly_right, exactly, problems
from support import EXACT, blobs, exact_problem, line

import svmqp
from svmqp import formulations as fm
from svmqp.proofs import solve_exact
from svmqp.proofs.exact_check import accepted
from svmqp.proofs.exact_terms import exact_terms
from svmqp.proofs.kernels import gram_of
from svmqp.proofs.pivoting import PivotResult, pivot

CASES = {name: case for name, case in EXACT.items() if case["params"]["problem"] in {"C", "R"}}


def by_pivoting(formulation, data, guess):
    terms, gram = exact_terms(formulation, data), gram_of(data)
    outcome = pivot(terms, gram, terms.repaired(guess), math.inf)
    return accepted(formulation, data, terms, gram, outcome)


@pytest.mark.parametrize("route", ["primal", "dual", "no guess"])
@pytest.mark.parametrize("name", CASES)
def test_case_is_reproduced_exactly(name, route):
    params, expected = CASES[name]["params"], CASES[name]["expected"]
    formulation, data = exact_problem(name)
    given = {"C": params["C"], "epsilon": params["eps"]}
    formulation = replace(formulation, **{k: Fraction(v) for k, v in given.items() if v})
    if route == "no guess":
        exact = by_pivoting(formulation, data, np.zeros(len(data)))
    else:
        exact = solve_exact(formulation.dual() if route == "dual" else formulation, data)
    found = {
        "objective": exact.objective,
        "w": exact.w,
        "w_norm_sq": exact.squared_norm,
        "g": exact.decision_function(data.X) - exact.b,
        "b": exact.b_interval,
        "m_min": exact.m_min,
        "m_max": exact.m,
        "a_min": exact.a_min,
        "a_max": exact.a,
    }
    if expected["dual_unique"]:
        named = exact.variables if route == "dual" else exact.multipliers
        found |= {"coef": exact.dual_coef, "alpha": named.get("alpha")}
    for key, value in found.items():
        if expected[key] is None:
            assert value is None, key
        else:
            assert np.ravel(value).tolist() == exactly(np.ravel(expected[key])).tolist(), key
            assert {type(number) for number in np.ravel(value)} == {Fraction}


@settings(max_examples=120)
@given(problems(), st.integers(0, 2**32))
def test_pivoting_from_any_guess_ends_at_the_same_optimum(problem, seed):
    formulation, data = problem
    exact = solve_exact(formulation, data)
    assert_exactly_right(exact)
    for guess in (np.zeros(len(data)), np.random.default_rng(seed).normal(size=len(data))):
        other = by_pivoting(formulation, data, guess)
        assert_exactly_right(other)
        for name in ("status", "objective", "b_interval", "m", "a_min"):
            assert getattr(other, name) == getattr(exact, name)


def test_pivoting_settles_what_floats_cannot_see():
    tiny = 2.0**-52
    data = line([0, 1, 1 + tiny, 2], "--++")
    exact = solve_exact(fm.Classification(math.inf), data)
    assert exact.w.tolist() == [2 / Fraction(tiny)]


def test_a_good_guess_takes_one_step():
    exact = solve_exact(fm.Regression(3, 0.2), blobs(40))
    assert exact.iterations == 1
    assert_exactly_right(exact)


@pytest.mark.parametrize("kind", ["optimum", "ray"])
@pytest.mark.parametrize("C", [1, math.inf])
@pytest.mark.parametrize("alpha", [[0, 0], [0.25, 0.25], [0.5, 0], [0.5 + 2**-53] * 2])
def test_a_point_that_is_not_optimal_is_never_accepted(kind, C, alpha):
    from svmqp.proofs.rationals import rationals

    formulation, data = fm.Classification(C), line([0, 2], "-+")
    outcome = PivotResult(kind, rationals(np.array(alpha, float)), 0)
    with pytest.raises(ArithmeticError, match="KKT"):
        accepted(formulation, data, exact_terms(formulation, data), gram_of(data), outcome)


def test_a_float_is_the_rational_that_it_is():
    data = line([-1, 1], "-+")
    assert solve_exact(fm.Classification(0.1), data).w[0] == 2 * Fraction(0.1) != Fraction(1, 5)
    assert solve_exact(fm.Classification(Fraction(1, 10)), data).w[0] == Fraction(1, 5)


@pytest.mark.parametrize("label", fm.LABELS)
def test_names_match_those_of_a_float_solution(label):
    formulation, data = fm.get(label, C=2, epsilon=0.25, slack="squared"), blobs(12)
    exact, rough = solve_exact(formulation, data), svmqp.solve(formulation, data)
    for kind in ("variables", "multipliers"):
        ours, theirs = getattr(exact, kind), getattr(rough, kind)
        assert sorted(ours) == sorted(theirs)
        for name in ours:
            np.testing.assert_allclose(np.array(ours[name], float), theirs[name], atol=1e-10)


def test_an_infeasible_problem_has_an_exact_witness():
    data = line([0, 1, 3], "-+-")
    exact = solve_exact(fm.Classification(math.inf), data)
    assert (exact.status, exact.objective) == ("infeasible", None)
    assert exact.witness.tolist() == [Fraction(-2, 3), 1, Fraction(-1, 3)]
    assert solve_exact(fm.Regression(math.inf, 0.5).dual(), data).status == "unbounded"
    with pytest.raises(svmqp.InputError, match="not separable"):
        exact.decision_function([[0]])


def test_the_time_limit_gives_a_status_and_no_numbers():
    exact = solve_exact(fm.Classification(), blobs(), time_limit=1e-9)
    assert (exact.status, exact.objective, exact.dual_coef) == ("limit", None, None)
    assert "allow more time" in str(exact)


@pytest.mark.parametrize("kernel", [svmqp.RBF(1), lambda A, B: A @ B.T], ids=["rbf", "function"])
def test_a_kernel_that_may_not_be_rational_is_refused(kernel):
    with pytest.raises(svmqp.InputError, match="use certify"):
        solve_exact(fm.Classification(), blobs(kernel=kernel))


def test_an_indefinite_matrix_is_refused_and_the_remedy_works():
    X, y = blobs(12).X, blobs(12).y
    with pytest.raises(svmqp.InputError, match="semidefinite") as error:
        solve_exact(fm.Classification(), svmqp.Dataset(X @ X.T, y, svmqp.Precomputed()))
    K = X @ X.T + float(str(error.value).split("add ")[1].split()[0]) * np.eye(12)
    assert_exactly_right(solve_exact(fm.Classification(), svmqp.Dataset(K, y, svmqp.Precomputed())))


def test_it_shows_itself_and_is_immutable():
    exact = pickle.loads(pickle.dumps(solve_exact(*exact_problem("two_thresholds"))))
    assert repr(exact) == "ExactSolution(C: optimal, objective 3/8)"
    assert "any in [-1/2, 1/2]" in str(exact)
    assert "1/5" in exact._repr_html_()
    with pytest.raises(ValueError, match="read-only"):
        solve_exact(*exact_problem("two_thresholds")).w[0] = 0
    long = replace(exact, objective=Fraction(10**5000 + 1, 3 * 10**5000))
    assert "≈0.333333333333333" in str(long)


def test_the_plain_values_keep_every_digit():
    exact = solve_exact(fm.Classification(C=5), svmqp.load("paper-separable"))
    plain = json.loads(json.dumps(exact.to_dict()))
    assert (plain["w"], plain["a"], plain["b_interval"]) == (["2/7"], "12/19", ["-3/7", "-3/7"])
    assert plain["witness"] is None
    assert replace(exact, b=Fraction(1, 10**5000)).to_dict()["b"] == "1/1" + "0" * 5000


@pytest.mark.parametrize("solver", [svmqp.solve, solve_exact])
def test_new_rows_must_have_the_training_columns_in_order(solver):
    frame = pd.DataFrame({"u": [0, 1, 3], "v": [2, 0, 1]})
    solution = solver(fm.Classification(), svmqp.Dataset(frame, [-1, 1, 1]))
    assert solution.decision_function([0, 2]) == solution.decision_function(frame[:1])
    for wrong in frame[["v", "u"]], frame[["u"]]:
        with pytest.raises(svmqp.InputError, match="same features in the same order"):
            solution.decision_function(wrong)
