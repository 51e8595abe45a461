"""The encoder's head and a language model's first token, weighed together."""

from reqlib.contracts import Ask
from reqlib.workflows.judge import Judge, Options


def build(ask: Ask, options: Options) -> Judge:
    return Judge("stack", ask, options)
