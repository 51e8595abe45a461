"""A backlog's texts as a task with no gold."""

from pathlib import Path

import orjson

from reqlib import contracts
from reqlib.contracts import Example, Item, Task
from reqlib.records import checksum
from reqlib.tasks.requirements import CONTRACT, score
from reqlib.workbook import Workbook


class Options(contracts.Options):
    texts: str  # a JSON file that lists them


def load(options: Options, workbook: Workbook) -> Task:
    gold = dict.fromkeys(("type", "category", "priority", "flagged"))
    texts = orjson.loads(Path(options.texts).read_bytes())
    return Task([Example(Item(checksum(text), text), gold) for text in texts], score, CONTRACT)
