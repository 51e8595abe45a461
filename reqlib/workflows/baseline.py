"""One call classifies and prioritises, and its parser checks the ranges."""

from typing import Any

from reqlib.contracts import Ask
from reqlib.workflows import elements

Options = elements.Shared
ELEMENTS: dict[str, Any] = {
    "agents": 1,
    "definitions": True,
    "hints": False,
    "check": "plain",
    "orchestration": "direct",
}


def build(ask: Ask, options: Options) -> Any:
    return elements.build(ask, elements.Options(**dict(options), **ELEMENTS))
