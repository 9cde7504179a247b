import ast

import pytest

import payloadlint
from payloadlint import data
from tests.support import ROOT

PACKAGE = ROOT / "payloadlint"
# A module imports from its own part and from earlier rows only. Every other top-level module is a foundation.
LAYERS = [
    {"shell"},
    {"payload"},
    {"hosts", "state"},
    {"lint", "rendering", "panes"},
    {"tick"},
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


def layer(part):
    return next((number for number, parts in enumerate(LAYERS) if part in parts), -1)


def test_imports_point_one_way():
    edges = {(module[0], name[1]) for module, name in imports() if name[0] == "payloadlint" and module != ("__init__",)}
    assert {(a, b) for a, b in edges if a != b and layer(b) >= max(layer(a), 0)} == set()


@pytest.mark.parametrize(
    ("library", "home"),
    [
        ("subprocess", "process"),
        ("sqlite3", "state.store"),
        ("mistune", "payload.markdown"),
        ("jinja2", "rendering.templating"),
        ("yaml", "yamltree"),
    ],
)
def test_a_library_is_used_in_one_module(library, home):
    assert {".".join(module) for module, name in imports() if name[0] == library} == {home}


def test_a_rule_is_one_module_and_one_page():
    modules = {path.stem.replace("_", "-") for path in (PACKAGE / "lint/rules").glob("[a-z]*.py")}
    assert modules == set(data.rule_names())


def test_every_public_name_exists():
    assert [name for name in payloadlint.__all__ if not hasattr(payloadlint, name)] == []
