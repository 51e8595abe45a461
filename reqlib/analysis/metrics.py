"""Scores of a set of answers. A failed answer is None or NaN, and is wrong whatever the gold.

Each takes `weights`: how often each row counts. Given a matrix of them, a row for each resample, it
gives a score for each. That is all that the bootstrap needs, and what makes it fast.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Weights = np.ndarray | None


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Any:
    top, bottom = np.broadcast_arrays(np.asarray(top, dtype=float), bottom)
    return np.divide(top, bottom, out=np.full(top.shape, otherwise, dtype=float), where=bottom != 0)[()]


def total(values: ArrayLike, weights: Weights = None) -> Any:
    array = np.asarray(values, dtype=float)
    return array.sum(axis=0) if weights is None else weights @ array


def mean(values: ArrayLike, weights: Weights = None) -> Any:
    array = np.asarray(values, dtype=float)
    return ratio(total(array, weights), total(np.ones_like(array), weights))


def _one_hot(*columns: ArrayLike) -> np.ndarray:
    """Indexed by column, row and label. Having no answer is a label of its own."""
    labels = np.array([np.asarray(column, dtype=object) for column in columns])
    codes, found = pd.factorize(labels.ravel(), use_na_sentinel=False)
    return np.eye(len(found))[codes.reshape(labels.shape)]


def _counts(gold: ArrayLike, answers: ArrayLike, weights: Weights) -> tuple[Any, Any, Any]:
    """For each label: how often it is rightly given, is the gold, and is given."""
    true, given = _one_hot(gold, answers)
    return total(true * given, weights), total(true, weights), total(given, weights)


def accuracy(gold: ArrayLike, answers: ArrayLike, weights: Weights = None) -> Any:
    right, true, _ = _counts(gold, answers, weights)
    return ratio(right.sum(-1), true.sum(-1))


def macro_f1(gold: ArrayLike, answers: ArrayLike, weights: Weights = None) -> Any:
    """The plain mean of F1 over the labels that occur in the gold."""
    right, true, given = _counts(gold, answers, weights)
    return ratio(ratio(2 * right, true + given, 0).sum(-1), (true > 0).sum(-1))


def mcc(gold: ArrayLike, answers: ArrayLike, weights: Weights = None) -> Any:
    """Matthews' correlation. It is 0 where either side holds one label only."""
    right, true, given = _counts(gold, answers, weights)
    n = true.sum(-1)
    spread = (n**2 - (true**2).sum(-1)) * (n**2 - (given**2).sum(-1))
    return ratio(right.sum(-1) * n - (true * given).sum(-1), np.sqrt(spread), 0) * ratio(n, n)


def _raters(ratings: ArrayLike) -> np.ndarray:
    return _one_hot(*np.asarray(ratings, dtype=object).T)


def agreement(ratings: ArrayLike, weights: Weights = None) -> Any:
    """The share of pairs of raters that agree. `ratings` has a row an item and a column a rater."""
    raters = _raters(ratings)
    votes = raters.sum(axis=0)
    return mean((votes * (votes - 1)).sum(-1), weights) / (len(raters) * (len(raters) - 1))


def chance_agreement(ratings: ArrayLike, weights: Weights = None) -> Any:
    """The agreement of raters who all draw from the pooled shares of the labels."""
    raters = _raters(ratings)
    return ((mean(raters.sum(axis=0), weights) / len(raters)) ** 2).sum(-1)


def shuffled_agreement(ratings: ArrayLike, weights: Weights = None) -> Any:
    """The agreement expected if each rater kept its own shares of the labels, but ignored the item."""
    shares = np.array([mean(rater, weights) for rater in _raters(ratings)])
    return (shares.sum(axis=0) ** 2 - (shares**2).sum(axis=0)).sum(-1) / (len(shares) * (len(shares) - 1))


def kappa(observed: Any, chance: Any) -> Any:
    """Agreement beyond chance. NaN where chance alone gives full agreement."""
    return ratio(observed - chance, 1 - chance)


def fleiss_kappa(ratings: ArrayLike, weights: Weights = None) -> Any:
    return kappa(agreement(ratings, weights), chance_agreement(ratings, weights))
