"""A call for each job, with a plain dataclass between them that nothing checks until the end."""

from typing import Any

from reqlib.contracts import Ask
from reqlib.workflows import elements

Options = elements.Shared
ELEMENTS: dict[str, Any] = {
    "agents": 2,
    "definitions": False,
    "hints": True,
    "forward": "constant",
    "check": "none",
    "orchestration": "direct",
}


def build(ask: Ask, options: Options) -> Any:
    return elements.build(ask, elements.Options(**dict(options), **ELEMENTS))
