"""Main effects and two-way interactions, of any study's factors on any metric."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reqlib.analysis import metrics, stats
from reqlib.analysis.figures import forest
from reqlib.analysis.frames import Results
from reqlib.analysis.inference import infer, units
from reqlib.analysis.matching import Arm, Change, Design, Term
from reqlib.analysis.text import between, escape_markdown, listed
from reqlib.errors import WorkbookError
from reqlib.registry import nearest

NOISE = ("repeat", "wording")  # factors that are meant to change nothing
COLUMNS = ["kind", "term", "n", "matches", "effect", "low", "high", "at_most", "p", "p_holm", "verdict"]
_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean")
Measure = Callable[[Sequence[pd.DataFrame], np.ndarray], Any]  # an arm's rows, for each model that it pools


def _category_f1(rows: Sequence[pd.DataFrame], weights: np.ndarray) -> Any:
    known = rows[0].gold_category.notna().to_numpy()
    return metrics.macro_f1(rows[0].gold_category[known], rows[0].category[known], weights[:, known])


def _kappa(rows: Sequence[pd.DataFrame], weights: np.ndarray) -> Any:
    """A failed answer is a label of its own, so that every arm is rated on the same items."""
    return metrics.fleiss_kappa(np.array([own.priority for own in rows]).T, weights)


# name: the column that an arm must have values in, and the measure
_MEASURES: dict[str, tuple[str, Measure]] = {
    "macro_f1": ("gold_type", lambda rows, w: metrics.macro_f1(rows[0].gold_type, rows[0].type, w)),
    "mcc": ("gold_type", lambda rows, w: metrics.mcc(rows[0].gold_type, rows[0].type, w)),
    "category_f1": ("gold_type", _category_f1),
    "kappa": ("item", _kappa),
}


def _measure(metric: str, scores: pd.DataFrame) -> tuple[str, Measure]:
    column = "correct" if metric == "accuracy" else metric
    numeric = [name for name in scores if pd.api.types.infer_dtype(scores[name]) in _NUMBERS]
    named = [name for name in _MEASURES if "gold_type" in scores]
    if metric in named:
        return _MEASURES[metric]
    if column not in numeric:
        raise WorkbookError(
            f"There is no metric '{metric}': {nearest(metric, ['accuracy', *named, *numeric])}"
        )
    return column, lambda rows, weights: metrics.mean(rows[0][column], weights)


def effects(
    results: Results,
    metric: str = "accuracy",
    *,
    where: Callable[[Arm], bool] = lambda arm: True,
    alpha: float = 0.05,
    resamples: int = 4000,
) -> pd.DataFrame:
    """A row for each effect that the design holds, or refuses. `where` chooses among the conditions.

    An effect is the mean difference over the `matches`: the sets of conditions that differ in nothing else.
    `at_most` is the largest size that its interval allows. `p_holm` is corrected over the tested rows.
    For "kappa", the models are the raters, and so no factor.
    """
    scores, rows = results.scores(), []
    if scores.empty:
        return pd.DataFrame(columns=COLUMNS)
    column, measure = _measure(metric, scores)
    by_condition = {name: part.set_index("item", drop=False) for name, part in scores.groupby("condition")}
    for task, arms in _arms(results, where, pooled=metric == "kappa").items():
        recorded = {
            index: [by_condition[name].dropna(subset=column) for name in names]
            for index, (_, names) in enumerate(arms)
            if by_condition.keys() >= set(names)
        }
        for term in _terms(results, [arm for arm, _ in arms]):
            rows.append({"task": task} | _estimate(term, recorded, measure, alpha, resamples))
    table = pd.DataFrame(rows, columns=["task", *COLUMNS]).astype(dict.fromkeys(COLUMNS[4:-1], float))
    table["p_holm"] = stats.adjust(table.p.where(table.kind != "noise"))
    significant = np.where(table.effect > 0, "raises it", "lowers it")
    found = np.where(table.p_holm < alpha, significant, np.where(table.kind == "noise", "noise", "undecided"))
    table["verdict"] = table.verdict.where(table.verdict.notna(), found)
    return table if table.task.nunique() > 1 else table.drop(columns="task")


def _arms(
    results: Results, where: Callable[[Arm], bool], pooled: bool
) -> dict[str, list[tuple[Arm, list[str]]]]:
    """For each task, whose items are its own: each arm's levels, and its conditions."""
    found: dict[str, dict[str, tuple[Arm, list[str]]]] = {}
    for condition in results.manifest["conditions"]:
        given = {k: v for k, v in condition["settings"].items() if k not in condition["idle"]} | condition[
            "factors"
        ]
        if where(given):
            keys = [key for key in results.factors if key != "task" and not (pooled and key == "model")]
            levels = {key: given[key] for key in keys if key in given and key not in condition["idle"]}
            arm = {key: json.dumps(v) if isinstance(v, list | dict) else v for key, v in levels.items()}
            own = found.setdefault(given["task"], {})
            own.setdefault(repr(arm) if pooled else condition["name"], (arm, []))[1].append(condition["name"])
    raters = max((len(names) for own in found.values() for _, names in own.values()), default=0)
    return {
        task: [(arm, names) for arm, names in own.values() if len(names) == raters >= 1 + pooled]
        for task, own in found.items()
    }


def _terms(results: Results, arms: Sequence[Arm]) -> Iterator[Term]:
    grids = [results.params, *results.params.get("also", ())]
    bundles = {
        name: {key for bundle in levels.values() for key in bundle}
        for grid in grids
        for name, levels in grid["factors"].items()
        if isinstance(levels, dict)
    }
    design = Design(arms, bundles, hold=results.params["design"] == "one_at_a_time")
    asked = [
        Change(contrast["factor"], level, contrast["levels"][0])
        for contrast in results.params["contrasts"]
        for level in contrast["levels"][1:]
        if level in design.levels(contrast["factor"])
    ]
    main = design.main_effects(asked)
    yield from main
    crossed = design.interactions([term for term in main if term.changes[0].factor not in NOISE])
    yield from (term for term in crossed if term.matches)


def _estimate(
    term: Term, recorded: dict[int, list[pd.DataFrame]], measure: Measure, alpha: float, resamples: int
) -> dict[str, Any]:
    kind = "interaction" if term.changes[1:] else "noise" if term.changes[0].factor in NOISE else "main"
    name = " x ".join(f"{c.factor}: {c.level} vs {c.reference}" for c in term.changes)
    row = {"kind": kind, "term": name, "n": 0, "matches": 0}
    if term.refusal:
        return row | {"verdict": f"refused: {term.refusal}"}
    matches = [match for match in term.matches if recorded.keys() >= set(match)]
    frames = [frame for index in {index for match in matches for index in match} for frame in recorded[index]]
    items = sorted(set.intersection(*(set(frame.index) for frame in frames))) if frames else []
    if len(items) < 2:
        return row | {"verdict": "not recorded"}

    @cache
    def rows(index: int) -> list[pd.DataFrame]:
        return [frame.loc[items] for frame in recorded[index]]

    def differences(weights: np.ndarray) -> np.ndarray:
        value = cache(lambda index: measure(rows(index), weights))
        return np.mean(
            [sum(s * value(i) for s, i in zip(term.signs, m, strict=True)) for m in matches], axis=0
        )

    def alike(one: int, other: int) -> bool:
        return all(a.requests.equals(b.requests) for a, b in zip(rows(one), rows(other), strict=True))

    row |= {"n": len(items), "matches": len(matches)}
    whole = np.ones((1, len(items)))
    pairings = [[(0, 1)]] if len(term.signs) == 2 else [[(0, 1), (2, 3)], [(0, 2), (1, 3)]]
    same = any(all(alike(m[i], m[j]) for m in matches for i, j in pairs) for pairs in pairings)
    if same and abs(differences(whole)[0]) < 1e-12:
        return row | {"effect": 0.0, "at_most": 0.0, "verdict": "identical by construction"}
    share = all(abs(measure(rows(index), whole)[0]) <= 1 for match in matches for index in match)
    found = infer(
        differences, units(rows(matches[0][0])[0].group), share=share, alpha=alpha, resamples=resamples
    )
    return row | found._asdict() | {"at_most": max(abs(found.low), abs(found.high))}


def noise_floor(table: pd.DataFrame) -> float:
    """The most that a repeat or a rewording moved the metric; NaN if the study has neither."""
    return table.effect[table.kind == "noise"].abs().max()


def plot(table: pd.DataFrame, metric: str) -> Figure | None:
    rows = [key for key in ("task", "term") if key in table]
    shown = table.dropna(subset="effect").assign(term=lambda t: t.term.str.replace(" x ", "\nx "))
    return forest(shown, "effect", rows, hue="kind", xlabel=f"effect on {metric}")


def sentence(table: pd.DataFrame, metric: str) -> str:
    """What the table shows, in Markdown."""
    metric, tested = escape_markdown(metric), table[table.p_holm.notna()]
    same = table.term[(table.verdict == "identical by construction") & (table.kind == "main")]
    if tested.empty and same.empty:
        return f"Not yet known: no effect on {metric} is recorded."
    found, open_ = tested[tested.verdict != "undecided"], tested[tested.verdict == "undecided"]
    said = []
    if len(found):
        moves = listed(f"{row.term} ({row.effect:+,.4g})" for row in found.round(3).itertuples())
        said.append(f"On {between(found.n, ',')} items, {metric} is moved by {moves}.")
    if len(open_):
        said.append(
            f"On {between(open_.n, ',')} items, {len(open_)} of {len(tested)} effects on {metric} "
            f"are undecided, and could be as large as {round(open_.at_most.max(), 3):,.4g}."
        )
    if len(same):
        said.append(f"Identical by construction: {listed(same.unique())}.")
    if not np.isnan(floor := noise_floor(table)):
        said.append(f"A repeat or a rewording alone moved it by up to {round(floor, 3):,.4g}.")
    return " ".join(said)
