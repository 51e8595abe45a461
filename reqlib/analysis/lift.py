"""Workflows against the single-agent anchor, over benchmarks: accuracy, lift and cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reqlib.analysis import metrics, stats
from reqlib.analysis.frames import Results, groups
from reqlib.analysis.inference import infer

ANCHOR = "anchor"
_LIFT = [
    "model",
    "arm",
    "against",
    "benchmarks",
    "n",
    "lift",
    "low",
    "high",
    "b",
    "c",
    "p_mcnemar",
    "tokens_ratio",
]


def arms(results: Results) -> pd.DataFrame:
    """The scores that have gold, with an `arm`: the workflow, and how it differs from its first condition."""
    settings = results.settings("budget_of", "agent_name")
    switches = [
        key for key in results.factors if key not in ("task", "model", "repeat", "workflow", "budget_of")
    ]
    names = {}
    for _, part in groups(settings, ["workflow", "task"]):
        for row in (levels := part.to_dict("records")):
            changes = [f"{k} {row[k]}" for k in switches if not pd.isna(row[k]) and row[k] != levels[0][k]]
            changes += [f"budget of {row['budget_of']}"] * isinstance(row["budget_of"], str)
            name = row["agent_name"] if row["workflow"] == "external" else row["workflow"]
            names[row["condition"]] = f"{name} ({', '.join(changes)})" if changes else name
    scores = results.scores("budget_of").dropna(subset="correct")
    return scores.assign(arm=scores.condition.map(names))


def internal(scores: pd.DataFrame) -> pd.DataFrame:
    """The benchmarks' rows that may be ranked together: not GAIA's, nor another runtime's."""
    return scores[(scores.workflow != "external") & (scores.task != "gaia")]


def accuracy(scores: pd.DataFrame, by: Sequence[str] = ("model", "task", "arm")) -> pd.DataFrame:
    """With Wilson's 95% interval. Repeats are averaged within an item, so they do not narrow it."""
    rows = []
    for levels, part in groups(scores, by):
        items = part.groupby(["task", "item"]).correct.mean()
        low, high = stats.wilson(items.sum(), len(items))
        rows.append(
            levels
            | {"n": len(items), "accuracy": items.mean(), "low": low, "high": high}
            | ({"f1": part.f1.mean()} if "f1" in part else {})
            | part[["failed", "calls", "tokens", "seconds"]].mean().to_dict()
        )
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*by, "n", "accuracy", "low", "high"])


def common(scores: pd.DataFrame, among: str = "arm") -> pd.DataFrame:
    """The rows of those items that every model, each model's every arm, or each arm's every repeat ran."""
    nested = ["model", "arm", "repeat"]
    within = nested[: nested.index(among)]
    ran = scores.groupby([*within, "task", "item"])[among].transform("nunique")
    levels = scores.groupby(within)[among].transform("nunique") if within else scores[among].nunique()
    return scores[ran == levels]


def _balanced(part: pd.DataFrame, column: str) -> float:
    return part.groupby("task")[column].mean().mean()


def means(scores: pd.DataFrame) -> pd.DataFrame:
    """On the `common` items. Balanced weighs each benchmark alike, and pooled each item."""
    rows = []
    for levels, part in groups(common(scores), ["model", "arm"]):
        items = part.groupby(["task", "item"]).correct.mean()
        by_task = items.groupby("task").mean()
        rows.append(
            levels
            | {
                "benchmarks": len(by_task),
                "n": len(items),
                "balanced": by_task.mean(),
                "pooled": items.mean(),
            }
            | dict(zip(("pooled_low", "pooled_high"), stats.wilson(items.sum(), len(items)), strict=True))
            | {f"without_{task}": by_task.drop(task).mean() for task in by_task.index if len(by_task) > 1}
            | {cost: _balanced(part, cost) for cost in ("tokens", "seconds")}
        )
    return pd.DataFrame(rows)


def against(
    scores: pd.DataFrame, pairs: Sequence[tuple[str, str]] | None = None, alpha: float = 0.05
) -> pd.DataFrame:
    """Each arm against another, by default the anchor, on the items that both ran.

    The lift is the balanced mean's, with a paired bootstrap within benchmarks. McNemar's test takes the
    first run of each item, and Holm's correction is over each model's rows.
    """
    rows = []
    for levels, part in groups(scores, ["model"]):
        items = part.sort_values("repeat").groupby(["arm", "task", "item"])
        table = items.agg(mean=("correct", "mean"), first=("correct", "first"), tokens=("tokens", "mean"))
        names = list(part.arm.unique())
        for arm, other in [(name, ANCHOR) for name in names if name != ANCHOR] if pairs is None else pairs:
            if arm in names and other in names:
                one, two = table.loc[arm].align(table.loc[other], join="inner")
                rows += [levels | {"arm": arm, "against": other} | _lift(one, two, alpha)] if len(one) else []
    found = pd.DataFrame(rows, columns=_LIFT)
    found["p_holm"] = found.groupby("model").p_mcnemar.transform(stats.adjust)
    found["verdict"] = np.where(
        found.p_holm >= alpha, "undecided", np.where(found.b > found.c, "better", "worse")
    )
    return found


def _lift(one: pd.DataFrame, other: pd.DataFrame, alpha: float) -> dict[str, Any]:
    gain, tasks = (one["mean"] - other["mean"]).to_numpy(), one.index.get_level_values("task").to_numpy()

    def balanced(weights: np.ndarray) -> np.ndarray:
        return np.mean(
            [metrics.mean(gain[tasks == t], weights[:, tasks == t]) for t in np.unique(tasks)], axis=0
        )

    found = infer(balanced, np.arange(len(gain)), share=True, alpha=alpha, strata=tasks)
    b, c = stats.discordant(one["first"], other["first"])
    return {
        "benchmarks": len(set(tasks)),
        "n": len(gain),
        "lift": found.effect,
        "low": max(float(found.low), -1.0),
        "high": min(float(found.high), 1.0),
        "b": b,
        "c": c,
        "p_mcnemar": stats.mcnemar(b, c),
        "tokens_ratio": metrics.ratio(one.tokens.mean(), other.tokens.mean()),
    }


def spread(scores: pd.DataFrame) -> pd.DataFrame:
    """For each arm that was run more than once: how its balanced mean varies between runs."""
    rows = []
    for levels, part in groups(common(scores, "repeat"), ["model", "arm"]):
        runs = pd.Series([_balanced(own, "correct") for _, own in part.groupby("repeat")])
        if len(runs) > 1:
            rows.append(
                levels
                | {"runs": len(runs), "n": len(part) // len(runs)}
                | runs.agg(["mean", "std", "min", "max"]).to_dict()
            )
    return pd.DataFrame(rows)


def on_front(table: pd.DataFrame, cost: str, value: str = "balanced") -> pd.Series:
    """Whether no other row beats this one on one axis while at least matching it on the other."""
    costs, values = table[cost].to_numpy()[:, None], table[value].to_numpy()[:, None]
    beaten = (costs >= costs.T) & (values <= values.T) & ((costs > costs.T) | (values < values.T))
    return pd.Series(~beaten.any(axis=1), table.index) & table[cost].notna()


def controls(scores: pd.DataFrame) -> list[tuple[str, str]]:
    """Each rival, with a single agent that was given its tokens."""
    given = scores.dropna(subset="budget_of").drop_duplicates("arm")
    return list(zip(given.budget_of, given.arm, strict=True))
