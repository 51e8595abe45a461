"""The commands that call no model, on the committed records: the median of three runs."""

import shutil
from statistics import median

from common import REQLIB, ROOT, scratch, timed

with scratch() as folder:
    shutil.copytree(ROOT / "outputs", folder, dirs_exist_ok=True)
    for command in (["--help"], ["status"], ["report"]):
        outputs = [] if command == ["--help"] else ["--outputs", folder]
        seconds = median(timed(*REQLIB, *command, *outputs).wall for _ in range(3))
        print(f"reqlib {command[0]:8}{seconds:6.2f} s", flush=True)
