"""Whether models give a requirement the same priority. Priority has no gold, so this is not accuracy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reqlib.analysis import metrics
from reqlib.analysis.bootstrap import bootstrap
from reqlib.analysis.classification import Grid
from reqlib.analysis.frames import groups
from reqlib.tasks.labels import PRIORITIES

FALLBACK = "C"  # the paper's priority for a failed answer


def ratings(scores: pd.DataFrame, retained: bool = False) -> pd.DataFrame:
    """A row for each item that every model rated, and a column for each model."""
    if retained:
        scores = scores.assign(priority=scores.priority.where(~scores.priority_failed, FALLBACK))
    return scores.pivot(index="item", columns="model", values="priority").dropna()


def shares(grid: Grid) -> pd.DataFrame:
    rows = [
        levels
        | {"n": len(part)}
        | {name: (part.priority == code).mean() for code, name in PRIORITIES.items()}
        | {"failed": part.priority_failed.mean(), "conflicts": int(part.conflict.sum())}
        for levels, part in groups(grid.first_run, grid.keys)
    ]
    return pd.DataFrame(rows)


def kappas(
    scores: pd.DataFrame, keys: Sequence[str], resamples: int = 10_000, seed: int = 42
) -> pd.DataFrame:
    """Fleiss' kappa among the models, beside what their label shares alone would give."""
    rows = []
    for levels, part in groups(scores, keys):
        rated = ratings(part)
        if rated.shape[1] < 2 or rated.empty:
            continue
        kappa, chance = (
            bootstrap(rated, metrics.fleiss_kappa, resamples=resamples, seed=seed),
            metrics.chance_agreement(rated),
        )
        low, high = kappa.interval()
        rows.append(
            levels
            | {"models": rated.shape[1], "n": len(rated), "kappa": kappa.value, "low": low, "high": high}
            | {
                "reading": reading(kappa.value),
                "raw_agreement": metrics.agreement(rated),
                "chance_agreement": chance,
            }
            | {"kappa_if_shuffled": metrics.kappa(metrics.shuffled_agreement(rated), chance)}
            | {"kappa_retained": metrics.fleiss_kappa(ratings(part, retained=True))}
        )
    return pd.DataFrame(rows)


def difference(grid: Grid, first: str, second: str, resamples: int = 10_000, seed: int = 42) -> pd.DataFrame:
    """One workflow's kappa less another's, with Bonferroni's interval from a paired bootstrap."""
    within, rows = grid.without("model", "workflow"), []
    level = 1 - grid.alpha / max(len(groups(grid.planned, within)), 1)
    for levels, part in groups(grid.first_run, within):
        one, other = (ratings(part[part.workflow == name]) for name in (first, second))
        one, other = one.align(other, join="inner")
        if one.shape[1] < 2 or one.empty:
            continue

        def gap(cells: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
            return metrics.fleiss_kappa(cells[first], weights) - metrics.fleiss_kappa(cells[second], weights)

        both = pd.concat({first: one, second: other}, axis=1)
        delta = bootstrap(both, gap, resamples=resamples, seed=seed)
        low, high = delta.interval(level)
        verdict = "higher" if low > 0 else "lower" if high < 0 else "undecided"
        rows.append(
            levels
            | {
                "contrast": f"{first} - {second}",
                "n": len(one),
                "delta_kappa": delta.value,
                "low": low,
                "high": high,
            }
            | {"delta_raw_agreement": metrics.agreement(one) - metrics.agreement(other), "verdict": verdict}
        )
    return pd.DataFrame(rows)


def reading(kappa: float) -> str:
    """Landis and Koch's words."""
    if np.isnan(kappa):
        return "undefined"
    words = ("slight", "fair", "moderate", "substantial", "almost perfect")
    return "poor" if kappa < 0 else words[np.searchsorted([0.2, 0.4, 0.6, 0.8], kappa)]
