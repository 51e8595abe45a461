"""The encoder's head, and the stack for those requirements of which it is least sure."""

from reqlib.contracts import Ask
from reqlib.workflows.judge import Judge, Options


def build(ask: Ask, options: Options) -> Judge:
    return Judge("cascade", ask, options)
