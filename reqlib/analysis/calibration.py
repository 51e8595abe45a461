"""How good a judge of requirements is, and whether its confidence can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reqlib.analysis import metrics, stats
from reqlib.analysis.figures import COLOURS, MARKERS, subplots
from reqlib.analysis.frames import Results, groups
from reqlib.analysis.inference import infer, units

BINS = 10


def candidates(results: Results) -> pd.DataFrame:
    """The scores, with a `candidate`: the workflow, and what differs from the defaults and first model."""
    scores = results.scores("language", "calibrated", "nearest")
    raw = np.where(scores.calibrated.isin([False]), ", uncalibrated", "")
    shown = [f", {count} like examples" if pd.notna(count) and count else "" for count in scores.nearest]
    usual = {"none", *scores.model[:1]}
    models = ["" if model in usual else f" on {model}" for model in scores.model]
    names = ["".join(parts) for parts in zip(scores.workflow, raw, shown, models, strict=True)]
    return scores.assign(candidate=names, review=scores.get("review", np.nan))


def reliability(rows: pd.DataFrame) -> pd.DataFrame:
    """For each tenth of confidence: its rows, their mean confidence, and the share that is right."""
    stated = rows.confidence.fillna(0).astype(float)
    tenths = rows.assign(confidence=stated).groupby(np.minimum(stated * BINS // 1, BINS - 1).to_numpy())
    return tenths.agg(n=("correct", "size"), confidence=("confidence", "mean"), accuracy=("correct", "mean"))


def calibration_error(rows: pd.DataFrame) -> float:
    tenths = reliability(rows)
    return np.average((tenths.confidence - tenths.accuracy).abs(), weights=tenths.n)


def quality(scores: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """An NF row that is called F has the wrong category."""
    return pd.DataFrame([levels | _quality(rows) for levels, rows in groups(scores, by)])


def _quality(rows: pd.DataFrame) -> dict[str, Any]:
    f1 = infer(
        lambda weights: metrics.macro_f1(rows.gold_type, rows.type, weights), units(rows.group), share=True
    )
    known, sent = rows[rows.gold_category.notna()], rows.review.astype(float)
    return {
        "n": len(rows),
        "macro_f1": f1.effect,
        "low": max(float(f1.low), 0.0),
        "high": min(float(f1.high), 1.0),
        "category_accuracy": (known.category == known.gold_category).mean(),
        "calibration_error": calibration_error(rows),
        "sent_for_review": sent.mean(),
        "accuracy_of_the_rest": rows.correct[sent == 0].mean(),
        "calls": rows.calls.mean(),
        "seconds": rows.seconds.mean(),
    }


def diagram(scores: pd.DataFrame) -> Figure | None:
    """Accuracy against confidence, and the accuracy that is left as the doubtful rows go to a person."""
    if scores.empty:
        return None
    figure, (left, right) = subplots(1, 2, size=(6.5, 3.8))
    left.plot([0.5, 1], [0.5, 1], color="0.3", linewidth=0.8)
    for index, (name, rows) in enumerate(scores.groupby("candidate", sort=False)):
        colour, marker, tenths = COLOURS[index % 8], MARKERS[index % 8], reliability(rows)
        low, high = zip(*map(stats.wilson, tenths.accuracy * tenths.n, tenths.n), strict=True)
        left.vlines(tenths.confidence, low, high, color=colour, linewidth=0.7, alpha=0.6)
        left.plot(tenths.confidence, tenths.accuracy, marker=marker, color=colour, label=name)
        kept = rows.sort_values("confidence", ascending=False, kind="stable").correct.expanding().mean()
        sent = 1 - np.arange(1, len(kept) + 1) / len(kept)
        right.plot(sent[sent <= 0.6], kept[sent <= 0.6], color=colour, marker=marker, markevery=0.2)
    left.set(xlabel="confidence", ylabel="accuracy", xlim=(0.48, 1.02))
    right.set(xlabel="share sent for review", ylabel="accuracy of the rest")
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
