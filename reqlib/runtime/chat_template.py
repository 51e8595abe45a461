"""A Hugging Face chat template (Jinja) as an Ollama one (Go).

Ollama's importer only guesses among the templates that it knows, and without a match sends bare text. So
we render a probe conversation with the model's own template, and keep what it puts between the messages.
"""

from __future__ import annotations

import json
import re
from datetime import date
from pathlib import Path

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reqlib.contracts import Json

_PROBE = "PROBEMESSAGE"


def translate(folder: Path) -> tuple[str, list[str]]:
    """The Go template and the stop strings of the model in a folder. Raises ValueError if it has none."""
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    apart = folder / "chat_template.jinja"
    source = apart.read_text(encoding="utf-8") if apart.exists() else config.get("chat_template")
    if isinstance(source, list):
        source = {entry["name"]: entry["template"] for entry in source}.get("default")
    if not source:
        raise ValueError("it has no chat template, so it is not a chat model")
    eos = _token(config, "eos_token")
    try:
        user_first, to_assistant, to_user, to_answer = _between(source, eos, "user", "assistant", "user")
    except (TemplateError, ValueError) as error:
        raise ValueError(f"its chat template is not understood: {error}") from None
    try:
        system_first, after_system, _ = _between(source, eos, "system", "user")
    except (TemplateError, ValueError):  # no system role: its text opens the user's turn
        system_first, after_system = user_first, "\n\n"
    template = (
        '{{ $last := "" }}{{ range .Messages }}'
        f'{{{{ if and (eq $last "") (eq .Role "system") }}}}{_literal(system_first)}'
        f'{{{{ else if eq $last "" }}}}{_literal(user_first)}'
        f'{{{{ else if eq .Role "assistant" }}}}{_literal(to_assistant)}'
        f'{{{{ else if eq $last "system" }}}}{_literal(after_system)}'
        f"{{{{ else }}}}{_literal(to_user)}"
        "{{ end }}{{ .Content }}{{ $last = .Role }}{{ end }}" + _literal(to_answer)
    )
    end_of_turn = re.findall(r"^\s*(<[^<>\s]+>)", to_user)
    return template, sorted({eos, *end_of_turn} - {""})


def _between(source: str, eos: str, *roles: str) -> list[str]:
    """What stands before, between and after messages of these roles."""
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    # The `generation` tags only mark text for training.
    template = jinja.from_string(re.sub(r"(\{%-?\s*(?:end)?)generation(?=\s*-?%\})", r"\1with", source))
    parts = template.render(
        messages=[{"role": role, "content": _PROBE} for role in roles],
        add_generation_prompt=True,
        bos_token="",  # Ollama's tokenizer adds it
        eos_token=eos,
        enable_thinking=False,
        strftime_now=date(2025, 1, 1).strftime,  # today's date would give each day another digest
    ).split(_PROBE)
    if len(parts) != len(roles) + 1:
        raise ValueError("it drops or repeats messages")
    return parts


def _token(config: Json, name: str) -> str:
    token = config.get(name) or ""
    return token["content"] if isinstance(token, dict) else token


def _literal(text: str) -> str:
    return f"{{{{ {json.dumps(text, ensure_ascii=False)} }}}}"
