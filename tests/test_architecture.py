import ast

import pytest

import payloadlint
from payloadlint.config import data
from tests.support import ROOT

PACKAGE = ROOT / "payloadlint"
# A module imports only from its own part and from earlier rows.
LAYERS = [
    {"errors", "__version__"},
    {"text"},
    {"config"},
    {"system", "shell"},
    {"payload", "store", "mcp"},
    {"hosts", "prose", "prompt", "panes", "agents"},
    {"reads", "queries"},
    {"lint", "builtin"},
    {"checking"},
    {"loop", "rewrite"},
    {"api", "cli"},
    {"__main__"},
]


def imports():
    for path in PACKAGE.rglob("*.py"):
        module = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((module, (prefix + alias.name).split(".")) for alias in node.names)


def place(module):
    """The row and the part of a module."""
    part = module[0]
    for row, parts in enumerate(LAYERS):
        if part in parts:
            return row, part
    raise AssertionError(f"{module} is in no layer")


def test_imports_point_one_way():
    ours = [(module, name[1:]) for module, name in imports() if name[0] == "payloadlint" and module != ("__init__",)]
    edges = {(place(module), place(name)) for module, name in ours}
    assert {(a, b) for a, b in edges if a != b and b[0] >= a[0]} == set()


@pytest.mark.parametrize(
    ("library", "home"),
    [
        ("sqlite3", "store.sqlite"),
        ("mistune", "payload.markdown"),
        ("jinja2", "prompt.templating"),
        ("yaml", "text.yamltree"),
    ],
)
def test_a_library_is_used_in_one_module(library, home):
    assert {".".join(module) for module, name in imports() if name[0] == library} == {home}


def test_a_rule_is_one_module_and_one_page():
    modules = {path.stem.replace("_", "-") for path in (PACKAGE / "lint/rules").glob("[a-z]*.py")}
    assert modules == set(data.rule_names())


def test_every_public_name_exists():
    assert [name for name in payloadlint.__all__ if not hasattr(payloadlint, name)] == []


def test_only_three_modules_start_processes():
    assert {".".join(module) for module, name in imports() if name[0] == "subprocess"} == {
        "system.process",
        "system.git",
        "agents.lifetime",
    }
