"""Intervals and p-values from the paired bootstrap, made to hold with few projects of unequal size."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from reqlib.analysis import metrics
from reqlib.analysis.bootstrap import bootstrap

FEWEST_GROUPS = 8  # fewer say too little about how groups vary, so items are resampled


class Inference(NamedTuple):
    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def units(groups: pd.Series) -> np.ndarray:
    """Numbers what is drawn whole: each item's group, or else the item."""
    grouped = groups.notna().all() and groups.nunique() >= FEWEST_GROUPS
    return pd.factorize(groups)[0] if grouped else np.arange(len(groups))


def infer(
    differences: Callable[[np.ndarray], np.ndarray],
    unit: np.ndarray,
    *,
    share: bool,
    alpha: float = 0.05,
    resamples: int = 4000,
    strata: np.ndarray | None = None,
) -> Inference:
    """`differences(weights)` gives a row of effects for each row of weights on the items.

    Percentile intervals from 15 projects are too short. So the bootstrap gives only the standard error,
    which is rid of its known shrinkage and set against Student's t on the effective number of projects.
    `share` says that the metric runs from 0 to 1.
    """
    items = pd.DataFrame({"item": np.arange(len(unit))})
    found = bootstrap(
        items, lambda _, weights: differences(weights), strata=strata, clusters=unit, resamples=resamples
    )
    sizes = np.bincount(unit) / len(unit)
    concentration = (sizes**2).sum()
    # The expected share of the true variance that resampling sees, if the projects hold all of it.
    seen = 1 + concentration - 2 * (sizes**3).sum() / concentration
    error = np.ma.filled(np.ma.masked_invalid(found.draws).std(axis=0), np.nan) / np.sqrt(seen)
    if share:  # arms that agree on n items may yet differ on about 3 in n
        error = np.maximum(error, np.sqrt(2) / len(unit))
    t = stats.t(max(1 / concentration - 1, 1))
    margin = t.isf(alpha / 2) * error
    p = 2 * t.sf(np.where(found.value == 0, 0, metrics.ratio(abs(found.value), error, np.inf)))
    return Inference(found.value, found.value - margin, found.value + margin, p)
