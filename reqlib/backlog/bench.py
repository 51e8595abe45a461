"""Runs one of the three architectures on a backlog, recorded like any study, so that it resumes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson
from platformdirs import user_cache_path

from reqlib.contracts import Json
from reqlib.errors import WorkbookError
from reqlib.records import Records, checksum
from reqlib.running import progress_bar
from reqlib.runtime.session import Session
from reqlib.study import Study
from reqlib.workbook import Place, Workbook

ARCHITECTURES = ("baseline", "two_call", "pipeline")
DOUBTFUL = 0.7  # the confidence under which the pipeline itself treats a label as uncertain


@dataclass(frozen=True)
class Verdict:
    type: str | None
    category: str | None
    priority: str | None
    score: float | None
    confidence: float
    reason: str

    @property
    def needs_review(self) -> bool:
        return self.confidence < DOUBTFUL


def judge(
    texts: Sequence[str],
    *,
    reasons: bool,
    workflow: str,
    model: str,
    hosts: Sequence[str],
    outputs: Place | None,
) -> list[Verdict]:
    if workflow not in ARCHITECTURES:
        raise WorkbookError(f"--workflow is one of {', '.join(ARCHITECTURES)}, not '{workflow}'.")
    # Outside any repository, since the records hold the user's text.
    workbook = Workbook.find(outputs or user_cache_path("reqlib") / "triage")
    folder = workbook.outputs / f"triage-{checksum([texts, workflow, model])[:12]}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "texts.json").write_bytes(orjson.dumps(texts))
    settings = {"task": str(Path(__file__).with_name("task.py")), "texts": str(folder / "texts.json")}
    settings |= {"workflow": workflow, "model": model}
    study = Study.of(folder.name, {"settings": settings | {"num_predict": 128}}, workbook)
    with Session(study, workbook, hosts=hosts) as session, progress_bar(session, "triage"):
        session.run_all()
    answers = {trace["item"]: trace["answer"] or {} for trace in Records(folder).current("trace")}
    return [_verdict(answers[checksum(text)], reasons) for text in texts]


def _verdict(answer: Json, reasons: bool) -> Verdict:
    why = filter(None, (answer.get(f"{part}_justification") for part in ("classification", "priority")))
    kind, category, priority = map(answer.get, ("requirement_type", "nfr_category", "priority"))
    return Verdict(
        kind,
        category,
        priority,
        answer.get("priority_score"),
        answer.get("confidence", 0),
        "; ".join(why) * reasons,
    )
