"""Points, labels, weights and a kernel."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from svmqp.core import gram, limits, validation
from svmqp.core.embedding import narrowed
from svmqp.core.errors import InputError
from svmqp.core.feature_space import (
    Coordinates,
    InnerProducts,
    Space,
    cannot_overflow,
    space_of,
    uncentred,
)
from svmqp.core.kernels import (
    RBF,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    describe,
    is_users,
    kernel_values,
)
from svmqp.display.words import listed, plural
from svmqp.linalg.arrays import Floats, Indices, Matrix, dense, frozen


@dataclass(frozen=True, eq=False, init=False)
class Dataset:
    """A training set, checked and copied.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, d)
        One row for each point; a vector is one feature. With `Precomputed`, the n × n kernel.
    y : array of shape (n,) or (n, 1)
        Labels or real targets. Classifiers take any two values, the later in sort order as +1.
    kernel : Linear, Polynomial, RBF, Precomputed or callable, optional
        A callable takes two matrices and returns K for every pair of their rows.
    sample_weight : array of shape (n,), optional
        Multiplies each row's cost. A row of weight 0 takes no part in the problem.
    class_names : (str, str), optional
        What to call the classes −1 and +1 in reports.
    feature_names : sequence of str, optional
        What to call the columns; by default a DataFrame's own names.
    copy : bool
        With False, a C-ordered float64 X is used in place, and you must not change it afterwards.

    Raises
    ------
    InputError
        For values that are not finite, shapes that differ, or a kernel that is indefinite even on
        Σu = 0.
    """

    X: Matrix
    y: NDArray[Any]
    kernel: Kernel
    sample_weight: Floats
    class_names: tuple[str, str] | None
    feature_names: tuple[str, ...] | None

    def __init__(
        self,
        X: Any,
        y: Any,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        class_names: tuple[str, str] | None = None,
        feature_names: Sequence[str] | None = None,
        copy: bool = True,
    ) -> None:
        names = getattr(X, "columns", None) if feature_names is None else feature_names
        wants_matrix_type = is_users(kernel) and isinstance(X, sparse.spmatrix)
        X = validation.matrix("X", X, copy=copy)
        if wants_matrix_type:
            X = sparse.csr_matrix(X)
        if names is not None and len(names) != X.shape[1]:
            raise InputError(f"{len(names)} feature_names for {X.shape[1]} columns; give one each.")
        if 0 in X.shape:
            raise InputError(f"X has shape {X.shape}; give at least one row and one feature.")
        y = validation.labels(y, X.shape[0])
        weight = validation.weights(sample_weight, X.shape[0])
        kernel = _resolved(Linear() if kernel is None else kernel, X, weight)
        vars(self).update(
            X=X,
            y=y,
            kernel=kernel,
            sample_weight=weight,
            class_names=class_names or _class_names(y[weight > 0]),
            feature_names=None if names is None else tuple(map(str, names)),
        )
        # Building the space checks the kernel. Where no check can fail, it waits until it is used.
        if not (isinstance(kernel, Linear) and cannot_overflow(X)):
            vars(self).update(space=self._make_space())

    @cached_property
    def space(self) -> Space:
        """The points in feature space. For the linear kernel, this may be a centred copy of X."""
        return self._make_space()

    def _make_space(self) -> Space:
        space = space_of(self.X, self.kernel, self.sample_weight)
        self._refuse_indefinite(space)
        return space

    def _refuse_indefinite(self, space: Space) -> None:
        if isinstance(space, InnerProducts) and space.indefinite:
            raise gram.indefinite_error(space.uncentred_rows(slice(None)), describe(self.kernel))

    def require_convex(self, label: str, sums_to_zero: bool) -> None:
        """Raise unless a kernel that is not semidefinite is convex on this formulation's u."""
        self._refuse_indefinite(self.space)
        if not sums_to_zero:
            raise InputError(
                f"the {describe(self.kernel)} is indefinite, and convex only where Σu = 0, which "
                f"{label} does not ensure; use a positive semidefinite kernel, or a quadratic "
                "program with a free intercept b."
            )

    @property
    def is_semidefinite(self) -> bool:
        """Whether K itself is positive semidefinite, and so suits every formulation."""
        space = self.space
        return isinstance(space, Coordinates) or (space.origin is None and not space.indefinite)

    def __repr__(self) -> str:
        return f"Dataset({describe_data(self)})"

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def signs(self) -> Floats:
        """The labels as ±1."""
        classes = sorted_labels(self.y[self.sample_weight > 0])
        if len(classes) == 1:
            found = "one class" if self.sample_weight.all() else "one class with a positive weight"
            raise InputError(
                f"y has only {found} ({label_name(classes[0])}); a classifier needs rows of two."
            )
        if len(classes) > 2:
            shown = listed([label_name(label) for label in classes], limit=6)
            raise InputError(
                f"y has {len(classes)} different values ({shown}) and a classifier takes two; "
                "pick one class against the rest with `positive=...` when loading it."
            )
        return frozen(np.where(self.y == classes[1], 1.0, -1.0))

    @property
    def targets(self) -> Floats:
        """The labels as given, which must be numbers."""
        if self.y.dtype != np.float64:
            raise InputError(
                f"y holds text such as {str(self.y[0])!r} and a regression needs numbers; "
                "use data.signed() to code two classes as ±1."
            )
        return self.y

    def signed(self) -> Dataset:
        """The same data with its two classes coded as ±1."""
        return _twin(self, y=self.signs)

    def with_weights(self, sample_weight: Floats) -> Dataset:
        """The same rows with other weights. Where possible, the two share their `space`."""
        has_matrix = isinstance(self.space, InnerProducts) and self.space.matrix is not None
        if not (has_matrix or isinstance(self.kernel, Linear)):  # The weights set their centre.
            return Dataset(self.X, self.y, self.kernel, sample_weight)
        twin = _twin(self, sample_weight=validation.weights(sample_weight, len(self)))
        vars(twin).pop("signs", None)
        return twin

    @property
    def features(self) -> Matrix:
        """Φ with K = ΦΦᵀ, which stands for X in a formulation. For the linear kernel it is X,
        less its empty columns if it is sparse and more than 100,000 of them are."""
        return self._factor[0]

    @cached_property
    def uncentred_space(self) -> Space:
        """`space` about the true origin, for a model with no intercept to absorb a shift."""
        space = self.space
        if not isinstance(space, Coordinates) or not space.origin.any():
            return space
        if space.linear:
            return uncentred(self.features)
        return replace(uncentred(space.points + space.origin), linear=False)

    def vector(self, w: Floats) -> Floats:
        """The vector of `space` that has the coordinates `w` along the columns of `features`."""
        Phi, pivots = self._factor
        if pivots is None:
            return w
        coefficients = np.zeros(len(self))
        if Phi.any():
            coefficients[pivots] = linalg.solve_triangular(Phi[pivots], w, lower=True, trans="T")
        if isinstance(self.space, Coordinates):
            return np.asarray((self.space.points + self.space.origin).T @ coefficients)
        if self.space.origin is not None:  # the centred points sum to 0, so this is the same vector
            coefficients -= coefficients.mean()
        return coefficients

    def features_of(self, X: Matrix) -> Matrix:
        """The rows that other points would have in `features`."""
        space, (Phi, pivots) = self.space, self._factor
        if isinstance(space, Coordinates) and space.linear:
            return X if space.columns is None else narrowed(X, space.columns)
        if isinstance(space, Coordinates):
            points = space.embed(X) + space.origin
            if pivots is None:
                return points
            K = points @ (space.points[pivots] + space.origin).T
        elif space.origin is None:
            K = self._kernel_against(X, pivots)
        else:  # centred as the training rows were
            K = self._kernel_against(X, np.arange(len(self))) - space.origin
            K = (K - K.mean(axis=1, keepdims=True))[:, pivots]
        return linalg.solve_triangular(Phi[pivots], K.T, lower=True).T

    def _kernel_against(self, X: Matrix, rows: Any) -> Floats:
        if isinstance(self.kernel, Precomputed):
            return dense(X[:, rows])
        return kernel_values(self.kernel, self.space.embed(X), self.space.points[rows])

    @property
    def has_coordinates(self) -> bool:
        """Whether `features` are the coordinates of `space`, and not a factor of K."""
        return isinstance(self.space, Coordinates) and (
            isinstance(self.kernel, Linear) or self.space.points.shape[1] <= len(self)
        )

    @cached_property
    def _factor(self) -> tuple[Matrix, Indices | None]:
        space = self.space
        if isinstance(self.kernel, Linear) and isinstance(space, Coordinates):
            return self.X if space.columns is None else narrowed(self.X, space.columns), None
        if isinstance(space, Coordinates):
            points = space.points + space.origin
            if self.has_coordinates:
                return frozen(points), None
            K = points @ points.T
        else:
            self._refuse_indefinite(space)
            most = limits.MAX_CVXPY_KERNEL_ROWS
            gram.require_room(len(self), most, "a CVXPY problem", "use the native backend")
            K = space.gram(slice(None), slice(None))
        Phi, pivots = gram.factor(K)
        return frozen(Phi), pivots

    def difference(self, other: Dataset) -> str | None:
        """What sets the points of `other` apart from these, if anything does. Labels aside."""
        if self.X is not other.X and not _equal(self.X, other.X):
            return "points"
        if self.kernel != other.kernel:
            return "kernels"
        return None if np.array_equal(self.sample_weight, other.sample_weight) else "weights"


def with_features(data: Dataset, features: Floats) -> Dataset:
    """The same data with another factor of its kernel, to be shown to a builder."""
    return _twin(data, _factor=(features, None))


def without_weights(data: Dataset) -> Dataset:
    """The same points, kernel and labels with every weight 1, to be shown to a builder."""
    return _twin(data, sample_weight=np.ones(len(data)))


def _twin(data: Dataset, **changes: Any) -> Dataset:
    """A copy with some attributes changed. It shares the space, which is built now if need be."""
    twin = copy.copy(data)
    vars(twin).update(changes, space=data.space)
    return twin


def describe_data(data: Dataset) -> str:
    """A data set in one line, for reports."""
    rows, features = data.X.shape
    text = f"{rows:,} rows, "
    if not isinstance(data.kernel, Precomputed):
        text += f"{plural(features, 'feature')}, "
    text += describe(data.kernel)
    if data.class_names and data.class_names != ("-1", "1"):
        text += ", {1!r} (+1) against {0!r} (−1)".format(*data.class_names)
    return text


def sorted_labels(y: NDArray[Any]) -> list[Any]:
    """The distinct labels, in numeric order where they spell numbers: "+1" comes after "-1"."""
    labels: list[Any] = np.unique(y).tolist()
    try:
        return sorted(labels, key=float)
    except ValueError:
        return labels


def label_name(label: float | str) -> str:
    return label if isinstance(label, str) else f"{label:.15g}"


def _class_names(y: NDArray[Any]) -> tuple[str, str] | None:
    classes = sorted_labels(y)
    return (label_name(classes[0]), label_name(classes[1])) if len(classes) == 2 else None


def _equal(A: Matrix, B: Matrix) -> bool:
    if A.shape != B.shape:
        return False
    if sparse.issparse(A) and sparse.issparse(B):
        return bool((A != B).nnz == 0)
    return np.array_equal(dense(A), dense(B))


def _resolved(kernel: Kernel, X: Matrix, weight: Floats) -> Kernel:
    if isinstance(kernel, type) or not (callable(kernel) or isinstance(kernel, Precomputed)):
        raise InputError(
            f"kernel is {kernel!r}; give svmqp.Linear(), svmqp.Polynomial(...), svmqp.RBF(...), "
            "svmqp.Precomputed() or a function of two matrices."
        )
    if isinstance(kernel, Polynomial | RBF) and kernel.gamma == "scale":
        return replace(kernel, gamma=_scale_gamma(X, weight))
    return kernel


def _scale_gamma(X: Matrix, weight: Floats) -> float:
    """1 / (d × variance of all entries), where a weight of 2 counts as two copies of the row."""
    share, width = weight / weight.sum(), X.shape[1]
    mean = float(share @ X.sum(axis=1)) / width
    with np.errstate(over="ignore"):
        if sparse.issparse(X):
            stored = sparse.csr_array(((X.data - mean) ** 2, X.indices, X.indptr), shape=X.shape)
            squares = stored.sum(axis=1) + (width - np.diff(X.indptr)) * np.square(mean)
        else:
            squares = ((X - mean) ** 2).sum(axis=1)
    total = float(share @ squares)
    # Constant X has no scale; X that overflows is refused when its space is built.
    return 1 / total if 1e-28 * width * mean * mean < total < np.inf else 1.0
