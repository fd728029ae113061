"""A predictor, together with the recipe that turns raw data into its input."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.core import atomic, validation
from svmqp.core.errors import InputError
from svmqp.core.kernels import RBF, describe, gamma_of
from svmqp.core.solution import Solution
from svmqp.display.words import plural
from svmqp.files.read import code_like, read_like
from svmqp.files.recipe import Recipe
from svmqp.files.table import Table
from svmqp.linalg.arrays import Floats, Matrix
from svmqp.models import conversion, libsvm_export, storage
from svmqp.models.libsvm_predictor import LibsvmPredictor
from svmqp.models.tasks import Task
from svmqp.multiclass import Predictor, probability, voting


@dataclass(frozen=True, eq=False)
class Model:
    """A trained SVM that keeps its column names, category coding, scaling and labels.

    It comes from `train`, `Model.load`, `Model.from_solution` or `Model.from_estimator`, and
    always takes raw data.

    Attributes
    ----------
    task : {"classification", "regression", "one-class"}
    training : mapping
        A record in plain values: the `status` and `gap` of the fit, its `parameters`, and any
        cross-validation. Prediction does not depend on it.
    """

    task: Task
    training: Mapping[str, Any]
    _recipe: Recipe
    _predictor: Predictor | LibsvmPredictor
    #: The slope and offset of each subproblem's Platt scaling, if there are probabilities.
    _sigmoids: Floats | None = None

    def __repr__(self) -> str:
        classes = self._predictor.classes
        task = self.task if classes is None else f"{len(classes):,} classes"
        features = plural(self._recipe.width, "feature")
        return f"Model({task}, {features}, {describe(self._predictor.kernel)})"

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels that `predict` can give, in the order of `decision_function`; or None."""
        classes, labels = self._predictor.classes, self._recipe.labels
        if classes is None:
            return None
        if not labels.numeric:
            return np.array(self._recipe.spell(classes))
        if labels.positive is not None:  # the predictor's classes are then ±1
            names = self._recipe.spell(classes)
            if len(labels.classes) > 2:  # so one name is "the rest"
                return np.array(names)
            classes = np.array([labels.values[labels.classes.index(name)] for name in names])
        whole = (classes == classes.round()).all() and np.abs(classes).max() <= 2**53
        return classes.astype(np.int64 if whole else np.float64)

    def predict(self, X: Any, **reading: Any) -> NDArray[Any]:
        """A label for each row: one of `classes`, a number, or for one class ±1 (−1 is outside).

        Parameters
        ----------
        X : path, DataFrame, array or sparse matrix
            Raw data, with or without the label. Columns are matched by name where both sides have
            names, and otherwise by position.
        **reading
            `missing`, `label`, `drop`, and for a file `header`, `delimiter` and
            the other arguments of `svmqp.load` that say how it is written.
        """
        return predictions(self, decisions(self, self._table(X, reading)), self.classes)

    def decision_function(self, X: Any, **reading: Any) -> Floats:
        """f(x) for each row, positive for the second of two `classes`. Takes what `predict` does.

        More classes get a column each, and the prediction has the largest: f itself for "ovr",
        and for "ovo" the class's votes plus its summed margin squeezed into (−⅓, ⅓).
        """
        return decision_values(self, decisions(self, self._table(X, reading)))

    def predict_proba(self, X: Any, **reading: Any) -> Floats:
        """For each row, the probability of each of `classes`. Takes what `predict` does.

        A one-class model of LIBSVM's has a column for −1 and one for +1.
        """
        require_probabilities(self)
        return probabilities(self, decisions(self, self._table(X, reading)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all. One of LIBSVM's is written as it came."""
        if isinstance(self._predictor, LibsvmPredictor):
            atomic.write_bytes(path, self._predictor.text.encode())
            return
        storage.write(path, self.task, self.training, self._recipe, self._predictor, self._sigmoids)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read a model file, svmqp's or LIBSVM's. Nothing in it is run.

        Raises
        ------
        InputError
            If the file is cut short, damaged, too large, of another kind or of a newer format.
        """
        return cls(*storage.read(path))

    @classmethod
    def from_solution(
        cls, solution: Solution, *, task: Task | None = None, label: str = "label"
    ) -> Model:
        """The model of any solution that has a decision function. It needs no formulation's code.

        It takes X as the solution's `Dataset` holds it: any scaling or coding that `svmqp.load`
        did is not part of the model.

        Parameters
        ----------
        solution : Solution
        task : {"classification", "regression", "one-class"}, optional
            Whether to predict a class by the sign of f, f itself, or ±1 for inside and outside.
            By default the first if the formulation fitted ±1, the last if it fitted only +1, and
            otherwise a regression.
        label : str
            The column to score against, in files that have a header.
        """
        return cls(*conversion.of_solution(solution, task, label))

    @classmethod
    def from_estimator(cls, estimator: Any, *, label: str = "label") -> Model:
        """The model of a fitted estimator from `svmqp.estimators`.

        `label` names the column to score against, in files that have a header.
        """
        return cls(*conversion.of_estimator(estimator, label))

    def export_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write a model with which LIBSVM predicts the same from the same raw data.

        Raises
        ------
        InputError
            With the reason, if LIBSVM's format cannot hold this model, or if LIBSVM's
            arithmetic would predict otherwise with it.
        """
        if isinstance(self._predictor, LibsvmPredictor):
            self.save(path)
            return
        text = libsvm_export.text(self.task, self._recipe, self._predictor, self._sigmoids)
        atomic.write_text(path, text)

    def _table(self, X: Any, reading: Mapping[str, Any]) -> Table:
        if isinstance(X, str | os.PathLike):
            return read_like(X, self._recipe, **reading)
        if isinstance(self._predictor, LibsvmPredictor) and not reading and np.ndim(X) == 2:
            X = self._as_libsvm_rows(validation.matrix("X", X))
        return code_like(X, self._recipe, **reading)

    def _as_libsvm_rows(self, X: Matrix) -> Matrix:
        """LIBSVM's file does not give the data's width, so an array may be wider than the model."""
        rows = sparse.csr_array(X)
        return rows[:, : self._recipe.width] if self._recipe.precomputed else rows


def recipe_of(model: Model) -> Recipe:
    return model._recipe


def decisions(model: Model, table: Table) -> Floats:
    """f(x) for each row of a coded table, in one column for each subproblem."""
    predictor = model._predictor
    with np.errstate(over="ignore", invalid="ignore"):
        values = predictor.decisions(table.X)
        if table.beyond is not None and isinstance(predictor.kernel, RBF):
            # Features that training never saw add to the row's distance from every support vector.
            fading = np.exp(-gamma_of(predictor.kernel) * table.beyond)[:, None]
            values = (values - predictor.intercepts) * fading + predictor.intercepts
        overflows = ~np.isfinite(np.abs(values).sum(axis=1))
    if overflows.any():
        raise InputError(
            f"the {describe(predictor.kernel)} overflows on row {overflows.argmax() + 1:,}; "
            "correct its values."
        )
    return values


def predictions(model: Model, values: Floats, names: NDArray[Any] | None = None) -> NDArray[Any]:
    """The prediction for each row of `decisions`. `names` stand in for the predictor's classes."""
    predictor = model._predictor
    if model.task == "regression":
        return values[:, 0]
    if predictor.classes is None:
        return np.where(values[:, 0] > 0, 1, -1)
    classes = predictor.classes if names is None else names
    if isinstance(predictor, LibsvmPredictor):
        return np.asarray(classes[predictor.scores(values).argmax(axis=1)])
    return classes[voting.winners(values, predictor.sides)]


def decision_values(model: Model, values: Floats) -> Floats:
    """From `decisions` to what `Model.decision_function` returns."""
    predictor = model._predictor
    if values.shape[1] == 1:
        return values[:, 0]
    if isinstance(predictor, LibsvmPredictor):
        return predictor.scores(values)
    return voting.scores(values, predictor.sides)


def require_probabilities(model: Model) -> None:
    predictor = model._predictor
    has_marks = isinstance(predictor, LibsvmPredictor) and predictor.density_marks is not None
    if model._sigmoids is not None or has_marks:
        return
    if model.task == "classification":
        raise InputError("this model has no probabilities; train it with `probability=True`.")
    raise InputError(f"this is a {model.task} model, and has no probabilities of classes.")


def probabilities(model: Model, values: Floats) -> Floats:
    """From `decisions` to what `Model.predict_proba` returns."""
    predictor = model._predictor
    if model._sigmoids is None:
        assert isinstance(predictor, LibsvmPredictor)
        inside = predictor.inlier_probabilities(values[:, 0])
        return np.column_stack([1 - inside, inside])
    if not predictor.sides:  # LIBSVM trains on a single class
        return np.ones((len(values), 1))
    return probability.of_classes(values, model._sigmoids, predictor.sides)


def most_probable(model: Model, probabilities: Floats) -> NDArray[Any]:
    """The class that LIBSVM's -b 1 predicts. Near a boundary, it may not be that of the votes."""
    assert model._predictor.classes is not None
    return np.asarray(model._predictor.classes[probabilities.argmax(axis=1)])


def class_names(model: Model) -> list[str] | None:
    """The classes as the training file spells them."""
    classes = model._predictor.classes
    return None if classes is None else model._recipe.spell(classes)
