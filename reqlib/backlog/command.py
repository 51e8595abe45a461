"""`reqlib triage` on the command line."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

FOLDER = Path("reqlib-triage")  # for results that the user has not given a name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path",
        metavar="FILE",
        nargs="?",
        help="a sheet, tracker export or document (default: the sample backlog)",
    )
    add(
        "-o",
        "--output",
        metavar="OUT",
        help=f".xlsx, .csv, .json or .html (default: a workbook in {FOLDER}/)",
    )
    add("--preview", action="store_true", help="show the ids and texts that are read, and call no model")
    add(
        "--text-column",
        metavar="NAME",
        action="append",
        help="the column of texts; repeat it to join several",
    )
    add("--id-column", metavar="NAME", help="the column of ids")
    add("--sheet", metavar="NAME", help="read only this sheet, or this section of a document")
    add("--goal", metavar="TEXT", help="what the project is for, as context for priorities")
    add(
        "--max-must",
        metavar="SHARE",
        default=argparse.SUPPRESS,
        help="cap on Musts, as 0.3 or 30%% (default: 60%%)",
    )
    add("--reasons", action="store_true", help="add a model-written reason to each row (much slower)")
    add("--workflow", metavar="NAME", help="another way to classify: see docs/triage-quality.md")
    add("--model", metavar="NAME", help="another language model")
    add(
        "--host",
        dest="hosts",
        metavar="URL",
        action="append",
        default=[],
        help="a model server to send texts to",
    )


def main(args: argparse.Namespace) -> None:
    from inspect import signature

    from reqlib.backlog.triage import triage

    options = {name: value for name, value in vars(args).items() if name in signature(triage).parameters}
    if not args.output and not args.preview:
        options["output"] = _private(f"{Path(args.path or 'sample_backlog').stem}-triaged.xlsx")
    frame = triage(**options)
    if args.preview and not args.output:
        lines = "\n".join(f"{id_}\t{' '.join(text.split())}" for id_, text in frame.itertuples(index=False))
        encoding = sys.stdout.encoding or "utf-8"
        print(lines.encode(encoding, "backslashreplace").decode(encoding))


def _private(name: str) -> Path:
    """A place beside the user's work that git ignores, whichever repository it is in."""
    from reqlib.errors import WorkbookError

    try:
        FOLDER.mkdir(exist_ok=True)
        (FOLDER / ".gitignore").write_text("*\n", encoding="utf-8")
    except OSError as error:
        raise WorkbookError(f"Cannot write in {FOLDER.resolve()}: name an output with -o.") from error
    return FOLDER / name
