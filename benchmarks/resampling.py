"""The paired bootstrap of macro F1 (B = 10,000, n = 625), beside scipy's around scikit-learn's F1."""

import time

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score

from reqlib.analysis import bootstrap, metrics

random = np.random.default_rng(0)
gold = np.repeat([0, 1], [255, 370])
one, other = (np.where(random.random(625) < right, gold, 1 - gold) for right in (0.8, 0.74))


def gap(*strata: np.ndarray) -> float:
    rows = np.concatenate(strata).astype(int)
    return f1_score(gold[rows], one[rows], average="macro") - f1_score(
        gold[rows], other[rows], average="macro"
    )


began = time.perf_counter()
ours = bootstrap.difference(metrics.macro_f1, gold, one, other, strata=gold).interval()
middle = time.perf_counter()
classes = (np.arange(255), np.arange(255, 625))
peer = stats.bootstrap(classes, gap, n_resamples=10_000, method="percentile", vectorized=False, rng=random)
ended = time.perf_counter()
print(f"reqlib {middle - began:7.3f} s, interval {np.round(ours, 4)}")
print(f"scipy  {ended - middle:7.3f} s, interval {np.round(peer.confidence_interval, 4)}")
print(f"reqlib is {(ended - middle) / (middle - began):,.0f}x as fast")
