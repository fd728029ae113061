"""A certificate holds the exact answer, whatever it was made from."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rational_problems import band, exactly, kernel_matrix, problems
from support import blobs, exact_problem, line

import svmqp
from svmqp import formulations as fm
from svmqp.proofs import certify, solve_exact
from svmqp.proofs.wording import interval


def laplacian(A, B):
    return np.exp(-abs(A[:, None] - B).sum(axis=2))


def width(bounds):
    return bounds[1] - bounds[0]


def assert_encloses(certificate, exact):
    solution, data = certificate.solution, exact.data
    if exact.witness is not None:
        assert certificate.objective[1] == certificate.radius == math.inf
        return
    assert certificate.objective[0] <= exact.objective <= certificate.objective[1]
    assert certificate.b[0] <= exact.b_interval[0] <= exact.b_interval[1] <= certificate.b[1]
    for name in ("m", "a", "m_min", "a_min"):
        bounds, value = getattr(certificate, name), getattr(exact, name)
        assert bounds is None if value is None else bounds[0] <= value <= bounds[1]
    K = kernel_matrix(data)
    if solution.dual_coef is not None and math.isfinite(certificate.radius):
        off = exactly(solution.dual_coef) - exact.dual_coef
        squared = off @ K @ off if exact.w is None else sum((exactly(solution.w) - exact.w) ** 2)
        assert squared <= Fraction(certificate.radius) ** 2
    clear, slack = certificate.inside, certificate.outside
    if exact.a is not None:
        clear, slack = slack, clear
    assert data.sample_weight[[*clear, *slack]].all()
    for b in exact.b_interval:
        f = K @ exact.dual_coef + b
        for i, lo, hi, _ in band(exact.formulation, data):
            assert i not in clear or lo < f[i] < hi
            assert i not in slack or not lo <= f[i] <= hi


@settings(max_examples=100)
@given(problems(), st.integers(0, 2**32))
def test_any_answer_is_enclosed(problem, seed):
    exact, random = solve_exact(*problem), np.random.default_rng(seed)
    good = svmqp.solve(*problem)
    answers = [good, svmqp.solve(*problem, options={"max_iter": 1 + seed % 4})]
    if good.dual_coef is not None:
        noise = 10.0 ** random.integers(-12, 2)
        u, w = (
            None if v is None else v + noise * random.normal(size=len(v))
            for v in (good.dual_coef, good.w)
        )
        answers.append(replace(good, dual_coef=u, w=w))
    for answer in answers:
        assert_encloses(certify(answer), exact)


@settings(max_examples=40)
@given(problems(), st.sampled_from(["osqp", "clarabel"]), st.sampled_from([2, 5, 50]))
def test_a_conic_solver_stopped_early_is_enclosed(problem, backend, steps):
    answer = svmqp.solve(*problem, backend=backend, options={"max_iter": steps})
    assert_encloses(certify(answer), solve_exact(*problem))


@pytest.mark.parametrize("slack", ["linear", "squared"])
@pytest.mark.parametrize("C", [2, 1e12, math.inf])
@pytest.mark.parametrize("label", fm.LABELS[:5])
def test_a_good_answer_gives_tight_bounds(label, C, slack):
    formulation, data = fm.get(label, C=C, epsilon=0.9, slack=slack), blobs(14, apart=6)
    certificate = certify(svmqp.solve(formulation, data, tol=1e-13))
    assert_encloses(certificate, solve_exact(formulation, data))
    assert width(certificate.objective) < 1e-11 * certificate.objective[1]
    assert max(certificate.radius, width(certificate.b)) < 1e-5
    assert len(certificate.inside) + len(certificate.outside) >= 10


def test_the_edges_are_exact_and_not_rounded():
    """y − ε rounds to y here, which would double the slope."""
    data = svmqp.Dataset([0, 1], [2.0**53, 2.0**53 + 2])
    lower, upper = certify(svmqp.solve(fm.Regression(10, 0.25), data)).objective
    assert lower <= 1.5**2 / 2 <= upper


@pytest.mark.parametrize("offset", [0, 2.0**40])
def test_the_rbf_is_the_true_one(offset):
    data = line([offset, offset + 1], "-+", kernel=svmqp.RBF(1e-9))
    certificate = certify(svmqp.solve(fm.Classification(math.inf), data))
    with localcontext(prec=60):
        optimum = 1 / (1 - (-Decimal(1e-9)).exp())  # noqa: RUF032
    lower, upper = certificate.objective
    assert lower <= optimum <= upper
    assert not lower <= 1 / (1 - math.exp(-1e-9)) <= upper  # the rounded matrix's optimum


@pytest.mark.parametrize(
    ("kernel", "epsilon"),
    [(svmqp.Linear(), 1.25), (svmqp.RBF(2), 0.3), (svmqp.RBF(2), 0), (laplacian, 0)],
    ids=["linear", "rbf", "interpolation", "interpolation by a function"],
)
@pytest.mark.parametrize("steps", [2, 10**6])
def test_a_hard_tube_with_both_edges_in_use_has_finite_bounds(kernel, epsilon, steps):
    X = blobs(40).X[[0, *range(40)]]
    data = svmqp.Dataset(X, 3 * X[:, 0] + np.sin(X[:, 1]), kernel)
    best = svmqp.solve(fm.Regression(math.inf, epsilon), data)
    certificate = certify(svmqp.solve(best.formulation, data, options={"max_iter": steps}))
    lower, upper = certificate.objective
    assert lower - 1e-10 <= best.objective <= upper + 1e-10 < math.inf
    assert steps == 2 or upper - lower < 1e-10 * upper


def test_a_hard_tube_that_only_one_line_fits():
    problem = fm.Regression(math.inf, 0.5), svmqp.Dataset([0, 3, 6], [0, 2, 2])
    lower, upper = certify(svmqp.solve(*problem)).objective
    assert lower <= Fraction(1, 18) <= upper < lower + 1e-14


@pytest.mark.parametrize("kernel", [svmqp.Linear(), svmqp.RBF(1)], ids=["linear", "rbf"])
def test_an_infeasible_problem_gets_no_upper_bound(kernel):
    solution = svmqp.solve(fm.Classification(math.inf), line([0, 0, 3], "-+-", kernel=kernel))
    assert certify(solution).objective[0] > 1e20
    for certificate in map(certify, (solution, replace(solution, witness=None))):
        assert (certificate.objective[1], certificate.proven_from) == (math.inf, None)
        assert "give a finite C" in certificate.conclusion


def test_a_false_witness_proves_nothing():
    solution = svmqp.solve(fm.Classification(math.inf), line([0, 2], "-+"))
    assert certify(replace(solution, witness=np.array([-1.0, 1.0]))).objective == (0.5, math.inf)


def test_a_matrix_that_rounding_made_indefinite_is_shifted_and_says_so():
    X, y = blobs(12).X, blobs(12).y
    data = svmqp.Dataset(X, y, kernel=lambda A, B: A @ B.T)
    certificate = certify(svmqp.solve(fm.Classification(), data))
    assert 0 < certificate.kernel_shift < 1e-11
    assert "added to its diagonal" in certificate.notes[0]
    assert "added to the kernel's diagonal" in certificate.conclusion
    K = X @ X.T + certificate.kernel_shift * np.eye(12)
    shifted = solve_exact(fm.Classification(), svmqp.Dataset(K, y, svmqp.Precomputed()))
    assert certificate.a[0] <= shifted.a <= certificate.a[1] < certificate.a[0] + 1e-4


def test_the_conclusion_rounds_up():
    certificate = certify(svmqp.solve(*exact_problem("paper_separable")))
    assert (
        certificate.conclusion == "the correspondence is proven on this data for every ε ≥ 0.6316"
    )
    for upper, shown in [(0, "0"), (0.5, "0.5"), (0.1, "0.1001"), (0.99991234, "0.999913")]:
        assert replace(certificate, a=(0, upper)).conclusion.endswith(f"ε ≥ {shown}")
    assert replace(certificate, a=(0, 1 - 2**-53)).conclusion.endswith("0.99999999999999989")
    assert "not proven: the bound on a reaches 1" in replace(certificate, a=(0, 1)).conclusion
    regressor = certify(svmqp.solve(*exact_problem("real_targets_linear")))
    assert (regressor.a, regressor.proven_from) == (None, None)
    assert "R is not a classifier" in regressor.conclusion


def test_it_shows_itself():
    certificate = certify(svmqp.solve(*exact_problem("paper_nonseparable")))
    assert "6 inside the margin, 1 outside, 2 on its edge or undecided" in str(certificate)
    assert "ε ≥ 0.0834" in certificate._repr_html_()
    plain = json.loads(json.dumps(certificate.to_dict()))
    assert (plain["proven_from"], plain["outside"]) == (0.0834, [0])
    assert interval((-1 / 3, 2 / 3)) == "[-0.3334, 0.6667]"
    assert interval((0.0, math.inf)) == "[0, ∞]"


@dataclass(frozen=True)
class Doubled(fm.Classification):
    def terms(self, data):
        return fm.Classification(2 * self.C).terms(data)


class OtherDual(type(fm.Classification().dual())):
    pass


@pytest.mark.parametrize(
    "formulation",
    [
        Doubled(),
        Doubled().dual(),
        OtherDual(fm.Classification()),
        fm.NuClassification(0.9),
        fm.NuRegression(0.5).dual(),
        fm.OneClass(0.9),
        fm.Classification(slack=1.5),
    ],
    ids=["subclass", "its dual", "subclass of a dual", "nu", "nu dual", "one class", "power"],
)
def test_another_problem_is_refused(formulation):
    with pytest.raises(svmqp.InputError, match="no proof covers"):
        certify(svmqp.solve(formulation, blobs()))
    with pytest.raises(svmqp.InputError, match="no proof covers"):
        solve_exact(formulation, blobs())


def test_it_takes_only_a_solution():
    with pytest.raises(svmqp.InputError, match="give a Solution"):
        certify(blobs())


def test_importing_loads_neither_flint_nor_sklearn():
    code = "import sys, svmqp.proofs; sys.exit(bool({'flint', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_a_is_pinned_down_on_heart_scale(shared):
    solution = svmqp.solve(
        fm.Classification(), svmqp.load(shared / "heart_scale", kernel=svmqp.RBF())
    )
    lower, upper = certify(solution).a
    assert lower < svmqp.threshold(solution).a < upper < lower + 1e-5


def test_it_works_at_thousands_of_rows(shared):
    data = svmqp.load(shared / "svmguide1", kernel=svmqp.RBF())
    certificate = certify(svmqp.solve(fm.Classification(), data))
    assert width(certificate.a) < 1e-5
    assert len(certificate.inside) + len(certificate.outside) > 3000


@pytest.mark.parametrize("precomputed", [True, False])
def test_a_single_precision_kernel_is_not_passed_off_as_semidefinite(precomputed):
    def rounded(A, B):
        return (A @ B.T).astype(np.float32)

    own = blobs(30)
    X, kernel = (rounded(own.X, own.X), svmqp.Precomputed()) if precomputed else (own.X, rounded)
    with pytest.warns(svmqp.Notice, match="single precision"):
        data = svmqp.Dataset(X, own.y, kernel)
    certificate = certify(svmqp.solve(fm.Classification(), data))
    assert (
        certificate.kernel_shift >= -np.linalg.eigvalsh(rounded(own.X, own.X).astype(float))[0] > 0
    )
    assert "added to the kernel's diagonal" in certificate.conclusion
    assert width(certificate.a) < 0.01
    if precomputed:
        with pytest.raises(svmqp.InputError, match="not proven positive semidefinite"):
            solve_exact(fm.Classification(), data)
