"""The benchmark's row for a search of a large repository."""

import os
import subprocess

from tests.support import CLEAN
from tests.tools.timing import COMMAND, ratio, write

# Of every 50 files.
ENDINGS = [".py"] * 20 + [".ts"] * 15 + [".json"] * 4 + [".png"] * 3 + [".yml"] * 2 + [".md"] * 5 + [".sh"]
PAGE = "# A module\n\n" + "It parses the input, and keeps the result for the life cycle of a request.\n" * 40
SCRIPT = '#!/bin/sh\nfor f in *.log; do\n  gzip "$f"\ndone\n'


def searching():
    for number in range(50_000):
        ending = ENDINGS[number % len(ENDINGS)]
        path = f"tree/part{number // 1000}/module{number // 10 % 100}/file{number}{ending}"
        write(path, {".md": PAGE, ".sh": SCRIPT}.get(ending, ""))
    write("tree/.gitignore", "*.pyc\nbuild/\n")
    write("tree/payload.md", CLEAN)
    os.chdir("tree")
    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *arguments], check=True)
    measured = ratio([COMMAND, "check"], ["git", "ls-files", "-co", "--exclude-standard"], runs=9)
    os.chdir("..")
    yield "search of 50,000 files / git ls-files", 10, *measured
