"""The inputs on which other SVMs hang or mislead, through the estimators."""

import io
import itertools

import numpy as np
import pytest
from fitted import ALL_TRAPS, values
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_svmlight_file
from support import TRAPS

import svmqp
from svmqp.estimators import SVC, SVR, NuSVC


def fit(name, X=None, labels=None, **changes):
    case = ALL_TRAPS[name]
    kind = {"regression": SVR, "nu-classification": NuSVC}.get(case["task"], SVC)
    given = case["params"] | changes
    settings = {key: value for key, value in given.items() if key in kind().get_params()}
    settings |= {"C": float(given["C"])} if "C" in given else {}
    y = case["y"] if labels is None else np.take(labels, case["y"])
    return kind(**settings).fit(case["X"] if X is None else X, y, given.get("sample_weight"))


@pytest.mark.parametrize("name", [name for name in TRAPS if "error" not in TRAPS[name]["expected"]])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array], ids=["dense", "sparse"])
def test_right_answer(name, container):
    X, expected = container(np.array(TRAPS[name]["X"], dtype=float)), TRAPS[name]["expected"]
    model, f = fit(name, X), np.array(expected["decision_train"])
    assert model.solution_.objective == pytest.approx(expected["objective"], rel=1e-8, abs=0)
    assert_allclose(values(model, X), f, rtol=0, atol=1e-9 * np.abs(f).max())
    assert model.intercept_[0] == pytest.approx(
        expected.get("b", np.mean(expected.get("b_interval", 0))), rel=1e-8, abs=1e-11
    )
    if "w" in expected:
        assert_allclose(sparse.csr_array(model.coef_).toarray(), [expected["w"]], 1e-8, 1e-10)
    if "n_support" in expected:
        assert model.n_support_.sum() == expected["n_support"]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("hard-margin-nonseparable", {}, "not separable"),
        ("nu-at-upper-limit", {"nu": 0.51}, r"0\.5\b"),
        ("nu-below-lower-limit", {}, r"0\.444"),
    ],
)
def test_right_error(name, changes, message):
    with pytest.raises(svmqp.InputError, match=message):
        fit(name, **changes)


def test_an_indefinite_kernel_is_never_passed_off_as_solved():
    with pytest.warns(svmqp.Notice, match="indefinite, so the problem is not convex"):
        model = fit("indefinite-kernel")
    assert np.isnan(model.gap_)
    with pytest.raises(svmqp.InputError, match="not positive semidefinite"):
        svmqp.solve(model.solution_.formulation, model.solution_.data)


def test_the_largest_nu_gives_the_limit_from_below():
    model = fit("nu-at-upper-limit")
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [2 / 3, -11 / 3])


def test_a_column_of_labels_is_a_vector():
    case = TRAPS["column-y-broadcast"]
    with pytest.warns(UserWarning, match="column-vector y"):
        model = SVC(kernel="linear").fit(case["X"], np.c_[case["y"]])
    assert_allclose(model.decision_function(case["X"]), case["expected"]["decision_train"])


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_zero_weights_do_not_shift_the_support(kernel):
    case = TRAPS["zero-weight-support"]
    X = np.array(case["X"])
    X = X @ X.T if kernel == "precomputed" else X
    model = fit("zero-weight-support", X, kernel=kernel)
    assert model.support_.tolist() == case["expected"]["support"]
    assert_allclose(model.decision_function(X), case["expected"]["decision_train"])


def test_takes_what_the_svmlight_loader_gives():
    X, y = load_svmlight_file(
        io.BytesIO(TRAPS["svmlight-int64"]["params"]["svmlight_text"].encode())
    )
    assert_allclose(SVC(kernel="linear").fit(X, y).decision_function(X), [-2, -1, 1, 2])


def test_a_start_at_the_optimum_needs_almost_no_work():
    case, model = TRAPS["warm-start-ignored"], fit("warm-start-ignored", warm_start=True)
    assert model.n_iter_ > 5
    assert model.fit(case["X"], case["y"]).n_iter_ <= 2


def test_probabilities_rise_with_the_decision_value():
    case, model = TRAPS["proba-inverted"], fit("proba-inverted", probability=True)
    calibrated = CalibratedClassifierCV(SVC(gamma=0.8), cv=2).fit(case["X"], case["y"])
    for p in (m.predict_proba(case["X"])[:, 1] for m in (model, calibrated)):
        assert (np.diff(p) >= 0).all()
        assert p[0] < 0.5 < p[-1]


def test_a_pair_has_one_sign_in_binary_and_multiclass_fits():
    case, model = ALL_TRAPS["coef-sign-multiclass"], fit("coef-sign-multiclass")
    X, y = np.array(case["X"]), np.array(case["y"])
    for row, (name, expected) in enumerate(case["expected"]["pairs"].items()):
        rows = np.isin(y, [int(label) for label in name.split("v")])
        pair = SVC(kernel="linear").fit(X[rows], y[rows])
        assert_allclose([model.coef_[row], pair.coef_[0]], [expected["w"]] * 2)
        assert_allclose([model.intercept_[row], pair.intercept_[0]], expected["b"])


@pytest.mark.parametrize("labels", ["".join(order) for order in itertools.permutations("abc")])
def test_a_tied_vote_goes_to_the_larger_margin_under_any_names(labels):
    model = fit("ovo-tie", labels=[*labels])
    query = ALL_TRAPS["ovo-tie"]["params"]["query"]
    assert model.predict(query).tolist() == [labels[1]]
    assert model.classes_[model.decision_function(query).argmax()] == labels[1]


def test_pairwise_decisions_are_positive_for_the_later_class():
    case, model = ALL_TRAPS["ovo-tie"], fit("ovo-tie", decision_function_shape="ovo")
    expected = case["expected"]["pair_decisions_positive_is_later_class"]
    assert_allclose(model.decision_function(case["params"]["query"]), [[*expected.values()]])
