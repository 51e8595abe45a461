"""A few words on why a requirement has the labels that follow its text."""

from collections.abc import Callable

from reqlib.answers import spoken
from reqlib.contracts import Ask, Options


def build(ask: Ask, options: Options) -> Callable[[str], str]:
    def explain(text: str) -> str:
        reply = ask.chat(ask.messages("judge/reason", text=text), agent="reason", num_predict=32)
        return " ".join(spoken(reply.text).split()) + "…" * (reply.status != "ok")

    return explain
