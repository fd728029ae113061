"""The ν forms, their theorem, and their links to the plain forms."""

import math

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from support import NU_EXACT, NU_TRAPS, backend_params, blobs, floats, line

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer, Backend

#: νS is not a whole number on these sets, so b and ρ are unique, and w is not 0.
FORMS = fm.NuClassification(0.7213), fm.NuRegression(0.8117, C=2), fm.OneClass(0.3119)
KERNELS = {"linear": svmqp.Linear(), "rbf": svmqp.RBF(0.5), "poly": svmqp.Polynomial(2, 0.5, 1)}
FIVE = line([-3, -1, 1, 2, 6], "--+++")
C_STAR = 8 / 117


def offset(data, **settings):
    """With the origin far from the points, so that one class has a linear answer."""
    return svmqp.Dataset(data.X + 3, data.y, **settings)


def named(solution):
    return {**solution.variables, **solution.multipliers}


@pytest.mark.filterwarnings("ignore:nu is 0.5, for which:svmqp.Notice")
@pytest.mark.parametrize("dual", [False, True], ids=["primal", "dual"])
@pytest.mark.parametrize("backend", backend_params("native", "osqp", "ecos", "clarabel"))
@pytest.mark.parametrize("name", NU_EXACT)
def test_exact_case(name, backend, dual):
    case = NU_EXACT[name]
    params, expected = case["params"], case["expected"]
    label = {"nu-SVC": "nuC", "nu-SVR": "nuR"}[params["problem"]] + "D" * dual
    formulation = fm.get(label, nu=float(floats(params["nu"])), C=float(floats(params["C"] or 1)))
    data = svmqp.Dataset(floats(case["X"]), floats(case["y"]))
    tol = 1e-7 if (backend, dual) == ("ecos", True) else 1e-8  # ECOS stalls early on duals
    solution = svmqp.solve(formulation, data, backend=backend, tol=tol)

    assert solution.status == "optimal"
    found = {"w": solution.w, "b": solution.b_interval, "objective": solution.objective}
    found |= {"rho": named(solution).get("rho"), "eps": named(solution).get("epsilon")}
    if expected["dual_unique"] and backend == "native":
        found["coef"] = solution.dual_coef
    if expected["C_star"] not in {None, "inf"}:
        found["C_star"] = svmqp.threshold(solution).C_star
    for key, value in found.items():
        if expected[key] is not None:
            tolerance = 1e-12 if backend == "native" else 1e-6
            np.testing.assert_allclose(value, floats(expected[key]), rtol=0, atol=tolerance)


def test_the_largest_nu_takes_the_limit_from_below():
    case = NU_TRAPS["nu-at-upper-limit"]
    data = svmqp.Dataset(case["X"], case["y"])
    solution = svmqp.solve(fm.NuClassification(0.5), data)
    rho = solution.variables["rho"]
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(-8))
    assert (solution.w[0] / rho, solution.b / rho) == pytest.approx((2 / 3, -11 / 3))
    assert solution.b_interval == (-math.inf, pytest.approx(-20))
    assert svmqp.threshold(solution).C_all == 0
    with pytest.raises(svmqp.InputError, match=r"nu is 0\.51.*give nu ≤ 0\.5\."):
        svmqp.solve(fm.NuClassification(0.51), data)


@pytest.mark.parametrize("backend", backend_params("native", "clarabel", "libsvm"))
def test_a_nu_with_no_classifier_names_the_range(backend):
    case = NU_TRAPS["nu-below-lower-limit"]
    data = svmqp.Dataset(case["X"], case["y"])
    with pytest.warns(svmqp.Notice, match=r"0\.444444 < nu ≤ 1"):
        solution = svmqp.solve(fm.NuClassification(0.3), data, backend=backend)
    assert (solution.w[0], solution.b, solution.variables["rho"], solution.objective) == (0,) * 4
    with pytest.raises(svmqp.InputError, match=r"0\.444444 < nu ≤ 1"):
        svmqp.threshold(solution)
    assert svmqp.threshold(svmqp.solve(fm.NuClassification(0.445), data)).rho > 0


def test_only_copies_of_a_point_cancel_under_the_rbf_kernel():
    data = line([0, 0, 1, 2, 3], "+-+-+", kernel=svmqp.RBF(1))
    with pytest.warns(svmqp.Notice, match=r"0\.4 < nu ≤ 0\.8"):
        svmqp.solve(fm.NuClassification(0.3), data)


def test_one_class_says_when_the_origin_is_among_the_points():
    with pytest.warns(svmqp.Notice, match=r"origin lies among.*0\.75 < nu"):
        solution = svmqp.solve(fm.OneClass(0.5), svmqp.Dataset([-1, 1, 0, 5], np.zeros(4)))
    assert (solution.w[0], solution.b) == (0, 0)


@pytest.mark.parametrize("nu", [0, 1e-200, -1, 1.5, math.nan, "half"])
def test_a_bad_nu_is_named(nu):
    for kind in (fm.NuClassification, fm.NuRegression, fm.OneClass):
        with pytest.raises(svmqp.InputError, match="nu is"):
            kind(nu)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.label)
def test_builders_agree_with_the_terms(form, kernel):
    weights = np.random.default_rng(1).integers(0, 4, 30) / 2
    data = offset(blobs(), kernel=KERNELS[kernel], sample_weight=weights)
    exact = svmqp.solve(form, data, tol=1e-12)
    assert exact.status == "optimal"
    for formulation in (form, form.dual()):
        program = formulation.build(data)
        assert program.problem.solve("CLARABEL") == pytest.approx(exact.objective, rel=1e-6)
        other = svmqp.solve(formulation, data, backend="clarabel", tol=1e-10)
        assert svmqp.compare(exact, other).verdict == "holds"


@pytest.mark.parametrize("rows", [200, 2_500])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.label)
def test_native_agrees_with_scikit_learn(form, kernel, rows):
    data = offset(blobs(rows, apart=2), kernel=KERNELS[kernel])
    y = data.X[:, 1] + data.y if form.label == "nuR" else data.y
    data = svmqp.Dataset(data.X, y, data.kernel)
    solution = svmqp.solve(form, data, tol=1e-10)
    kind = {"nuC": svm.NuSVC, "nuR": svm.NuSVR, "O": svm.OneClassSVM}[form.label]
    peer = kind(**vars(form), kernel=kernel, gamma=0.5, tol=1e-7).fit(data.X, y)
    theirs = (peer.predict if form.label == "nuR" else peer.decision_function)(data.X)
    ours = solution.decision_function(data.X)
    ours /= solution.variables["rho"] if form.label == "nuC" else 1
    assert solution.status == "optimal"
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.label)
def test_weights_sparsity_and_warm_starts_change_nothing(form):
    base, counts = offset(blobs(40)), np.random.default_rng(2).integers(0, 4, 40)
    repeated = svmqp.solve(form, svmqp.Dataset(base.X.repeat(counts, 0), base.y.repeat(counts)))
    data = svmqp.Dataset(sparse.csr_array(base.X), base.y, sample_weight=counts)
    starts = [None, svmqp.solve(type(form)(0.8), data), svmqp.solve(fm.Classification(), data)]
    for start in starts:
        weighted = svmqp.solve(form, data, start=start)
        np.testing.assert_allclose([*weighted.w, weighted.b], [*repeated.w, repeated.b], rtol=1e-9)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.label)
def test_a_wrong_answer_is_caught_and_bounded(form):
    data = offset(blobs())
    exact = svmqp.solve(form, data)
    for factor in (0, 0.5, 1 + 1e-2 * np.cos(np.arange(30)), 3 + np.cos(np.arange(30))):

        class Wrong(Backend):
            def answers(self, task, u=factor * exact.dual_coef):
                yield Answer(dual_coef=u, w=1.01 * exact.w)

        wrong = svmqp.solve(form, data, backend=Wrong())
        lower = svmqp.solve(form.dual(), data, backend=Wrong()).objective
        assert wrong.status == "inaccurate"
        assert lower - 1e-12 * abs(lower) <= exact.objective < wrong.objective
        assert np.linalg.norm(wrong.w - exact.w) <= wrong.w_error


@pytest.mark.parametrize("backend", backend_params("native", "clarabel"))
@pytest.mark.parametrize(("share", "verdict"), [(0.2, "holds"), (1, "holds"), (1.05, "fails")])
def test_the_threshold_is_sharp(share, verdict, backend):
    svc = fm.NuClassification(0.5)
    first = svmqp.solve(svc.dual(), FIVE, backend=backend, tol=1e-10)
    second = svmqp.solve(svc.as_regression(share * C_STAR), FIVE, backend=backend, tol=1e-10)
    assert svmqp.compare(first, second).verdict == svmqp.compare(second, first).verdict == verdict


@pytest.mark.parametrize("seed", range(25))
def test_the_theorem_and_the_links_on_degenerate_data(seed):
    rng = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], 8)
    data = svmqp.Dataset(rng.integers(-2, 3, (8, 2)) + 2 * y[:, None], y)
    nu = rng.choice([0.5, 0.6, 0.75, 1])
    svc = svmqp.solve(fm.NuClassification(nu), data)
    found = svmqp.threshold(svc)
    assert found.C_all <= found.C_star

    below, above = (svmqp.solve(fm.NuRegression(nu, s * found.C_star), data) for s in (0.9, 1.1))
    assert svmqp.compare(svc, below).verdict == "holds"
    assert svmqp.compare(svc, above).verdict == "fails"
    plain = svmqp.solve(fm.Classification(1 / found.rho).dual(), data)
    assert svmqp.compare(plain, svc).verdict == "holds"
    assert svmqp.threshold(plain).a == pytest.approx(found.a, abs=1e-12)
    tube = fm.Regression(above.formulation.C, max(above.variables["epsilon"], 0))
    assert svmqp.compare(above, svmqp.solve(tube, data)).verdict == "holds"


def test_targets_mu_plus_or_minus_h_scale_the_threshold():
    svc = svmqp.solve(fm.NuClassification(0.5), FIVE)
    shifted = svmqp.Dataset(FIVE.X, 7 + 3 * FIVE.y)
    for share, verdict in ((1, "holds"), (1.05, "fails")):
        svr = svmqp.solve(fm.NuRegression(0.5, share * 3 * C_STAR), shifted)
        assert svmqp.compare(svc, svr).verdict == verdict


def test_a_plain_form_that_is_not_the_partner_names_the_one_that_is():
    svc, svr = (
        svmqp.solve(f, FIVE) for f in (fm.NuClassification(0.5), fm.NuRegression(0.5, 0.05))
    )
    with pytest.raises(svmqp.InputError, match=r"partner is Classification\(C=0\.12307"):
        svmqp.compare(svc, svmqp.solve(fm.Classification(1), FIVE))
    with pytest.raises(svmqp.InputError, match=r"partner is Regression\(C=0\.05, epsilon=0\.5937"):
        svmqp.compare(svr, svmqp.solve(fm.Regression(0.05, 0.1), FIVE))


@pytest.mark.parametrize("dual", [False, True], ids=["primal", "dual"])
def test_the_nu_regressor_is_linked_to_the_plain_classifier(dual):
    svr = fm.NuRegression(0.5, 0.05)
    svr = svmqp.solve(svr.dual() if dual else svr, FIVE)
    plain = svmqp.solve(fm.Classification(8 / 65), FIVE)
    assert svmqp.compare(svr, plain).verdict == svmqp.compare(plain, svr).verdict == "holds"
    with pytest.raises(svmqp.InputError, match=r"partner is Classification\(C=0\.12307"):
        svmqp.compare(svr, svmqp.solve(fm.Classification(1), FIVE))


def test_maps_carry_a_solution_there_and_back():
    svc, svr = (
        svmqp.solve(f, FIVE) for f in (fm.NuClassification(0.5), fm.NuRegression(0.5, 0.05))
    )
    route = fm.find_map(svr.formulation, svc.formulation, FIVE)
    for point, solution in ((route.forward(svr), svc), (route.backward(svc), svr)):
        assert named(point).keys() == named(solution).keys()
        assert point.objective == pytest.approx(solution.objective)
        for name, value in named(solution).items():
            np.testing.assert_allclose(named(point)[name], value, atol=1e-12)
