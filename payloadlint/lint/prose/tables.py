"""A table row is a claim when the header makes the table a report and the row fills it in."""

from payloadlint.lint.prose.assertions import judge_clause
from payloadlint.lint.prose.entries import is_choice, is_instruction, judge_entry
from payloadlint.lint.prose.passages import Passage, Scope
from payloadlint.lint.prose.statements import STATES, Certainty, is_specific
from payloadlint.lint.prose.tokens import TOPICS, Token, tags_of

_CASE_COLUMNS = {
    "status",
    "state",
    "result",
    "verdict",
    "problem",
    "situation",
    "error",
    "code",
    "value",
    "level",
    "severity",
}
_REPORTING = ("status", "latest", "now", *STATES)


def judge_row(passage: Passage) -> Certainty:
    cells, columns = passage.cells, passage.columns
    if len(cells) < 2 or not cells[0] or "slot" in tags_of(cells[0]):
        return Certainty.NONE
    subject = cells[0]
    numbered = subject[0].any("number") and bool(columns) and not tags_of(columns[0]).isdisjoint(("pr", "issue"))
    keyed = numbered or is_specific(subject)
    if not keyed and (_is_rulebook(columns) or all(token.any(*STATES, "mark", "ratio") for token in subject)):
        return Certainty.NONE
    for column, cell in zip([*columns, *[[]] * len(cells)][1:], cells[1:], strict=False):
        if cell and _judge_cell(
            [*(columns[0] if columns else []), *subject][-6:] if subject[0].any("number") else subject,
            column,
            cell,
            keyed or passage.scope is Scope.STATUS,
        ):
            return Certainty.SURE if keyed and "state" in tags_of(cell) else Certainty.LIKELY
    return Certainty.NONE


def _judge_cell(subject: list[Token], column: list[Token], cell: list[Token], reporting: bool) -> bool:
    kind = tags_of(column)
    if kind & {"setting", "decision-column", "criteria", "sample"} and not kind & {"latest", "status"}:
        return False
    tells_state = not kind.isdisjoint(_REPORTING) or (
        bool(column) and column[0].any("past") and not column[0].any("lasting")
    )
    if cell[0].text in ("true", "false", "yes", "no") and len(cell) == 1:
        return reporting and (tells_state or "state-verb" in kind)
    if "mark" in cell[0].tags and not (tells_state or reporting or kind & {"ing", *TOPICS} or cell[0].text in "🟢🔴🟡"):
        return False  # a grid of features or permissions
    label = [*subject, *(token for token in column if token.any("figure", *_REPORTING) and token.text != "value")]
    if (
        column
        and column[-1].text in ("status", "state")
        and len(cell) < 5
        and not tags_of(cell) & {"slot", "code", "number"}
        and not is_instruction(cell)
        and not is_choice(cell)
    ):
        return True
    verdict = judge_entry(label, cell, tells_state or (reporting and not cell[0].any("number")))
    return bool(verdict or (verdict is None and tells_state and judge_clause(cell, reporting=True)))


def _is_rulebook(columns: list[list[Token]]) -> bool:
    """A table of decisions or of definitions."""
    if not columns:
        return False
    first = tags_of(columns[0])
    if (first & {"condition", "criteria", "sample"} and not first & set(TOPICS)) or (
        columns[0] and columns[0][-1].text in _CASE_COLUMNS
    ):
        return True
    reports = any(tags_of(column) & {"status", "latest"} for column in columns[1:])
    return not reports and any(tags_of(column) & {"decision-column", "condition"} for column in columns)
