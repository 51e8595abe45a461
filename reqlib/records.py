"""A study's evidence: append-only JSON Lines, one file for each kind and writer."""

from __future__ import annotations

import hashlib
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from io import FileIO
from pathlib import Path
from typing import Any

import orjson

from reqlib.errors import WorkbookError

FORMAT = 1
Record = dict[str, Any]


def checksum(value: Any) -> str:
    """Keys stay in their order, since the order of a schema's keys changes the answer."""
    return hashlib.sha256(orjson.dumps(value, default=str)).hexdigest()[:24]


def without_request(call: Record) -> Record:
    """A call's record less what was sent, which may be text that is not ours to pass on."""
    return {name: value for name, value in call.items() if name not in ("messages", "argument")}


class Records:
    """Reads `outputs/<study>`; with `sizes`, only so many bytes of each of the files named."""

    def __init__(self, folder: Path, sizes: Mapping[str, int] | None = None) -> None:
        self.folder, self.sizes = folder, sizes

    def files(self, kind: str = "*") -> list[Path]:
        paths = sorted((self.folder / "records").glob(f"{kind}-*.jsonl"))
        return [path for path in paths if self.sizes is None or path.name in self.sizes]

    def lines(self, kind: str) -> Iterator[tuple[Record, Path, int]]:
        """Each record, oldest writer first, with its file and offset."""
        for path in self.files(kind):
            with path.open("rb") as file:
                offset = 0
                for number, line in enumerate(file, 1):
                    if self.sizes is not None and offset + len(line) > self.sizes[path.name]:
                        break
                    # A line with no end was cut short by a crash; its work is done again.
                    if line.endswith(b"\n") and not line.isspace():
                        yield _decode(line, path, number), path, offset
                    offset += len(line)

    def read(self, kind: str) -> Iterator[Record]:
        return (record for record, _, _ in self.lines(kind))

    def manifest(self) -> Record | None:
        """The study as it was last run: its params, its models and each condition's version."""
        return max(self.read("study"), key=lambda record: record["revision"], default=None)

    def current(self, kind: str) -> Iterator[Record]:
        """The traces or scores of each condition's present version. For one item, the last counts."""
        manifest = self.manifest()
        versions = {c["name"]: c["version"] for c in manifest["conditions"]} if manifest else {}
        return (r for r in self.read(kind) if versions.get(r["condition"]) == r["version"])

    def latest(self, kind: str) -> dict[tuple[str, str], Record]:
        """`current`, by condition and item."""
        return {(record["condition"], record["item"]): record for record in self.current(kind)}


def _decode(line: bytes, path: Path, number: int) -> Record:
    try:
        record: Record = orjson.loads(line)
        newer = record["format"] > FORMAT
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise WorkbookError(f"{path}, line {number}, is damaged: restore it, or delete that line.") from None
    if newer:
        raise WorkbookError(f"{path} has record format {record['format']}: upgrade reqlib to read it.")
    return record


class Writer:
    """Appends to files of its own, unbuffered, so that a killed process loses nothing written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "records"
        now = time.time_ns()
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(now // 10**9))
        self.name = f"{stamp}{now // 10**6 % 1000:03}-{secrets.token_hex(3)}"
        self._files: dict[str, FileIO] = {}
        self._lock = threading.Lock()
        self._fault: WorkbookError | None = None

    def append(self, kind: str, record: Record) -> tuple[Path, int]:
        line = orjson.dumps({"format": FORMAT, **record}, option=orjson.OPT_APPEND_NEWLINE)
        path = self.folder / f"{kind}-{self.name}.jsonl"
        with self._lock:
            if self._fault:  # nothing may follow a torn line
                raise self._fault
            try:
                if kind not in self._files:
                    self.folder.mkdir(parents=True, exist_ok=True)
                    self._files[kind] = FileIO(path, "a")
                file = self._files[kind]
                offset = file.tell()
                while line:
                    line = line[file.write(line) :]
            except OSError as error:
                self._fault = WorkbookError(
                    f"Cannot write {path} ({error.strerror}): put that right, then run the same command."
                )
                raise self._fault from None
        return path, offset

    def close(self) -> None:
        with self._lock:
            self._fault = WorkbookError("The run has ended.")
            for file in self._files.values():
                file.close()
