"""A table row is a claim when the header makes the table a report and the row fills it in."""

from itertools import zip_longest

from payloadlint.prose.entries import judge_entry
from payloadlint.prose.forms import is_choice, is_instruction
from payloadlint.prose.passages import Passage
from payloadlint.prose.signs import Certainty, is_specific
from payloadlint.prose.statements import judge_clause
from payloadlint.prose.tokens import STATES, TOPICS, Token, has_word, is_next, tags_of, wordset

# A table whose first column is one of these lists cases, not things.
_CASE_COLUMNS = wordset("status state result verdict problem situation error code value level severity")
_NOT_OBSERVED = wordset("setting decision-column criteria sample")
_ANSWERS = wordset("answer response reply output value result signal looks_like")  # `Healthy answer`
_REPORTING = ("status", "latest", "now", *STATES)


def judge_row(passage: Passage, reporting: bool) -> Certainty:
    cells, columns = passage.cells, passage.columns
    if len(cells) < 2 or not cells[0] or "slot" in tags_of(cells[0]):
        return Certainty.NONE
    subject, title = cells[0], columns[0] if columns else []
    keyed = is_specific(subject) or (subject[0].any("number") and _numbers_changes(title, subject[0]))
    if not keyed and (_is_rulebook(columns) or all(token.any(*STATES, "mark", "ratio") for token in subject)):
        return Certainty.NONE
    if not (keyed or reporting) and _ends_in_an_order(cells, columns):
        return Certainty.NONE
    if subject[0].any("number"):
        subject = [*title, *subject][-6:]
    for column, cell in zip_longest(columns[1:], cells[1:]):
        if cell and _is_filled_in(subject, column or [], cell, keyed or reporting):
            return Certainty.SURE if keyed and "state" in tags_of(cell) else Certainty.LIKELY
    return Certainty.NONE


def _ends_in_an_order(cells: list[list[Token]], columns: list[list[Token]]) -> bool:
    """`| Patch | ✅ pass | Merge it |` is a case and what to do in it, unless a column says that it is news."""
    promises_news = any(token.any("status", "latest", "now") for column in columns[:-1] for token in column)
    return len(cells) > 2 and len(cells[-1]) > 1 and is_instruction(cells[-1]) and not promises_news


def _numbers_changes(title: list[Token], number: Token) -> bool:
    """Under `PR`, or under `#` when the number is too large to count the rows."""
    return bool(tags_of(title) & {"pr", "issue"}) or (not title and len(number.text) > 2 and number.text.isdigit())


def _is_filled_in(subject: list[Token], column: list[Token], cell: list[Token], reporting: bool) -> bool:
    kind = tags_of(column)
    wished_for = len(column) > 1 and column[0].any("setting", "criteria")  # `Required result`
    wished_for = wished_for or (len(column) > 1 and column[0].any(*STATES) and has_word(column[1:], _ANSWERS))
    if wished_for or (kind & _NOT_OBSERVED and kind.isdisjoint(("latest", "status"))):
        return False
    tells_state = not kind.isdisjoint(_REPORTING) or (is_next(column, 0, "past") and "lasting" not in kind)
    if len(cell) == 1 and cell[0].text in ("true", "false", "yes", "no"):
        return reporting and (tells_state or "state-verb" in kind)
    if cell[0].any("mark") and not (tells_state or reporting or kind & {"ing", *TOPICS} or cell[0].text in "🟢🔴🟡"):
        return False  # a grid of features or permissions
    if has_word(column[-1:], ("status", "state")) and _is_one_value(cell):
        return True
    label = [*subject, *(token for token in column if token.any("figure", *_REPORTING) and token.text != "value")]
    label = column if column and all(token.any("number") for token in label) else label
    verdict = judge_entry(label, cell, tells_state or (reporting and not cell[0].any("number")))
    return bool(tells_state and judge_clause(cell, reporting=True) if verdict is None else verdict)


def _is_one_value(cell: list[Token]) -> bool:
    plain = len(cell) < 5 and tags_of(cell).isdisjoint(("slot", "code", "number"))
    return plain and not is_instruction(cell) and not is_choice(cell)


def _is_rulebook(columns: list[list[Token]]) -> bool:
    """A table of decisions or of definitions."""
    if not columns:
        return False
    first, others = tags_of(columns[0]), tags_of(token for column in columns[1:] for token in column)
    lists_cases = first & {"condition", "criteria", "sample"} and first.isdisjoint(TOPICS)
    if lists_cases or has_word(columns[0][-1:], _CASE_COLUMNS):
        return True
    return others.isdisjoint(("status", "latest")) and not (first | others).isdisjoint(("decision-column", "condition"))
