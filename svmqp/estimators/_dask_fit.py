"""Fit an estimator on Dask's chunks: its classes, each subproblem, and its attributes."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.core.kernels import Linear
from svmqp.distributed.chunks import Chunks
from svmqp.distributed.labelling import TwoClasses, as_given, encoded_by_sign
from svmqp.distributed.problem import ChunkedProblem, Labelling
from svmqp.distributed.solve import MAX_STEPS, solve
from svmqp.distributed.survey import Survey, survey
from svmqp.estimators import _boundary, _labels
from svmqp.estimators._base import Estimator, MissedTolerance
from svmqp.estimators._dask import blank_row
from svmqp.estimators._linear_estimator import LinearEstimator
from svmqp.linalg import threads
from svmqp.linalg.arrays import Floats
from svmqp.linalg.jit import clock
from svmqp.multiclass import SCHEMES, Predictor, Scheme
from svmqp.multiclass.labels import encoded
from svmqp.multiclass.subproblems import sides

#: A fit on Dask keeps no rows, so these attributes of an earlier fit must go.
_ABOUT_ROWS = "support_", "support_vectors_", "n_support_", "dual_coef_"


def fit(estimator: Estimator, X: Any, y: Any, sample_weight: Any) -> None:
    for name in ("_predictor", *_ABOUT_ROWS):
        estimator.__dict__.pop(name, None)
    _require_supported(estimator)
    formulation, tol = estimator._formulation(), validation.positive("tol", estimator.tol)
    deadline = clock() + validation.time_limit(estimator.time_limit)
    steps = int(min(estimator._native_options().get("max_iter", MAX_STEPS), MAX_STEPS))
    if y is None:
        raise InputError("y is None; give a label or a target for each row.")
    weight = 1.0 if sample_weight is None else sample_weight
    chunks = Chunks(X, y, weight, constant=_constant_column(estimator))
    estimator._begin(blank_row(X))

    if is_classifier(estimator):
        found = survey(chunks, encoded)
        scheme, subproblems = _split(estimator, found)
    else:
        found = survey(chunks, encoded_by_sign)
        totals = np.bincount(found.labels > 0, found.totals, 2).astype(float)
        scheme, subproblems = None, [(as_given, totals)]
    functions, gaps = [], []
    for labelling, totals in subproblems:
        problem = ChunkedProblem.of(chunks, formulation, labelling, totals, found.rows)
        with threads.limited(validation.n_jobs(estimator.n_jobs)):
            solution = solve(chunks, problem, tol, steps, deadline)
        functions.append(_function(problem, solution.x, unit_margin=scheme is not None))
        gaps.append(solution.gap)

    _set_model(estimator, scheme, np.array(functions), problem)
    if not isinstance(estimator, LinearEstimator):
        estimator.shape_fit_ = chunks.shape
    estimator.n_iter_, estimator.gap_ = chunks.passes, max(gaps)
    estimator.fit_status_ = int(not estimator.gap_ <= tol)
    if estimator.fit_status_:
        message = (
            f"{type(estimator).__name__} is not optimal: it stopped with a gap of "
            f"{estimator.gap_:.1e}, above {tol:g}; scale the features (StandardScaler) if you "
            "have not, or raise `time_limit` or `max_iter` if you set one."
        )
        warnings.warn(message, MissedTolerance, stacklevel=4)


def _require_supported(estimator: Estimator) -> None:
    kernel = getattr(estimator, "kernel", "linear")
    if not isinstance(kernel, Linear) and kernel != "linear":
        raise InputError(
            f"kernel is {kernel!r}, and Dask input takes only `kernel='linear'`. To come near "
            "another kernel, fit scikit-learn's Nystroem on a sample, map each chunk through it "
            "with X.map_blocks, and fit on the result; or fit on X.compute(), if memory allows."
        )
    if estimator.backend not in ("auto", "native"):
        raise InputError(
            f"backend is {estimator.backend!r}, and Dask input takes only `backend='native'`."
        )
    if getattr(estimator, "_wants_probabilities", False):
        raise InputError(
            "Dask input does not take `probability=True`; fit without it, and then calibrate on "
            "held-out rows in memory, with CalibratedClassifierCV(FrozenEstimator(fitted))."
        )


def _constant_column(estimator: Estimator) -> float | None:
    """The value of the column that stands for the intercept in LIBLINEAR's problems."""
    if isinstance(estimator, LinearEstimator) and estimator.fit_intercept:
        return validation.positive("intercept_scaling", estimator.intercept_scaling)
    return None


def _split(
    classifier: Estimator, found: Survey
) -> tuple[Scheme, Sequence[tuple[Labelling, Floats]]]:
    """Set the classes. Returns each subproblem's labelling, and the weights of its two sides."""
    labels, _, factors, kept = _labels.classes_of(
        found.labels, found.totals, classifier.class_weight
    )
    classifier.classes_, is_liblinear = labels[kept], isinstance(classifier, LinearEstimator)
    scheme: Scheme = "ovr"
    if not is_liblinear:
        scheme = classifier.multiclass
        validation.choice("multiclass", scheme, SCHEMES)
        classifier._by_pair()  # which checks decision_function_shape
        classifier.class_weight_, classifier._sigmoids = factors[kept], None
    codes, subproblems = np.where(kept, kept.cumsum() - 1, -1), []
    for negative, positive in sides(int(kept.sum()), scheme):
        is_positive = codes == positive
        if negative is not None:
            own = np.where(is_positive | (codes == negative), factors, 0.0)
        elif is_liblinear:  # a class's weight applies only in its own subproblem
            own = np.where(is_positive, factors, kept)
        else:
            own = factors
        totals = np.bincount(is_positive, own * found.totals, 2).astype(float)
        subproblems.append((TwoClasses(labels, np.where(is_positive, 1.0, -1.0), own), totals))
    return scheme if kept.sum() > 2 else "ovo", subproblems


def _function(problem: ChunkedProblem, x: Floats, unit_margin: bool) -> Floats:
    """w, and then f at the centre. A classifier whose margin is a variable predicts with f/ρ."""
    w, z = np.split(x, [len(problem.centre)])
    variables = dict(zip(problem.outline.names, z, strict=True))
    margin = variables.get("rho", 1.0) if unit_margin else 1.0
    if not margin > 0:
        raise InputError("the solve found no margin, and so no classifier; raise `nu`.")
    return np.asarray(np.append(w, problem.intercept(x)) / margin)


def _set_model(
    estimator: Estimator, scheme: Scheme | None, functions: Floats, problem: ChunkedProblem
) -> None:
    """Set what prediction needs. The subproblems share their centre, so any `problem` will do."""
    width, constant = estimator.n_features_in_, _constant_column(estimator)
    weights = functions[:, :width].copy()
    intercepts = functions[:, -1] if constant is None else constant * functions[:, width]
    classes = None if scheme is None else estimator.classes_
    groups = 1 if classes is None else len(classes)
    predictor = Predictor(
        kernel=Linear(),
        scheme=scheme,
        classes=classes,
        support=np.zeros(0, dtype=np.intp),
        support_counts=np.zeros(groups, dtype=np.intp),
        support_vectors=np.zeros((0, width)),
        coefficients=np.zeros((groups - 1 if scheme == "ovo" else len(weights), 0)),
        centre=problem.centre[:width],
        weights=weights,
        intercepts=intercepts,
    )
    estimator._predictor, estimator._kept, estimator.intercept_ = predictor, None, predictor.b
    if isinstance(estimator, LinearEstimator):
        estimator.coef_ = weights[0] if classes is None else weights
        estimator.intercept_ = intercepts if estimator.fit_intercept else 0.0
    if classes is not None:
        estimator._resolution = _boundary.ROUNDING  # beside a margin of 1
