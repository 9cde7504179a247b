"""Install the chosen tools into .conformance/. `make conformance` runs this before the tests."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.conformance.sandbox import OfflineSandbox, why_unavailable
from tests.conformance.tools import TOOLS, chosen


def main():
    tools = [TOOLS[name] for name in chosen()]
    if reason := why_unavailable():
        print(f"Nothing is installed, because {reason}.")
        return
    for tool in tools:
        if tool.stamp.exists():
            continue
        if shutil.which(tool.installer):
            print(f"Installing {tool.package} {tool.version}", flush=True)
            _install(tool)
        else:
            print(f"{tool.name} is left out, because {tool.installer} is not on PATH.")


def _install(tool):
    shutil.rmtree(tool.folder, ignore_errors=True)
    tool.folder.parent.mkdir(exist_ok=True)
    if tool.installer == "npm":
        # A package's scripts may start the client, so the one that it needs runs below, in the sandbox.
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", tool.folder]
        subprocess.run(["npm", "install", *options, f"{tool.package}@{tool.version}"], check=True)
    else:
        options = ["--yes", "--quiet", "--channel", "conda-forge", "--prefix", tool.folder]
        subprocess.run(["micromamba", "create", *options, f"{tool.package}={tool.version}"], check=True)
    if tool.postinstall:
        with tempfile.TemporaryDirectory() as scratch:
            command = ["env", "--chdir", tool.package_folder, "node", tool.postinstall]
            result = OfflineSandbox(Path(scratch)).run(*command, writable=tool.folder)
        if result.returncode:
            raise SystemExit(f"{tool.postinstall} of {tool.package} failed:\n{result.stdout}{result.stderr}")
    tool.stamp.touch()


if __name__ == "__main__":
    main()
