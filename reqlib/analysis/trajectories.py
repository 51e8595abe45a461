"""What happened inside the workflows, from their traces and the scores of their intermediate answers."""

from __future__ import annotations

from collections import Counter

import pandas as pd

from reqlib.analysis.frames import Results, groups
from reqlib.records import Record


def flips(scores: pd.DataFrame) -> pd.DataFrame:
    """Each answer against the one before: its agent's own last, or else the last of an earlier round."""
    rows = []
    for arm, steps in zip(scores.arm, scores.steps, strict=True):
        for index, step in enumerate(steps):
            own = [s for s in steps[:index] if s["agent"] == step["agent"]]
            if before := own or [s for s in steps[:index] if s["round"] < step["round"]]:
                was, now = bool(before[-1]["correct"]), bool(step["correct"])
                rows.append((arm, step["round"], 1, was > now, was < now))
    frame = pd.DataFrame(rows, columns=["arm", "round", "answers", "right_to_wrong", "wrong_to_right"])
    return frame.groupby(["arm", "round"], sort=False, as_index=False).sum()


def failure_steps(scores: pd.DataFrame) -> pd.DataFrame:
    """Where each wrong item went wrong. No model judges: the intermediate answers were scored."""

    def step(steps: list[Record], status: str) -> str:
        if right := [index for index, each in enumerate(steps) if each["correct"]]:
            after = steps[right[-1] + 1 :]
            return f"lost in round {after[0]['round']}" if after else "lost at the final answer"
        return "wrong from the first answer" if status == "ok" else f"unattributed: {status}"

    wrong = scores[scores.correct == 0]
    where = wrong.assign(step=[step(*pair) for pair in zip(wrong.steps, wrong.status, strict=True)])
    return where.groupby(["arm", "step"], sort=False).size().reset_index(name="items")


def team(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """Means for one item."""
    rows = []
    for levels, part in groups(scores[scores.workflow == "team"], ["model", "task", "arm"]):
        runs = []
        for key in zip(part.condition, part["item"], strict=True):
            trace = results.traces[key]
            kinds = Counter(event["kind"] for event in trace["events"])
            depth = max((event["depth"] for event in trace["events"] if event["kind"] == "spawn"), default=0)
            counts = {"agents": "spawn", "verdicts": "verdict", "repairs": "repair", "artifacts": "artifact"}
            runs.append(
                {name: kinds[kind] for name, kind in counts.items()}
                | {"depth": depth, "unverified": trace["end"] == "unverified"}
            )
        rows.append(levels | {"n": len(runs)} | pd.DataFrame(runs).mean().to_dict())
    return pd.DataFrame(rows)


def alignment(results: Results) -> pd.DataFrame:
    """Each external agent's record of what it shares with our workflows."""
    events = (event for trace in results.traces.values() for event in trace["events"])
    rows = [
        {"agent": e["agent"]} | field for e in events if e["kind"] == "alignment" for field in e["fields"]
    ]
    return pd.DataFrame(rows).drop_duplicates()
