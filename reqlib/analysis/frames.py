"""A study's records as tidy pandas frames."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from reqlib.analysis.provenance import sizes_of
from reqlib.analysis.text import between
from reqlib.records import Record, Records
from reqlib.workbook import Place, Workbook

CORE = ["task", "workflow", "model", "repeat"]
SCORE = ["item", "position", "group", "status", "correct", "steps", "requests"]
COST = ["calls", "tool_calls", "tokens_in", "tokens_out", "seconds"]


class Results:
    """One study, as far as it was recorded when this was made. Without records, its frames are empty."""

    def __init__(self, folder: Path, sizes: Mapping[str, int] | None = None) -> None:
        self.name = folder.name
        self.records = Records(folder, sizes_of(folder) if sizes is None else sizes)
        self.manifest: Record = self.records.manifest() or {"conditions": [], "params": {}, "models": {}}
        self.params: Record = self.manifest["params"]
        self._conditions = {c["name"]: c for c in self.manifest["conditions"]}
        self.factors = list(dict.fromkeys(key for c in self._conditions.values() for key in c["factors"]))

    def settings(self, *keys: str) -> pd.DataFrame:
        """A row for each condition: its name, factors, core settings and the further settings named."""
        keys = tuple(dict.fromkeys([*self.factors, *CORE, *keys]))
        levels = [{**c["settings"], **c["factors"]} for c in self._conditions.values()]
        columns = {key: _column([row.get(key) for row in levels]) for key in keys}
        return pd.DataFrame({"condition": pd.Series(list(self._conditions), dtype=str), **columns})

    def scores(self, *settings: str) -> pd.DataFrame:
        """A row for each condition and item, in running order: `settings(...)`, the score, its values.

        `correct` is 1.0, 0.0 or, without gold, NaN. A value with a column's name gets `value_` before it,
        and such a setting `_setting` after it.
        """
        frame = self.settings(*settings).merge(self._scores[0], on="condition", suffixes=("_setting", ""))
        values = self._scores[1]
        return frame.join(values.rename(columns={key: f"value_{key}" for key in frame if key in values}))

    @cached_property
    def _scores(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        order = {name: index for index, name in enumerate(self._conditions)}
        latest = self.latest_scores.values()
        rows = sorted(
            (row for row in latest if row["position"] < self._conditions[row["condition"]]["total"]),
            key=lambda row: (order[row["condition"]], row["position"], row["item"]),
        )
        frame = pd.DataFrame(rows, columns=["condition", *SCORE, *COST])
        frame = frame.astype({"condition": str, **dict.fromkeys(["correct", *COST], float)})
        frame = frame.assign(tokens=frame.tokens_in + frame.tokens_out, failed=frame.status != "ok")
        return frame, pd.DataFrame([row["values"] for row in rows])

    @cached_property
    def latest_scores(self) -> dict[tuple[str, str], Record]:
        """By condition and item."""
        return self.records.latest("score")

    @cached_property
    def traces(self) -> dict[tuple[str, str], Record]:
        """By condition and item."""
        return self.records.latest("trace")

    @cached_property
    def calls(self) -> dict[str, Record]:
        """By the key that a trace's events give."""
        return {call["key"]: call for call in self.records.read("call")}

    def models(self) -> pd.DataFrame:
        """The weights that answered."""
        rows = [
            {
                "model": name,
                "digest": model["digest"][:12],
                "api": model["api"],
                "server": model["server_version"],
            }
            for name, model in self.manifest["models"].items()
        ]
        return pd.DataFrame(sorted(rows, key=lambda row: row["model"]))

    def progress(self) -> pd.DataFrame:
        """`settings()` with each condition's items: total, done, failed (a part of done) and missing."""
        frame, failed = self.settings(), self._scores[0].groupby("condition").failed
        frame["total"] = [c["total"] for c in self._conditions.values()]
        frame["done"] = frame.condition.map(failed.size()).fillna(0).astype(int)
        frame["failed"] = frame.condition.map(failed.sum()).fillna(0).astype(int)
        return frame.assign(missing=frame.total - frame.done)

    def missing(self) -> str:
        """How much is recorded and how much is not, in a sentence or two."""
        progress = self.progress()
        started = progress[progress.done > 0]
        if started.empty:
            return f"Nothing is recorded for {self.name} yet: run `reqlib run params/{self.name}.yml`."
        left = progress.missing.sum()
        items = f"{between(started.done, ',')} item{'s' * int(started.done.max() > 1)}"
        said = f"{len(started)} of {len(progress)} conditions have records, on {items} each."
        return f"{said} {left:,} of {progress.total.sum():,} results are still missing." if left else said


def results(study: str, *, outputs: Place | None = None) -> Results:
    """A study's records, by its name."""
    return Results(Workbook.find(outputs).recorded(Path(study).name.removesuffix(".yml")))


def _column(levels: list[Any]) -> pd.Series:
    """Levels stay as the params gave them: 3 does not become 3.0 beside a None. Lists become text."""
    levels = [json.dumps(level) if isinstance(level, list | dict) else level for level in levels]
    return pd.Series(levels, dtype=object if None in levels or not levels else None)


def varying(frame: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Those of the columns that take more than one level."""
    return [key for key in keys if frame[key].nunique(dropna=False) > 1]


def groups(frame: pd.DataFrame, keys: Sequence[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """Each combination of levels with its rows, in order. None is a level; no keys make one group."""
    if not keys:
        return [({}, frame)] if len(frame) else []
    parts = frame.groupby(list(keys), sort=False, dropna=False)
    return [({key: part[key].iloc[0] for key in keys}, part) for _, part in parts]


def paired(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two conditions' rows on the items that both have, indexed by item and in the same order."""
    first, second = first.set_index("item"), second.set_index("item")
    if not (first.index.is_unique and second.index.is_unique):
        raise ValueError("Each side of a pair must be one condition, but an item occurs twice.")
    shared = first.index.intersection(second.index, sort=False)
    return first.loc[shared], second.loc[shared]


def contrast(
    scores: pd.DataFrame, factor: str, first: Any, second: Any, within: Sequence[str]
) -> list[tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]]:
    """Two levels of a factor, `paired`, for each combination of `within` in which they share an item."""
    found = []
    for levels, part in groups(scores, [key for key in within if key != factor]):
        one, other = paired(part[part[factor].isin([first])], part[part[factor].isin([second])])
        if len(one):
            found.append((levels, one, other))
    return found
