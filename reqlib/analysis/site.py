"""The report as pages that open from disk. They hold no script, and fetch nothing."""

from __future__ import annotations

import html
import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from markupsafe import Markup


def _markdown(text: str) -> Markup:
    """cmark leaves out raw HTML and dangerous links unless it is told otherwise."""
    return Markup(github_flavored_markdown_to_html(text, Options.CMARK_OPT_DEFAULT))


_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("pages")), autoescape=True, trim_blocks=True
)
_PAGES.filters["markdown"] = _markdown


def _shown(notebook: Any, mark: str) -> list[Any]:
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    return [output.data for output in outputs if output.get("metadata", {}).get(mark)]


def _question(notebook: Any) -> str:
    return notebook.cells[0].source.partition("\n")[0].lstrip("# ")


def write_study(folder: Path, title: str, notebooks: Mapping[Path, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cards = []
    for source, notebook in notebooks.items():
        page = _PAGES.get_template("notebook.html").render(
            title=_question(notebook), study=title, cells=notebook.cells
        )
        (folder / f"{source.stem}.html").write_text(page, encoding="utf-8")
        answers, figures = _shown(notebook, "answer"), _shown(notebook, "caption")
        cards.append(
            {
                "page": f"{folder.name}/{source.stem}.html",
                "question": _question(notebook),
                "answer": answers[0]["text/plain"] if answers else "",
                "figure": figures[0] if figures else None,
            }
        )
    (folder / "front.json").write_text(json.dumps({"title": title, "cards": cards}), encoding="utf-8")


def write_front(folder: Path) -> Path:
    """Of every study reported so far, in the order of their questions."""
    studies = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*/front.json"))]
    studies.sort(
        key=lambda study: (
            study["cards"][0]["page"].startswith("quickstart/"),
            study["cards"][0]["page"].partition("/")[2],
        )
    )
    front = folder / "index.html"
    front.write_text(
        _PAGES.get_template("front.html").render(title="reqlib report", studies=studies), encoding="utf-8"
    )
    return front


def summary(title: str, notebooks: Iterable[Any]) -> str:
    """For a terminal: each notebook's headline table and answer."""
    lines = [title, "=" * len(title)]
    for notebook in notebooks:
        lines += ["", _question(notebook), *(table["text/plain"] for table in _shown(notebook, "headline"))]
        for answer in _shown(notebook, "answer"):
            lines.append(
                textwrap.fill(html.unescape(re.sub("<[^>]+>", "", _markdown(answer["text/plain"]))), 100)
            )
    return "\n".join(lines)
