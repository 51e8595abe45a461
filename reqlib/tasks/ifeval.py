"""IFEval: the whole reply must meet each of the prompt's checkable instructions."""

from typing import Any

from reqlib.answers import spoken
from reqlib.contracts import Json, Task
from reqlib.tasks import benchmark
from reqlib.tasks.instructions import follows
from reqlib.workbook import Workbook


class Options(benchmark.Options):
    task: str = "ifeval"


def _loosened(reply: str) -> set[str]:
    """The reply without its first line, its last or both, each also without asterisks."""
    lines = reply.split("\n")
    cuts = [reply, *("\n".join(part).strip() for part in (lines[1:], lines[:-1], lines[1:-1]))]
    return {*cuts, *(cut.replace("*", "") for cut in cuts)}


def score(answer: Any, gold: list[tuple[str, Json]]) -> Json:
    reply = "" if answer is None else spoken(str(answer))
    strict = [follows(reply, *instruction) for instruction in gold]
    loose = [
        met or any(follows(text, *instruction) for text in _loosened(reply))
        for met, instruction in zip(strict, gold, strict=True)
    ]
    counts = {"instructions": len(gold), "met_strict": sum(strict), "met_loose": sum(loose)}
    status = {"status": "no_answer"} if answer is None else {}
    return {"correct": all(strict), "loose": all(loose), **counts, **status}


def load(options: Options, workbook: Workbook) -> Task:
    examples = [
        benchmark.example(
            options,
            row["key"],
            row["prompt"],
            list(zip(row["instruction_id_list"], row["kwargs"], strict=True)),
        )
        for _, row in benchmark.rows(options, workbook)
    ]
    contract = "Reply with the requested text alone, with no remarks before or after it."
    return Task(examples, score, contract, options.tools(), extract=None, public=True)
