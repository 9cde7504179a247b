"""The only way in which the suite starts a real client or gh.

A command runs under bubblewrap, in a network namespace that has only loopback, with an empty environment and a scratch
HOME. It sees the system's programs, this checkout and its scratch folder, and none of the user's settings or keys.
Whatever it leaves running ends with it.
"""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.tools import ROOT, TOOLS, chosen

INSIDE = Path("/sandbox")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs")
# npm keeps the clients that are already on the machine in these folders.
_HIDDEN = ("/usr/local/lib/node_modules", "/usr/lib/node_modules")
_ETC = {
    "passwd": f"user:x:1000:1000::{INSIDE}/home:/bin/bash\n",
    "group": "user:x:1000:\n",
    "hosts": "127.0.0.1 localhost\n",
}
_GITCONFIG = "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
_NAMESPACES = (
    "--unshare-all",
    "--unshare-user",
    "--uid",
    "1000",
    "--gid",
    "1000",
    "--die-with-parent",
    "--new-session",
)
_LIST_INTERFACES = "import socket; print(*(name for _, name in socket.if_nameindex()))"


class OfflineSandbox:
    """Runs commands offline. Inside, the folder `root` is /sandbox, and commands start in /sandbox/work."""

    def __init__(self, root):
        self.root = root
        self.home, self.work, self.bin = root / "home", root / "work", root / "bin"
        for folder in (self.home, self.work, self.bin, root / "etc"):
            folder.mkdir(parents=True, exist_ok=True)
        for name, text in _ETC.items():
            (root / "etc" / name).write_text(text)
        (self.home / ".gitconfig").write_text(_GITCONFIG)
        self.environment = {"HOME": str(self.inside(self.home)), "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self._tools = []

    def use(self, name):
        """Put a pinned tool on the sandbox's PATH and return it, or skip the test if it cannot be had."""
        tool = TOOLS[name]
        if name not in chosen():
            pytest.skip(f"{name} is not among those that ONLY names")
        if not tool.stamp.exists():
            pytest.skip(f"{name} {tool.version} is not installed; `make conformance` does that with {tool.installer}")
        self._tools.append(tool)
        return tool

    def inside(self, path):
        """Return the name that a path under `root` has inside the sandbox."""
        return INSIDE / path.relative_to(self.root)

    def write(self, path, text):
        """Write a file. A relative path is taken from the working folder."""
        path = self.work / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, path):
        path = self.work / path
        return path.read_text() if path.exists() else ""

    def program(self, name, script):
        """Put a shell script at the front of the sandbox's PATH."""
        self.write(self.bin / name, f"#!/bin/bash\n{script}\n").chmod(0o755)

    def run(self, *command, stdin="", timeout=600, writable=None):
        """Run a command and return its CompletedProcess. `writable` is one more folder that it may change."""
        folders = [self.inside(self.bin), *(tool.programs for tool in self._tools), Path(sys.executable).parent]
        search_path = os.pathsep.join(map(str, [*folders, "/opt/node", "/usr/bin", "/bin"]))
        variables = [f"{name}={value}" for name, value in {**self.environment, "PATH": search_path}.items()]
        wrapper = [*_bubblewrap(), "--bind", self.root, INSIDE, "--chdir", self.inside(self.work)]
        for name in _ETC:
            wrapper += ["--ro-bind", self.root / "etc" / name, f"/etc/{name}"]
        if writable:
            wrapper += ["--bind", writable, writable]
        whole = [*wrapper, "/usr/bin/env", "-i", *variables, *command]
        return subprocess.run(whole, input=stdin, capture_output=True, text=True, timeout=timeout, env={})

    def shell(self, script, **options):
        return self.run("bash", "-c", script, **options)


@functools.cache
def why_unavailable():
    """Return the reason why this machine cannot make the sandbox, or None if it can."""
    if not shutil.which("bwrap"):
        return "the sandbox needs Linux and bubblewrap, and bwrap is not on PATH"
    probe = [*_bubblewrap(), sys.executable, "-c", _LIST_INTERFACES]
    result = subprocess.run(probe, capture_output=True, text=True, env={})
    if result.returncode:
        return f"bubblewrap cannot make a network namespace here: {result.stderr.strip()}"
    if result.stdout.split() != ["lo"]:
        return f"a new network namespace has more than loopback: {result.stdout.strip()}"
    return None


def _bubblewrap():
    command = [shutil.which("bwrap"), *_NAMESPACES, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in _SYSTEM:
        command += ["--ro-bind-try", path, path]
    for path in filter(os.path.isdir, _HIDDEN):
        command += ["--tmpfs", path]
    for path in (sys.prefix, ROOT):
        command += ["--ro-bind", path, path]
    if not Path(sys.base_prefix).is_relative_to("/usr"):
        command += ["--ro-bind", sys.base_prefix, sys.base_prefix]
    if node := shutil.which("node"):
        command += ["--ro-bind", os.path.realpath(node), "/opt/node/node"]
    return command
