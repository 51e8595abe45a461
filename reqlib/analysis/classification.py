"""How well requirements were classified, by each condition and by one against another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from reqlib.analysis import bootstrap, metrics, stats
from reqlib.analysis.frames import Results, contrast, groups, varying
from reqlib.tasks.labels import TYPES

Policy = Literal["wrong", "excluded", "retained"]
POLICIES: tuple[Policy, ...] = ("wrong", "excluded", "retained")
_VALUES = ["gold_type", "gold_category", "type", "category", "priority", "confidence"]
_FLAGS = ["type_failed", "priority_failed", "conflict", "translation_flagged"]


class Grid:
    """A study of requirements. `keys` are the settings that tell its conditions apart."""

    def __init__(
        self, results: Results, alpha: float = 0.05, resamples: int = 10_000, seed: int = 42
    ) -> None:
        self.results, self.alpha, self._how = results, alpha, {"resamples": resamples, "seed": seed}
        settings, scores = results.settings("language"), results.scores("language")
        scores = scores.reindex(columns=list(dict.fromkeys([*scores, *_VALUES, *_FLAGS])))
        scores = scores[scores.type_failed.notna()].astype(dict.fromkeys(_FLAGS, bool))
        self.planned = settings[settings.repeat == 0]
        others = varying(self.planned, [key for key in results.factors if key != "workflow"])
        self.keys = list(dict.fromkeys(["model", "language", *others, "workflow"]))
        self.everything = scores.astype(dict.fromkeys(_VALUES[:-1], object))
        self.first_run = self.everything[self.everything.repeat == 0]
        self.scores = self.first_run[self.first_run.gold_type.notna()]

    def without(self, *keys: str) -> list[str]:
        return [key for key in self.keys if key not in keys]

    def runs(self) -> pd.DataFrame:
        """Each condition on its own, with a failed answer counted as wrong."""
        rows = []
        for levels, part in groups(self.scores, self.keys):
            gold, qualities = part.gold_type, part[part.gold_category.notna()]
            items = part[["gold_type", "type"]]
            f1 = bootstrap.bootstrap(
                items, lambda c, w: metrics.macro_f1(c.gold_type, c.type, w), strata=gold, **self._how
            )
            rows.append(
                levels
                | {"n": len(part), "failed": int(part.type_failed.sum()), **_quality(part)}
                | dict(zip(("macro_f1_low", "macro_f1_high"), f1.interval(), strict=True))
                | {
                    "category_f1": metrics.macro_f1(qualities.gold_category, qualities.category),
                    "majority_accuracy": gold.value_counts(normalize=True).max(),
                    "majority_f1": metrics.macro_f1(gold, [gold.mode()[0]] * len(gold)),
                }
            )
        scores = ["accuracy", "macro_f1", "macro_f1_low", "macro_f1_high", "mcc", "category_f1"]
        return pd.DataFrame(
            rows, columns=[*self.keys, "n", "failed", *scores, "majority_accuracy", "majority_f1"]
        )

    def confusion(self) -> pd.DataFrame:
        """For each condition and true type, how often each answer was given."""
        rows = [
            levels | {"gold": gold} | {f"said_{kind}": int((own.type == kind).sum()) for kind in TYPES}
            | {"failed": int(own.type_failed.sum())}
            for levels, part in groups(self.scores, self.keys)
            for gold in TYPES
            for own in [part[part.gold_type == gold]]
        ]  # fmt: skip
        return pd.DataFrame(rows)

    def costs(self) -> pd.DataFrame:
        """Means for one requirement. A call that two conditions share is charged to both."""
        rows = [
            levels
            | {
                "n": len(part),
                "failed_type": part.type_failed.mean(),
                "failed_priority": part.priority_failed.mean(),
            }
            | part[["calls", "tokens_in", "tokens_out", "seconds"]].mean().to_dict()
            for levels, part in groups(self.first_run, self.keys)
        ]
        return pd.DataFrame(rows)

    def threshold(self, factor: str, first: Any, second: Any) -> float:
        """Bonferroni's, over the comparisons planned, so that it does not move as records arrive."""
        planned = contrast(self.planned.assign(item=0), factor, first, second, self.keys)
        return self.alpha / max(len(planned), 1)

    def compare(self, factor: str, first: Any, second: Any, policy: Policy = "wrong") -> pd.DataFrame:
        """`first` against `second` on the items that both have, for each combination of the other keys."""
        alpha, rows = self.threshold(factor, first, second), []
        for levels, one, other in contrast(self.scores, factor, first, second, self.keys):
            one, other = under(policy, one), under(policy, other)
            unpaired = stats.mann_whitney(one.correct, other.correct)
            both = one.index.intersection(other.index, sort=False)
            if len(both):
                tests = self.tests(one.loc[both], other.loc[both], (first, second), alpha)
                rows.append(levels | {"policy": policy} | tests | {"p_mann_whitney": unpaired})
        sides = [f"{side}_{name}" for side in (second, first) for name in ("accuracy", "macro_f1", "mcc")]
        return pd.DataFrame(rows, columns=[*self.without(factor), "policy", "n", *sides, *_TESTS])

    def tests(
        self, one: pd.DataFrame, other: pd.DataFrame, names: Sequence[Any], alpha: float
    ) -> dict[str, Any]:
        """`b` counts the items that only the first side gets right, and `c` those of the second."""
        gold, (b, c) = one.gold_type, stats.discordant(one.correct, other.correct)
        delta = bootstrap.difference(metrics.macro_f1, gold, one.type, other.type, strata=gold, **self._how)
        low, high = delta.interval(1 - alpha)
        g, g_low, g_high = stats.cohens_g(b, c)
        p = stats.mcnemar(b, c)
        row = {
            f"{name}_{k}": v
            for name, side in zip(names, (one, other), strict=True)
            for k, v in _quality(side).items()
        }
        return row | {
            "n": len(one),
            "delta_f1": delta.value,
            "low": low,
            "high": high,
            "excludes_zero": bool(low > 0 or high < 0),
            "h": stats.cohens_h(one.correct.mean(), other.correct.mean()),
            "b": b,
            "c": c,
            "p_wilcoxon": stats.wilcoxon(one.correct, other.correct),
            "p_mcnemar": p,
            "g": g,
            "g_size": g_size(g, g_low, g_high),
            "verdict": "undecided" if p >= alpha else "better" if b > c else "worse",
        }

    def repeats(self) -> pd.DataFrame:
        """Each condition that was run again, against its first run: what moves when nothing has changed."""
        rows = []
        for repeat in sorted(set(self.everything.repeat) - {0}):
            for levels, again, first in contrast(self.everything, "repeat", repeat, 0, self.keys):
                f1 = [
                    metrics.macro_f1(s.gold_type, s.type)
                    for s in (again.dropna(subset="gold_type"), first.dropna(subset="gold_type"))
                ]
                rows.append(
                    levels
                    | {"repeat": repeat, "n": len(first), "delta_f1": f1[0] - f1[1]}
                    | sameness(again, first)
                )
        return pd.DataFrame(rows)

    def shared_calls(self, first: str, second: str) -> pd.DataFrame:
        """How often two workflows began with the very same call, and how often they gave the same labels."""

        def opening(side: pd.DataFrame) -> np.ndarray:
            traces = (self.results.traces[condition, item] for item, condition in side.condition.items())
            return np.array(
                [next((e["key"] for e in t["events"] if e["kind"] == "call"), "") for t in traces]
            )

        rows = [
            levels
            | {"n": len(one), "same_first_call": (opening(one) == opening(other)).mean()}
            | sameness(one, other)
            for levels, one, other in contrast(self.first_run, "workflow", first, second, self.keys)
        ]
        return pd.DataFrame(rows)


_TESTS = [
    *("delta_f1", "low", "high", "excludes_zero", "h", "b", "c"),
    *("p_wilcoxon", "p_mann_whitney", "p_mcnemar", "g", "g_size", "verdict"),
]


def under(policy: Policy, scores: pd.DataFrame) -> pd.DataFrame:
    """A failed answer is wrong, is left out, or is taken for the paper's fallback, F."""
    if policy == "excluded":
        return scores[~scores.type_failed]
    if policy == "retained":
        kept = scores[scores.status != "dropped"]  # the paper has no row for these
        kind = kept.type.where(~kept.type_failed, "F")
        return kept.assign(type=kind, correct=(kind == kept.gold_type).astype(float))
    return scores


def g_size(g: float, low: float, high: float) -> str:
    if np.isnan(g) or low < -0.05 < high or low < 0.05 < high:
        return "not estimable"
    return ("negligible", "small", "medium", "large")[np.searchsorted([0.05, 0.15, 0.25], abs(g), "right")]


def sameness(one: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
    labels = ("type", "category", "priority")
    return {f"same_{key}": (one[key].fillna("") == other[key].fillna("")).mean() for key in labels}


def _quality(scores: pd.DataFrame) -> dict[str, float]:
    measures = (metrics.accuracy, metrics.macro_f1, metrics.mcc)
    return {measure.__name__: measure(scores.gold_type, scores.type) for measure in measures}
