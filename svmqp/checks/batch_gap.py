"""The duality gap of every problem in a `Batch`, at exactly the u and b that are claimed.

It is the sum in `checks/pair.py`, with w = Σ u_r φ_row(r). Nothing is repaired or improved here: a
u that is not feasible has an infinite gap, and its problem goes to the ordinary solve.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from svmqp.core.batch import Batch
from svmqp.core.feature_space import blocks
from svmqp.core.terms import Terms
from svmqp.linalg import threads
from svmqp.linalg.arrays import EPS, Floats, Indices


@dataclass(frozen=True, eq=False)
class BatchGaps:
    #: (P − D) / P for each problem, or a little more.
    gap: Floats
    #: Each term's f.
    fitted: Floats


@np.errstate(all="ignore")
def batch_gaps(batch: Batch, u: Floats, b: Floats) -> BatchGaps:
    terms = batch.terms
    in_box = (terms.lower <= u) & (u <= terms.upper) & np.isfinite(u)
    u = np.where(in_box, u, 0.0)  # so that one problem's NaN cannot reach the others
    excess, size = np.abs(batch.sums(u)), batch.sums(np.abs(u))
    feasible = (np.logical_and.reduceat(in_box, batch.starts[:-1])) & (excess <= 64 * EPS * size)

    g, g_noise = _products(batch, u)
    f, t = g + b[batch.problem], terms.target + terms.offset
    s, noise = t - f, g_noise + EPS * (np.abs(f) + np.abs(t))
    may_have_loss = ((s > -noise) & (terms.upper > 0)) | ((s < noise) & (terms.lower < 0))
    kept = np.flatnonzero(may_have_loss | (u != 0))  # the others add 0 to both sums
    terms, u, g, s, noise = terms.take(kept), u[kept], g[kept], s[kept], noise[kept]
    total = partial(np.bincount, batch.problem[kept], minlength=len(batch))
    value = total(u * g / 2 + _shares(terms, 0.0, s))
    shares = np.maximum(_shares(terms, u, s - noise), _shares(terms, u, s + noise))
    difference = total(shares + np.abs(u) * noise) + (1 + np.abs(b)) * excess
    gap = difference / value
    return BatchGaps(np.where(feasible & (value > 0) & (gap >= 0), gap, np.inf), f)


def _shares(terms: Terms, u: Floats | float, s: Floats) -> Floats:
    """L(s) − u·s + L*(u), where L* is the conjugate. At u = 0 it is the loss itself."""
    best = np.where(s > 0, terms.upper, terms.lower)
    best = np.where(terms.ridge > 0, np.clip(s / terms.ridge, terms.lower, terms.upper), best)
    return (best - u) * (s - terms.ridge * (best + u) / 2)


def _products(batch: Batch, u: Floats) -> tuple[Floats, Floats]:
    """Each term's w·φ and its rounding, by one matrix product for the points of each label."""
    row, problem, count = batch.terms.row, batch.problem, len(batch.labels)
    label, support = batch.labels[row], np.flatnonzero(u != 0)
    support_problem = problem[support]
    g, sizes = np.empty((2, len(u)))

    def fill(shared_label: int) -> None:
        members = np.flatnonzero(label == shared_label)
        points, point_place = _distinct(row[members], count)
        problems, problem_place = _distinct(problem[members], len(batch))
        used = support[problem_place[support_problem] >= 0]
        vectors, vector_place = _distinct(row[used], count)
        U = np.zeros((len(problems), len(vectors)))
        np.add.at(U, (problem_place[problem[used]], vector_place[row[used]]), u[used])
        weights, cuts = np.vstack([U, np.abs(U)]), blocks(len(points), len(vectors))
        products = np.hstack([weights @ batch.gram(vectors, points[cut]) for cut in cuts])
        cells = problem_place[problem[members]], point_place[row[members]]
        g[members], sizes[members] = products[cells], products[len(U) :][cells]

    threads.each(fill, np.unique(batch.labels).tolist(), 50 * batch.space.entry_cost * len(u))
    return g, EPS * sizes * np.broadcast_to(batch.space.entry_rounding, count)[row]


def _distinct(values: Indices, count: int) -> tuple[Indices, Indices]:
    """The numbers below `count` that occur, and each number's place among them, or −1."""
    place = np.full(count, -1)
    place[values] = 0
    present = np.flatnonzero(place == 0)
    place[present] = np.arange(len(present))
    return present, place
