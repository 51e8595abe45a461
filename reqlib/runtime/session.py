"""One run of a study: works out what is not yet recorded, and records it."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress

from filelock import FileLock, Timeout

from reqlib.errors import Abandoned, WorkbookError
from reqlib.records import Records, Writer
from reqlib.runtime.ledger import Ledger
from reqlib.runtime.manifest import Manifest
from reqlib.runtime.recorder import Recorder
from reqlib.runtime.runner import Runner, runners
from reqlib.runtime.servers import Servers
from reqlib.runtime.sources import Live, Replay, Unrecorded
from reqlib.study import Study
from reqlib.workbook import Workbook

WINDOW = 1024  # items under way at once: the more that wait, the fewer prompts a server reads twice


class Session:
    """`only` names the one condition to run. `offline` calls no server, and scores every record again."""

    def __init__(
        self,
        study: Study,
        workbook: Workbook,
        *,
        hosts: Sequence[str] = (),
        scheduler: str | None = None,
        limit: int | None = None,
        only: str | None = None,
        offline: bool = False,
    ) -> None:
        self.study, self.folder = study, workbook.outputs / study.name
        self._servers, self._offline = Servers(hosts, scheduler), offline
        self._runners = runners(study, workbook)
        chosen = study.condition(only) if only else None
        wanted = [c for c in (study.rival(chosen), chosen) if c] if chosen else study.conditions
        self._wanted = {
            condition.name: self._runners[condition.name].positions(limit) for condition in wanted
        }
        self._finished = {name: threading.Event() for name in self._wanted}
        self._fault: BaseException | None = None
        self._stack = ExitStack()
        self.on_item: Callable[[], object] = lambda: None

    def __enter__(self) -> Session:
        with ExitStack() as stack:
            self._lock_folder(stack)
            stack.callback(self._servers.close)
            records, writer = Records(self.folder), stack.enter_context(closing(Writer(self.folder)))
            stack.callback(self._stop, Abandoned())
            manifest, recorder = Manifest(self.study, records, writer), Recorder(self.folder, writer)
            self.ledger = Ledger(self.study, records, writer, manifest)
            self.ledger.settle(self._runners, Replay(manifest, recorder), rescore=self._offline)
            self._todo = {
                name: deque(self.ledger.missing(self._runners[name], positions))
                for name, positions in self._wanted.items()
            }
            self.items = sum(map(len, self._todo.values()))
            asking = [
                runner
                for name, todo in self._todo.items()
                if (runtime := (runner := self._runners[name]).condition.runtime).model != "none"
                and (todo or runtime.budget_of)
            ]
            self._live = Live(manifest, recorder, self._servers, asking)
            self._source = Replay(manifest, recorder) if self._offline else self._live
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def new_calls(self) -> int:
        return self._live.new_calls

    def start(self) -> None:
        threading.Thread(target=self._guarded, args=(self._lead,), daemon=True).start()

    def wait(self, condition: str) -> None:
        while not self._finished[condition].wait(0.2):  # on Windows, Ctrl-C cannot end a longer wait
            pass
        if self._fault:
            raise self._fault

    def run_all(self) -> None:
        self.start()
        for condition in self._wanted:
            self.wait(condition)

    def _lock_folder(self, stack: ExitStack) -> None:
        """Runs take turns, since two at once would each pay for the calls that they share."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / "run.lock")
            try:
                stack.enter_context(lock.acquire(timeout=0))
            except Timeout:
                print(f"Waiting for another run in {self.folder}", file=sys.stderr)
                stack.enter_context(lock.acquire())
        except OSError as error:
            raise WorkbookError(
                f"Cannot write in {self.folder} ({error.strerror}): try --outputs DIR."
            ) from None

    def _lead(self) -> None:
        """Model by model, so that each is loaded once. A control waits for its rival."""
        waves: dict[tuple[str, object], dict[bool, list[str]]] = {}
        for name in self._wanted:
            runtime = self._runners[name].condition.runtime
            stages = waves.setdefault((runtime.model, runtime.num_ctx), {False: [], True: []})
            stages[runtime.budget_of is not None].append(name)
        for names in (names for stages in waves.values() for names in stages.values()):
            workers = []
            for name in names:
                runner = self.ledger.budgeted(self._runners[name])
                self._todo[name] = deque(self.ledger.missing(runner, self._wanted[name]))
                if self._todo[name]:
                    runner.workflow  # noqa: B018 (built once, before the threads need it)
                count = min(len(self._todo[name]), max(WINDOW // len(names), 1))
                workers += [
                    threading.Thread(target=self._guarded, args=(self._work, runner), daemon=True)
                    for _ in range(count)
                ]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
            for name in names:
                self._finished[name].set()

    def _work(self, runner: Runner) -> None:
        todo = self._todo[runner.condition.name]
        while not self._fault:
            try:
                position = todo.popleft()
            except IndexError:
                return
            with suppress(Unrecorded):
                self.ledger.enter(runner, *runner.run(position, self._source))
            self.on_item()

    def _guarded(self, work: Callable[..., None], *arguments: object) -> None:
        try:
            work(*arguments)
        except BaseException as fault:
            self._stop(fault)

    def _stop(self, fault: BaseException) -> None:
        self._fault = self._fault or fault
        for finished in self._finished.values():
            finished.set()
