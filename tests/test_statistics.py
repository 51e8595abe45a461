"""The statistics, against the paper's worked examples and against other libraries."""

import json

import numpy as np
import pytest
from scipy import stats as scipy_stats
from sklearn.metrics import f1_score, matthews_corrcoef
from statsmodels.stats import inter_rater
from statsmodels.stats.multitest import multipletests

from reqlib.analysis import bootstrap, metrics, stats
from reqlib.analysis.classification import g_size


def ones(k, n):
    return [1] * k + [0] * (n - k)


def _classification(**counts):
    gold, said = zip(
        *(name.split("_as_") for name, count in counts.items() for _ in range(count)), strict=True
    )
    return [measure(gold, said) for measure in (metrics.accuracy, metrics.macro_f1, metrics.mcc)]


def _kappa_from_totals(label_totals, agreeing_rater_pairs, rater_pairs):
    ratings = np.repeat(list(label_totals), list(label_totals.values())).reshape(-1, 3)
    return metrics.kappa(agreeing_rater_pairs / rater_pairs, metrics.chance_agreement(ratings))


WORKED = {
    "mcnemar_exact": stats.mcnemar,
    "cohens_g": stats.cohens_g,
    "cohens_h": lambda k1, n1, k2, n2: stats.cohens_h(k1 / n1, k2 / n2),
    "wilcoxon_on_correctness": lambda n, b, c: stats.wilcoxon(ones(b, n), ones(c, n)[::-1]),
    "mann_whitney_on_correctness": lambda k1, n1, k2, n2: stats.mann_whitney(ones(k1, n1), ones(k2, n2)),
    "wilson": lambda k, n, confidence: stats.wilson(k, n, confidence),
    "classification_metrics": _classification,
    "fleiss_kappa_from_totals": _kappa_from_totals,
    "fleiss_kappa_from_ratings": metrics.fleiss_kappa,
}


@pytest.fixture
def published(shared):
    return json.loads((shared / "reference" / "typed-state-published.json").read_text("utf-8"))


def test_every_worked_example_is_reproduced(published):
    examples = published["worked_examples"]
    assert examples.keys() - {"note"} == WORKED.keys()
    for name, compute in WORKED.items():
        for case in examples[name]["cases"]:
            expected = np.hstack(list(case["expected"].values()))
            assert np.ravel(compute(**case["input"])) == pytest.approx(expected, rel=1e-6), case["where"]


def test_g_is_not_estimable_where_the_paper_says_so(published):
    for row in published["table_9"]["rows"]:
        assert (g_size(*stats.cohens_g(row["b"], row["c"])) == "not estimable") == row["g_not_estimable"]


@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_other_libraries(seed):
    random = np.random.default_rng(seed)
    gold, said = random.choice(["F", "NF"], (2, 80)).astype(object)
    said[:5] = None
    named = [label or "failed" for label in said]
    assert metrics.macro_f1(gold, said) == pytest.approx(
        f1_score(gold, named, labels=["F", "NF"], average="macro")
    )
    assert metrics.mcc(gold, said) == pytest.approx(matthews_corrcoef(gold, named))
    ratings = random.integers(0, 4, (40, 3))
    assert metrics.fleiss_kappa(ratings) == pytest.approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings)[0])
    )
    p = random.random(7) / 5
    for method in ("holm", "bonferroni"):
        assert stats.adjust(p, method) == pytest.approx(multipletests(p, method=method)[1])


def test_the_stratified_paired_bootstrap_agrees_with_resampling_rows():
    random = np.random.default_rng(1)
    gold = np.repeat([0, 1], [80, 120])
    one, other = (np.where(random.random(200) < right, gold, 1 - gold) for right in (0.8, 0.7))

    def gap(functional, quality, axis):
        rows = np.concatenate([functional, quality], axis=axis).astype(int)

        def f1(said):
            hits = [2 * ((gold[rows] == k) & (said[rows] == k)).sum(axis) for k in (0, 1)]
            return np.mean(
                [hits[k] / ((gold[rows] == k).sum(axis) + (said[rows] == k).sum(axis)) for k in (0, 1)], 0
            )

        return f1(one) - f1(other)

    slow = scipy_stats.bootstrap((np.arange(80), np.arange(80, 200)), gap, method="percentile", rng=random)
    ours = bootstrap.difference(metrics.macro_f1, gold, one, other, strata=gold).interval()
    assert ours == pytest.approx(tuple(slow.confidence_interval), abs=0.006)
