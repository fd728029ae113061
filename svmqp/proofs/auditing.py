"""How far a fitted scikit-learn SVC or SVR is from the optimum, and what that changes."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from svmqp.core import validation
from svmqp.core.frozen import FrozenMapping
from svmqp.core.kernels import describe
from svmqp.display.plain import plain
from svmqp.display.summary import Displayed, Summary
from svmqp.display.words import plural
from svmqp.linalg.arrays import Floats, Indices
from svmqp.proofs.wording import Bounds, above, interval, kernel_note

if TYPE_CHECKING:
    from svmqp.proofs.fit_bounds import FitBounds
    from svmqp.proofs.predictions import PredictionBounds

_MOST_PAIRS_SHOWN = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Shortfall:
    """The `objective`, `optimum`, `excess` and `distance` of an `Audit`, for a pair of classes."""

    objective: Bounds
    optimum: Bounds
    excess: Bounds
    distance: Bounds


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Audit(Shortfall, Displayed):
    """What is proven about a fitted estimator. Each pair of numbers is (lower, upper).

    Attributes
    ----------
    verdict : {"optimal", "suboptimal", "inconclusive"}
        Whether `excess` is proven to be within `tol`, or above it, or neither.
    objective, optimum : (float, float)
        The primal value P of the estimator's own w and b, and the optimal value P*. With several
        classes, these are sums over the pairs.
    excess : (float, float)
        (P − P*)/P.
    distance : (float, float)
        ‖w − w*‖ in feature space, with the w of all the pairs laid end to end.
    pairs : mapping
        For a classifier, the same four for each pair of labels.
    kernel_shift : float
        As in `Certificate`.
    """

    verdict: Literal["optimal", "suboptimal", "inconclusive"]
    tol: float
    pairs: Mapping[Any, Shortfall]
    kernel_shift: float
    _predictions: PredictionBounds

    def __repr__(self) -> str:
        return f"Audit({self.verdict}, excess in {interval(self.excess, 3)})"

    def decision_bounds(self, X: Any = None, *, diagonal: Any = None) -> tuple[Floats, Floats]:
        """Lower and upper bounds on the decision values, or an SVR's predictions, at every optimum.

        With several classes there is a column for each pair, as in scikit-learn's "ovo". With a
        precomputed or callable kernel, the bounds for a new row assume that K stays positive
        semidefinite when that row is added.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix, optional
            As for the estimator's `predict`. By default, the training rows.
        diagonal : array, optional
            K(x, x) for each row of X. New rows need it if the kernel is precomputed.
        """
        lower, upper = self._predictions.bounds(X, diagonal)
        return (lower[:, 0], upper[:, 0]) if lower.shape[1] == 1 else (lower, upper)

    def could_change(
        self, X: Any = None, *, diagonal: Any = None, atol: float | None = None
    ) -> Indices:
        """The rows whose prediction is not proven to be that of every optimum.

        Parameters
        ----------
        X, diagonal
            As for `decision_bounds`.
        atol : float, optional
            The change in an SVR's prediction that counts. By default, the estimator's own `tol`.
        """
        return np.flatnonzero(self._predictions.changes(X, diagonal, atol)[0])

    def will_change(
        self, X: Any = None, *, diagonal: Any = None, atol: float | None = None
    ) -> Indices:
        """Those of `could_change` whose prediction is proven to differ from every optimum's."""
        return np.flatnonzero(self._predictions.changes(X, diagonal, atol)[1])

    def to_dict(self) -> dict[str, Any]:
        """The verdict, the bounds and the training rows in doubt, as plain values."""
        names = "verdict tol objective optimum excess distance kernel_shift"
        values = {
            **{name: getattr(self, name) for name in names.split()},
            "pairs": [{"classes": pair, **asdict(part)} for pair, part in self.pairs.items()],
            "could_change": self.could_change().tolist(),
            "will_change": self.will_change().tolist(),
        }
        return plain(values)

    def summary(self) -> Summary:
        estimator, data = self._predictions.estimator, self._predictions.data
        could, will = len(self.could_change()), len(self.will_change())
        changes = f"the optimum changes {will:,} of the {len(data):,}"
        if not self.pairs:
            changes += f" by more than {estimator.tol:g}"
        if could > will:
            changes += f", and may change {could - will:,} more"
        facts = {
            "Data": f"{plural(len(data), 'row')}, {describe(data.kernel)}",
            "Objective": interval(self.objective),
            "Optimum": interval(self.optimum),
            "Excess": f"{interval(self.excess, 3)} of the objective (tol {self.tol:g})",
            "‖w − w*‖": interval(self.distance, 3),
            "Predictions": changes,
        }
        table = []
        if len(self.pairs) > 1:
            worst = sorted(self.pairs.items(), key=lambda item: -item[1].excess[1])
            table = [["Worst pairs", "Excess at most", "‖w − w*‖ at most"]] + [
                ["{} and {}".format(*pair), above(part.excess[1]), above(part.distance[1])]
                for pair, part in worst[:_MOST_PAIRS_SHOWN]
            ]
        notes = kernel_note(data, self.kernel_shift)
        if estimator.fit_status_:
            notes += ("The estimator stopped at its max_iter.",)
        return Summary(self.verdict, " ".join(repr(estimator).split()), facts, table, notes)


def audit(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    tol: float = 1e-8,
    time_limit: float | None = None,
) -> Audit:
    """Prove how far a fitted scikit-learn SVC or SVR is from the optimum of its own problem.

    The problem is solved again and that answer is certified, so each bound holds from both sides.

    Parameters
    ----------
    estimator : sklearn.svm.SVC or sklearn.svm.SVR
        Fitted, with any kernel but the sigmoid.
    X, y, sample_weight
        What its `fit` was given.
    tol : float
        The relative excess over the optimum that still counts as "optimal".
    time_limit : float, optional
        Seconds for solving again. If they run out, the bounds are wider.

    Returns
    -------
    Audit

    Raises
    ------
    InputError
        For any other estimator, or data that it cannot have been fitted on: data that contradicts
        its support vectors, or misses its optimality conditions by more than its `tol` and
        LIBSVM's rounding explain. Other wrong data goes unnoticed.
    """
    from svmqp.proofs.fit_bounds import bound_fit
    from svmqp.proofs.fitted import read_estimator
    from svmqp.proofs.kernels import gram_of
    from svmqp.proofs.predictions import PredictionBounds, predicted

    tol, seconds = validation.positive("tol", tol), validation.time_limit(time_limit)
    data, fits = read_estimator(estimator, X, y, sample_weight)
    gram = gram_of(data)
    parts = [bound_fit(estimator, fit, data, gram, seconds / len(fits)) for fit in fits]
    whole = _shortfall(parts)
    pairs = {
        tuple(estimator.classes_[sorted(part.fit.classes)].tolist()): _shortfall([part])
        for part in parts
        if part.fit.classes
    }
    return Audit(
        **vars(whole),
        verdict=_verdict(whole.excess, tol),
        tol=tol,
        pairs=FrozenMapping(pairs),  # type: ignore[arg-type]
        kernel_shift=gram.shift,
        _predictions=PredictionBounds(copy.copy(estimator), data, parts, predicted(estimator, X)),
    )


def _verdict(excess: Bounds, tol: float) -> Literal["optimal", "suboptimal", "inconclusive"]:
    least, most = excess
    if most <= tol:
        return "optimal"
    return "suboptimal" if least > tol else "inconclusive"


def _shortfall(parts: Sequence[FitBounds]) -> Shortfall:
    """The bounds for the sum of these problems."""
    from svmqp.proofs.rationals import ONE, ZERO, outward, root_above, root_below

    least_objective = sum((part.objective[0] for part in parts), ZERO)
    most_objective = sum((part.objective[1] for part in parts), ZERO)
    least_optimum = sum((max(part.optimum.lower, ZERO) for part in parts), ZERO)
    most_optimum = min(sum((part.optimum.upper for part in parts), ZERO), most_objective)
    least_square = sum((part.distance[0] ** 2 for part in parts), ZERO)
    most_square = sum((part.distance[1] ** 2 for part in parts), ZERO)

    least_excess = ONE - most_optimum / least_objective if least_objective > most_optimum else ZERO
    most_excess = ONE - least_optimum / most_objective if most_objective else ZERO
    return Shortfall(
        objective=outward(least_objective, most_objective),
        optimum=outward(least_optimum, most_optimum),
        excess=outward(least_excess, most_excess),
        distance=outward(root_below(least_square), root_above(most_square)),
    )
