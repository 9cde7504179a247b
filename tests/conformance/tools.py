"""The pinned programs that the conformance suite runs, and where they are installed."""

import os
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".conformance"


class Tool(NamedTuple):
    name: str
    installer: str  # npm, or micromamba for a package of conda-forge
    package: str
    version: str
    postinstall: str | None = None  # a script of the package that must run before the program works

    @property
    def folder(self):
        return FOLDER / f"{self.name}-{self.version}"

    @property
    def programs(self):
        return self.folder / ("node_modules/.bin" if self.installer == "npm" else "bin")

    @property
    def package_folder(self):
        return self.folder / "node_modules" / self.package

    @property
    def stamp(self):
        """This file is written last, so an install that was cut short does not count."""
        return self.folder / "installed"


_PINS = (
    Tool("claude", "npm", "@anthropic-ai/claude-code", "2.1.358", "install.cjs"),
    Tool("codex", "npm", "@openai/codex", "0.177.4"),
    Tool("gemini", "npm", "@google/gemini-cli", "0.72.0"),
    Tool("opencode", "npm", "opencode-ai", "1.19.5", "postinstall.mjs"),
    Tool("copilot", "npm", "@github/copilot", "1.0.102"),
    Tool("gh", "micromamba", "gh", "2.102.0"),
    Tool("github-schema", "npm", "@octokit/graphql-schema", "16.0.0"),
)
TOOLS = {tool.name: tool for tool in _PINS}


def chosen():
    """Return the names in `make conformance ONLY="…"`, or else all. gh brings the schema that its mock needs."""
    names = os.environ.get("CONFORMANCE_ONLY", "").split() or list(TOOLS)
    if unknown := set(names) - set(TOOLS):
        raise SystemExit(f"ONLY names {', '.join(sorted(unknown))}; choose from {', '.join(TOOLS)}")
    return [name for name in TOOLS if name in names or (name == "github-schema" and "gh" in names)]
