"""Intervals, tests and effect sizes. A paired test takes `b` and `c`, the counts from `discordant`."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.proportion import proportion_confint


def wilson(k: float, n: int, level: float = 0.95) -> tuple[float, float]:
    if n == 0:
        return math.nan, math.nan
    low, high = proportion_confint(k, n, alpha=1 - level, method="wilson")
    return float(low), float(high)


def discordant(first: ArrayLike, second: ArrayLike) -> tuple[int, int]:
    """How many items only the first side gets right, and how many only the second."""
    difference = np.asarray(first, dtype=float) - np.asarray(second, dtype=float)
    return int((difference > 0).sum()), int((difference < 0).sum())


def mcnemar(b: int, c: int) -> float:
    """The exact two-sided p."""
    return min(1.0, 2 * float(stats.binom.cdf(min(b, c), b + c, 0.5)))


def wilcoxon(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p by the normal approximation, with ties corrected and equal pairs dropped."""
    difference = np.asarray(first, dtype=float) - np.asarray(second, dtype=float)
    return float(stats.wilcoxon(difference, method="approx").pvalue) if difference.any() else 1.0


def mann_whitney(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p for unpaired samples, with tie and continuity corrections."""
    one, other = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not (one.size and other.size):
        return math.nan
    if np.ptp(np.concatenate([one, other])) == 0:
        return 1.0
    return float(stats.mannwhitneyu(one, other, method="asymptotic").pvalue)


def cohens_h(first: float, second: float) -> float:
    """The effect size between two proportions."""
    return 2 * math.asin(math.sqrt(first)) - 2 * math.asin(math.sqrt(second))


def cohens_g(b: int, c: int, level: float = 0.95) -> tuple[float, float, float]:
    """The paired effect size, then the ends of its Clopper-Pearson interval."""
    if b + c == 0:
        return math.nan, math.nan, math.nan
    low, high = proportion_confint(b, b + c, alpha=1 - level, method="beta")
    return b / (b + c) - 0.5, float(low) - 0.5, float(high) - 0.5


def adjust(p: ArrayLike, method: Literal["holm", "bonferroni"] = "holm") -> np.ndarray:
    """Adjusted p-values for one family of tests. A NaN is no test: it stays, and is not counted."""
    # statsmodels' multipletests runs the garbage collector for Holm, which costs a tenth of a second.
    adjusted = np.array(p, dtype=float)
    tests = int((~np.isnan(adjusted)).sum())
    order = np.argsort(adjusted, kind="stable")[:tests]
    weights = np.arange(tests, 0, -1) if method == "holm" else tests
    adjusted[order] = np.minimum(1, np.maximum.accumulate(adjusted[order] * weights))
    return adjusted


def detectable(n: int, discordance: float, alpha: float = 0.05, power: float = 0.8) -> float:
    """Roughly the least difference in accuracy that `n` pairs show, if that share of them disagree.

    NaN where even a disagreement that all went one way would be too small.
    """
    least = (stats.norm.isf(alpha / 2) + stats.norm.ppf(power)) * math.sqrt(discordance / n)
    return float(least) if 0 < least <= discordance else math.nan
