"""Sentence encoders and a trained head. It calls no language model."""

from reqlib.contracts import Ask
from reqlib.workflows.judge import Judge, Options


def build(ask: Ask, options: Options) -> Judge:
    return Judge("embedding", ask, options)
