"""The paired percentile bootstrap.

Items that are alike in every column are one cell. Drawing items with replacement is the same as drawing
the cells' counts from a multinomial, and two classifiers on two classes have only eight cells.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reqlib.analysis import metrics

Statistic = Callable[[pd.DataFrame, np.ndarray], Any]
BATCH = 2_000_000  # counts held at once


@dataclass(frozen=True)
class Estimate:
    """A statistic on the sample, and on each resample. One that is undefined on a resample is left out."""

    value: Any
    draws: np.ndarray

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        if np.isnan(self.draws).all():
            return self.value * np.nan, self.value * np.nan
        low, high = np.nanquantile(self.draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return low, high

    @property
    def p(self) -> Any:
        """Two-sided, against zero; never below what the number of resamples can show."""
        tail = np.minimum((self.draws <= 0).sum(axis=0), (self.draws >= 0).sum(axis=0))
        defined = (~np.isnan(self.draws)).sum(axis=0)
        return np.minimum(1, 2 * (tail + 1) / (defined + 1)) * metrics.ratio(defined, defined)


def bootstrap(
    items: pd.DataFrame,
    statistic: Statistic,
    *,
    strata: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    resamples: int = 10_000,
    seed: int = 0,
) -> Estimate:
    """Resample the rows of `items`: within each stratum, or whole clusters, or both. A row keeps its pairs.

    `statistic(cells, weights)` gets the distinct rows and a matrix of their counts, a row a resample, as
    the functions in `metrics` take them. It returns a number, or a vector, for each resample.
    Give only the columns that it reads: the fewer the cells, the faster.
    """
    if items.empty:
        return Estimate(np.nan, np.array([np.nan]))
    stratum = _codes(np.zeros(len(items)) if strata is None else strata)
    cell = _codes(stratum, *(column for _, column in items.items()))
    cells = items.iloc[np.unique(cell, return_index=True)[1]]
    counts = np.bincount(cell)
    cluster = None if clusters is None else _codes(clusters)
    if cluster is not None and _codes(cluster, stratum).max() > cluster.max():
        raise ValueError("A cluster lies in several strata: resample by one or the other.")

    random = np.random.default_rng(seed)

    def draw(size: int) -> np.ndarray:
        weights = np.zeros((size, len(cells)))
        for inside in (stratum == code for code in range(stratum.max() + 1)):
            own, index = np.unique(cell[inside], return_inverse=True)
            if cluster is None:
                weights[:, own] = random.multinomial(inside.sum(), counts[own] / inside.sum(), size)
            else:
                members = _codes(cluster[inside])
                content = np.zeros((members.max() + 1, len(own)))
                np.add.at(content, (members, index), 1)
                kinds, alike = np.unique(content, axis=0, return_counts=True)
                weights[:, own] = random.multinomial(len(content), alike / len(content), size) @ kinds
        return weights

    step = max(1, BATCH // (len(cells) if cluster is None else max(len(cells), cluster.max() + 1)))
    draws = [statistic(cells, draw(min(step, resamples - done))) for done in range(0, resamples, step)]
    value = statistic(cells, counts[np.newaxis].astype(float))[0]
    # Rounded, so that a tie is exactly zero on every machine.
    return Estimate(np.round(value, 12), np.round(np.concatenate(draws), 12))


def difference(
    metric: Callable[..., Any], gold: ArrayLike, first: ArrayLike, second: ArrayLike, **how: Any
) -> Estimate:
    """`metric(gold, first) - metric(gold, second)`. `how` is passed on to `bootstrap`."""
    items = pd.DataFrame({"gold": np.asarray(gold), "one": np.asarray(first), "other": np.asarray(second)})
    return bootstrap(items, lambda c, w: metric(c.gold, c.one, w) - metric(c.gold, c.other, w), **how)


def mean(values: ArrayLike, **how: Any) -> Estimate:
    """For a paired difference of means, give the differences. `how` is passed on to `bootstrap`."""
    items = pd.DataFrame({"value": np.asarray(values, dtype=float)})
    return bootstrap(items, lambda cells, weights: metrics.mean(cells.value, weights), **how)


def _codes(*columns: ArrayLike) -> np.ndarray:
    """Numbers the distinct rows in the order in which they first appear."""
    codes: Any = 0
    for column in columns:
        own, levels = pd.factorize(np.asarray(column), use_na_sentinel=False)
        codes = pd.factorize(codes * len(levels) + own)[0]
    return np.asarray(codes)
