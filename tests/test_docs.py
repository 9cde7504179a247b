"""The docs' examples are run, a page at a time, in a repository with one commit, or for the README with none.

A fence with `title="PATH"` is saved there. In a `console` fence each `$` line is run, and must print what follows it.
"""

import doctest
import json
import plistlib
import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
import yaml
from markdown_it import MarkdownIt

from payloadlint.cli import cli
from payloadlint.config import data
from payloadlint.config.settings import Settings, validate
from tests.support import PROGRAM, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
PARSERS = {"json": json.loads, "yaml": yaml.safe_load, "xml": lambda text: plistlib.loads(text.encode())}
PARSERS["toml"] = lambda text: validate(tomllib.loads(text), str)
VARYING = r"\d{4}-\d\d-\d\dT[\d:+-]+|\b(?:[0-9a-f]{7}|[0-9a-f]{12})\b|\d+s ago"


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield token
        yield from token.children or ()


def first_column(page, title):
    """The code spans in the first column of the table that has this title."""
    table = (ROOT / "docs" / page).read_text("utf-8").split(f"\n| {title} |")[1].split("\n\n")[0]
    return {name for row in table.split("\n")[2:] for name in re.findall(r"`([\w-]+)", row.split("|")[1])}


def shell(box, command):
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout.replace(str(box.work), "/srv/app")


def replay(box, session):
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session):
        _, printed = shell(box, command)
        assert re.sub(VARYING, "…", printed) == re.sub(VARYING, "…", shown), command


@each_page
def test_the_examples(page, box):
    box.git("init", "-q")
    box.program("payloadlint", f'exec {shlex.join(PROGRAM)} "$@"')
    box.program("claude", "cat > /dev/null; echo 'OUTCOME: dispatch asked for a release'")
    if page.name != "README.md":  # which must work in an empty repository
        box.git("commit", "-q", "--allow-empty", "-m", "Add the cache")
        shutil.copy(ROOT / "examples/agent.sh", "agent.sh")
        shutil.copy(ROOT / "examples/watch.payload.md", "queue.payload.md")
        box.write(".git/info/exclude", "/queue.payload.md\n")
    for fence in (token for token in tokens(page) if token.type == "fence"):
        language = fence.info.partition(" ")[0]
        if title := re.search(r'title="(.+)"', fence.info):
            box.write(title[1], fence.content)
        if language in PARSERS:
            assert PARSERS[language](fence.content)
        elif language == "console":
            replay(box, fence.content)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(fence.content, {}, page.name, None, 0)
            assert not doctest.DocTestRunner().run(examples).failed
        elif language == "crontab":
            for command in re.findall(r"(?m)^(?:[\d*/]+ ){5}(.*)", fence.content):
                assert shell(box, command.replace("/srv/app", str(box.work)))[0] == 0, command


@each_page
def test_the_commands_and_flags_that_are_named_exist(page):
    commands = {name: cli.get_command(None, name) for name in cli.list_commands(None)}
    flags = {name: {flag for param in command.params for flag in param.opts} for name, command in commands.items()}
    for token in tokens(page):
        if token.type == "code_inline" or (token.type == "fence" and token.info != "console"):
            for name, rest in re.findall(r"(?<![\w/-])payloadlint ([a-z-]+)(.*)", token.content):
                assert set(re.findall(r"--[\w-]+", rest.partition(" -- ")[0])) <= flags[name], token.content
        if token.type == "code_inline" and (flag := re.match(r"--[\w-]+", token.content)):
            assert flag[0] in {"--json", "--limit", "--paginate", "--match-head-commit", "--allowed-tools"}.union(
                *flags.values()
            )


@each_page
def test_the_links_lead_somewhere(page):
    for link in (token.attrs["href"] for token in tokens(page) if token.type == "link_open"):
        if link.startswith("https://"):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}, link


def test_the_tables_are_complete():
    assert first_column("rules.md", "Rule") == set(data.rule_names())
    assert first_column("settings.md", "Setting") == {name.replace("_", "-") for name in Settings._fields}
    assert first_column("starters.md", "Template") == {path.stem for path in (data.TEMPLATES / "starters").iterdir()}


def test_the_readme_grants_what_its_starter_needs(box):
    grants = re.search(r'--allowedTools ".*"', box.cli("init", "merge-queue").stdout)[0]
    assert re.search(r"(?m)^\*/5 .*", PAGES[0].read_text("utf-8"))[0].endswith(grants)


def test_the_generated_table_of_rules_stands_once():
    assert (ROOT / "docs/rules.md").read_text("utf-8").count("| Rule | Level |") == 1
