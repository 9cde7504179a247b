"""Write the table of rules in docs/rules.md.

A rule's summary is the first paragraph of its page. Its levels are those that it really gives on the page's bad
examples, on its corpus and on the examples here.
"""

import re

import payloadlint
from payloadlint.config import data
from tests.support import FRAME, ROOT, front_matter
from tests.tools.accuracy import CORPUS, read_cases

PAGE = ROOT / "docs/rules.md"
TABLE = r"(?m)^\| Rule \|.*\n(?:\|.*\n)+"
# These show levels that no page has an example of.
MORE_EXAMPLES = [
    front_matter(host="verbatim") + "Post a greeting.\n" + "\nBe brief.\n" * 30,
    front_matter(host="verbatim") + "A worker is idle if its token count is unchanged.",
    front_matter(kind="monitor") + FRAME,
    "! git status --short\n",
]


def page_examples(rule):
    """Each example on a rule's page, and whether it is one of the bad ones."""
    for heading, section in re.findall(r"(?s)## (Bad|Good)\n(.*?)(?=\n## )", data.rule_page(rule)):
        for _, example in re.findall(r"(?sm)^(`{3,})markdown\n(.*?)^\1$", section):
            yield example, heading == "Bad"


def levels(rule):
    if rule == "dead-reference":
        return ["warning"]  # no text can show it without a repository
    texts = [*MORE_EXAMPLES, *(example for example, is_bad in page_examples(rule) if is_bad)]
    given = {finding.severity for text in texts for finding in payloadlint.check(text, select=[rule])}
    pinned = [case["verdict"] for path in CORPUS if path.parent.name == rule for case in read_cases(path)]
    return [level for level in ("error", "warning") if level in given or level in pinned]


def page_with_a_fresh_table():
    rows = ["| Rule | Level | When it fires |", "|---|---|---|"]
    for rule in data.rule_names():
        rows.append(f"| [`{rule}`](../rules/{rule}.md) | {', '.join(levels(rule))} | {data.rule_summary(rule)} |")
    return re.sub(TABLE, lambda _: "\n".join(rows) + "\n", PAGE.read_text("utf-8"), count=1)


if __name__ == "__main__":
    PAGE.write_text(page_with_a_fresh_table(), "utf-8")
