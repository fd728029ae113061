"""Any formulation as a scikit-learn estimator."""

import pickle
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from fitted import clusters, problem, values
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import svmqp
from svmqp import formulations as fm
from svmqp.estimators import SVC, SVR, FormulationClassifier, FormulationRegressor, NuSVC, NuSVR


@dataclass(frozen=True)
class Hinge(svmqp.Formulation):
    C: float = 1.0

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.pos(1 - cp.multiply(data.signs, data.features @ w + b))
        return svmqp.Program(
            cp.Minimize(cp.sum_squares(w) / 2 + self.C * data.sample_weight @ loss)
        )


class Squares(svmqp.Formulation):
    """A plain class, with a value that it derives from its parameter."""

    def __init__(self, alpha=1.0):
        self.alpha, self._cost = alpha, 1 / alpha

    def build(self, data):
        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = data.sample_weight @ cp.square(data.targets - data.features @ w - b)
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) + self._cost * loss))


class Forgetful(Squares):
    def __init__(self, alpha=1.0, unused=0):
        super().__init__(alpha)


@estimator_checks.parametrize_with_checks(
    [FormulationClassifier(fm.Classification(2, "squared")), FormulationRegressor(fm.Regression())]
)
def test_scikit_learns_checks_on_a_formulation(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("named", "general"),
    [
        (SVC(C=3), FormulationClassifier(fm.Classification(3))),
        (NuSVC(nu=0.4), FormulationClassifier(fm.NuClassification(0.4))),
        (SVR(epsilon=0.2), FormulationRegressor(fm.Regression(1, 0.2))),
        (NuSVR(nu=0.4), FormulationRegressor(fm.NuRegression(0.4, 1))),
    ],
)
def test_the_named_estimators_are_special_cases(named, general):
    X, y = problem(type(named))
    assert_array_equal(values(general.fit(X, y), X), values(named.fit(X, y), X))


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", svmqp.RBF(0.3)])
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_builder_alone_gives_the_built_in_classifier(kernel, multiclass):
    (X, y), new = clusters(), clusters(seed=1)[0]
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    settings = {"kernel": kernel, "multiclass": multiclass, "class_weight": {1: 2}}
    own = FormulationClassifier(Hinge(2), **settings).fit(X, y, weight)
    assert own.gap_ <= 1e-8
    assert_allclose(
        values(own, new), values(SVC(C=2, **settings).fit(X, y, weight), new), atol=1e-3
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "name"),
    [
        (FormulationClassifier(Hinge(), kernel="linear"), SVC(kernel="linear"), "C"),
        (FormulationRegressor(Squares(), kernel="linear"), Ridge(), "alpha"),
    ],
    ids=["dataclass", "plain class"],
)
def test_a_grid_search_reaches_the_formulations_parameters(ours, theirs, name):
    X, y = clusters(2)
    found = GridSearchCV(ours, {f"formulation__{name}": [0.3, 30]}, cv=2).fit(X, y)
    expected = GridSearchCV(theirs, {name: [0.3, 30]}, cv=2).fit(X, y)
    scores = [search.cv_results_["mean_test_score"] for search in (found, expected)]
    assert_allclose(*scores, atol=1e-6)
    assert getattr(found.best_estimator_.formulation, name) == expected.best_params_[name]
    assert ours.get_params()[f"formulation__{name}"] == 1


def test_setting_a_parameter_leaves_the_given_formulation_alone():
    given = Squares(2)
    model = FormulationRegressor(Squares()).set_params(formulation__alpha=4, formulation=given)
    assert (given.alpha, model.formulation.alpha) == (2, 4)


def test_a_dual_has_its_primals_parameters():
    model = FormulationClassifier(fm.Classification().dual()).set_params(formulation__primal__C=5)
    assert model.formulation == fm.Classification(5).dual()


def test_a_users_formulation_survives_pickle_and_clone():
    X, y = problem(SVR)
    model = FormulationRegressor(Squares(0.5)).fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(X), model.predict(X))
    assert_array_equal(clone(copy).fit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("formulation", "change", "message"),
    [
        (Hinge(), {"formulation__D": 1}, "no parameter 'D'; choose from C"),
        (Forgetful(), {"formulation__alpha": 2}, "set self.unused = unused"),
        (fm.Classification(), {"formulation__C": -1}, "C is -1"),
        (Hinge, {}, "formulation is the class Hinge"),
    ],
)
def test_a_bad_formulation_or_parameter_is_named(formulation, change, message):
    with pytest.raises(svmqp.InputError, match=message):
        FormulationClassifier(formulation).set_params(**change).fit(*clusters())


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_formulation_for_all_the_classes_is_solved_once(kernel, classes):
    (X, y), new = clusters(classes, rows=30), clusters(seed=1)[0]
    model = FormulationClassifier(fm.CrammerSinger(2), kernel=kernel, gamma=0.5).fit(X, y)
    data = svmqp.Dataset(X, y, svmqp.RBF(0.5) if kernel == "rbf" else None)
    f = svmqp.solve(fm.CrammerSinger(2), data).decision_function(new)
    assert_allclose(values(model, new), f if classes > 2 else f[:, 1] - f[:, 0], atol=1e-8)
    assert model.solution_.formulation == fm.CrammerSinger(2)


def test_max_iter_limits_the_native_solver_on_a_builder_too():
    with pytest.warns(svmqp.Notice, match="raise max_iter"):
        model = FormulationClassifier(Hinge(), max_iter=2).fit(*clusters(2))
    assert model.solution_.backend == "native"
    estimator_checks.check_class_weight_classifiers("Hinge", FormulationClassifier(Hinge()))
