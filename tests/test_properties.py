import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.fuzz import PROPERTIES


@pytest.mark.parametrize("name", PROPERTIES)
def test_fuzzed_briefly(name):
    PROPERTIES[name]()


PIECES = ["\n", "\n", "\n\n", "    ", "- ", "> ", "Step 1: ", "```\n", "`", "<!--", "-->", "text ", "| "]
QUERIES = ["!echo N >>ran\n", " !`echo N >>ran` ", "\n```!\necho N >>ran\n```\n"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES + QUERIES * 2), max_size=14))
def test_render_runs_exactly_what_is_listed(box, pieces):
    box.write("ran", "")
    box.write("payload.md", "".join(piece.replace("N", str(number)) for number, piece in enumerate(pieces)))
    listed = box.cli("check", "--list-queries", "--format", "json", "payload.md")
    rendered = box.cli("render", "payload.md", "--no-check", "--dry-run")
    queries = json.loads(listed.stdout)["queries"]
    if rendered.exit_code != 3:
        assert box.read("ran").split() == [n for query in queries for n in re.findall(r"echo (\d+)", query["command"])]
