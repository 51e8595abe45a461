"""`reqlib triage` on PROMISE NFR's 625 texts, against the typed pipeline on the same model.

Each side is a whole process on private servers, from empty records. The pipeline would take hours, so it
runs on the first rows and its median call is multiplied up, which leaves out its start and its long prompts.
"""

import argparse
import os
from statistics import median

import pandas as pd
from common import REQLIB, ROOT, scratch, timed

from reqlib.records import Records
from reqlib.tasks import requirement_sets
from reqlib.workbook import Workbook

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pipeline-rows", type=int, default=8)
few = parser.parse_args().pipeline_rows
os.environ.pop("OLLAMA_HOST", None)
texts = [row.text for row in requirement_sets.read("promise", Workbook(ROOT, ROOT / "outputs"))]

with scratch() as folder:

    def triage(workflow: str, rows: int) -> float:
        source, kept = folder / f"{workflow}.csv", folder / workflow
        pd.DataFrame({"text": texts[:rows]}).to_csv(source, index=False)
        options = ["--workflow", workflow, "--outputs", kept, "-o", source.with_suffix(".xlsx")]
        wall = timed(*REQLIB, "triage", source, *options).wall
        print(f"{workflow}: {rows} rows in {wall:.0f} s", flush=True)
        return wall

    ours = triage("cascade", len(texts))
    triage("pipeline", few)
    calls = list(Records(next((folder / "pipeline").iterdir())).read("call"))
    theirs = median(call["seconds"] / call["servers"] for call in calls) * len(calls) / few * len(texts)
    print(f"The pipeline would take {theirs:,.0f} s for all, which is {theirs / ours:.1f}x")
