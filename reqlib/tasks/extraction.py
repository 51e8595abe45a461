"""From a reply to the answer that it gives, in a normal form. None where it gives none."""

import re
import string
from fractions import Fraction

from reqlib.answers import spoken

_MARKER = re.compile(r"final answer(?: is\b[* ]*:?|[* ]*:)", re.IGNORECASE)
_ANSWER_IS = re.compile(r"the answer is\b:?|^\**answer\**:", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?:\d{1,99}(?:\.\d{1,99})?|\.\d{1,99})(?:/[1-9]\d{0,99})?")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def _line_after(marker: re.Pattern[str], text: str) -> str | None:
    """What follows the last marker, on its line or the next that says anything."""
    for after in reversed(marker.split(text)[1:]):
        for line in after.splitlines():
            if (line := line.replace("**", "").strip(" \t`")) not in ("", "$$", "\\["):
                return line
    return None


def stated(reply: str) -> str | None:
    """The last <answer> tag, else what follows the last "Final answer:"."""
    text = spoken(reply)
    before, closed, _ = text.rpartition("</answer>")
    if closed and "<answer>" in before:
        return before.rpartition("<answer>")[2].strip()
    return _line_after(_MARKER, text)


def phrase(reply: str) -> str | None:
    """The stated answer, else what follows the last "the answer is", else a reply of one line."""
    text = spoken(reply).strip()
    said = stated(text) or _line_after(_ANSWER_IS, text) or ("" if "\n" in text else text)
    return said.removesuffix(".").strip() or None


def boxed(text: str) -> str | None:
    """What the last \\boxed{...} holds."""
    _, found, rest = text.replace("\\fbox", "\\boxed").rpartition("\\boxed")
    rest, depth = rest.lstrip(), 0
    if found and rest.startswith("{"):
        for brace in re.finditer(r"\\.|[{}]", rest):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                return rest[1 : brace.start()].strip()
    return None


def latex(reply: str) -> str | None:
    text = spoken(reply)
    said = boxed(stated(text) or "") if "</answer>" in text else boxed(text)
    said = said or re.sub(r"\$(?<!\\\$)|\\[()\[\]]", "", phrase(text) or "")
    return " ".join(said.split()) or None


def number(reply: str) -> str | None:
    """The last number of the stated answer, else of the last box, else of the reply."""
    text = spoken(reply)
    for part in filter(None, (stated(text), boxed(text), text)):
        part = re.sub(
            r"(?<=\d)(?:,|\{,\}|,\\!|\\,)(?=\d{3}(?!\d))|\\?[$€£]|(?<=[a-z}])\^\{?\d", "", boxed(part) or part
        )
        part = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", part.replace("−", "-"))
        if found := _NUMBER.findall(part):
            if "\n" not in part and re.search(r"\\sqrt|\\pi|\d\^\{?\d", part.rpartition("=")[2]):
                return part  # 3\sqrt{2} is an answer, and is not 2
            top, _, bottom = found[-1].partition("/")
            return str(Fraction(top) / int(bottom or 1))
    return None


def letter(reply: str) -> str | None:
    """A stated letter, else MMLU-Pro's own three rules in turn."""
    text = spoken(reply)
    if lone := re.match(r"\W*(?:[Oo]ption |\\boxed\{)?\W*([A-J])\b(?<![AI](?= [a-z]))", stated(text) or ""):
        return lone[1]
    first = re.search(r"answer is \(?([A-J])", text) or re.search(r"(?m)^.*[aA]nswer:\s*([A-J])", text)
    return first[1] if first else next(reversed(re.findall(r"\b[A-J]\b", text)), None)


def exact(reply: str) -> str | None:
    """Case and spacing aside, and an option by its letter. Order and brackets count."""
    said = phrase(reply) or boxed(spoken(reply)) or ""
    said = " ".join((boxed(said) or said).casefold().split())
    option = re.fullmatch(r"(?:option )?\(?([a-z])(?:[).:](?:[ .:](?!.*\([a-z]\)).*)?)?", said)
    return option[1] if option else said or None


def without_punctuation(text: str) -> str:
    return text.lower().translate(_NO_PUNCTUATION)


def words(text: str) -> list[str]:
    """Lower case, with no punctuation or articles."""
    return re.sub(r"\b(?:a|an|the)\b", " ", without_punctuation(text)).split()


def to_float(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def drop_words(text: str) -> list[str]:
    """As `words`, but a hyphen parts words, and numbers take one form."""
    found = []
    for token in re.split("[ -]", text):
        value = to_float(token)
        value = to_float(without_punctuation(token)) if value is None else value
        found += words(token) if value is None else [str(value)]
    return found
