"""Claims with no sentence around them: `Label: value` lines, table rows and ticks."""

from payloadlint.lint.prose.clauses import has_finite_verb, order_verb
from payloadlint.lint.prose.passages import Passage, Scope, label_scope
from payloadlint.lint.prose.statements import STATES, Certainty, is_specific, judge_clause
from payloadlint.lint.prose.tokens import TOPICS, Token, tags_of

_SWITCHES = {"enabled", "disabled", "high", "low", "normal", "full", "ok", "good", "out", "draft", "valid", "quiet", "live", "clean", "open", "skipped", "scheduled", "warm"}


def judge_entry(label: list[Token], value: list[Token], reporting: bool) -> Certainty | None:
    """Judge `label: value`. None means that the value should be read as a sentence of its own."""
    named, given = tags_of(label), tags_of(value)
    head = _first_part(value)
    if not head or label_scope(label) in (Scope.SAMPLE, Scope.CRITERIA):
        return Certainty.NONE
    if "slot" in tags_of(head) or _is_choice(value) or head[0].any("quote", "condition") and "mark" not in given:
        return Certainty.NONE
    if order_verb(head)[0] and not (head[0].any(*STATES) and (len(head) == 1 or head[1].any("preposition"))) or _is_command(head[0]):
        return Certainty.NONE
    if all(token.any("factive", "filler") for token in label):
        return None
    specific = is_specific(label)
    if any(token.any("setting") and not token.any(*TOPICS) for token in label) and not named & {"latest", "status", "now"} and "mark" not in given and not any(token.text in ("used", "remaining", "left", "spent") for token in (*label, *value)):
        return Certainty.NONE
    if all(token.any(*STATES, "mark", "number", "preposition", "punct") or token.text == "review" for token in label) and not specific:
        return _judge_under_state(label, value, reporting)
    if any(token.any("condition", "modal", "habit") for token in head):
        return Certainty.NONE if not specific else None
    known = specific or not named.isdisjoint((*TOPICS, "status", "latest"))
    core = specific or not named.isdisjoint(("pr", "queue", "worker"))
    found = Certainty.SURE if core else Certainty.LIKELY
    content = [token for token in head if not token.any("adverb", "negation", "now", "mark")]
    if "mark" in tags_of(head):
        return found
    if content and content[0].any(*STATES) and _stands_alone(content):
        if content[0].any("state") or reporting or named & {"status"} or specific:
            return found
        return Certainty.LIKELY if (known or "name" in named or len(label) < 3) and (content[0].text not in _SWITCHES or (known and content[0].text in ("ok", "clean", "open", "full", "live", "valid"))) else Certainty.NONE
    if has_finite_verb(head) and not head[0].any("number"):
        return Certainty.LIKELY if label[-1].text in ("status", "blocker", "blockers", "progress") and "generic" not in head[0].tags else None
    if _is_figure(label, head, reporting):
        return found if named & {*STATES, "figure"} or given & {*STATES} else Certainty.LIKELY
    if head[0].text in ("none", "nothing", "no") and (named & {"issue", "pr", "figure", *STATES} or reporting):
        return Certainty.LIKELY
    if named & set(STATES) and is_specific(value):
        return found
    if label[0].any("latest", "now") and (given & {"number", "version", "ref", "name", *STATES} or reporting or known and len(label) > 1 and len(head) < 5 and not head[0].any("determiner")):
        return Certainty.LIKELY
    if label[-1].text in ("status", "blocker", "progress") and len(head) < 8 and not head[0].any("code", "generic", "determiner", "url"):
        return Certainty.LIKELY
    if (known or reporting) and len(head) < 9 and judge_clause([*label, *head], reporting):
        return Certainty.LIKELY
    return None


def _first_part(value: list[Token]) -> list[Token]:
    end = next((index for index, token in enumerate(value) if index and token.text in ",;(—.|" and "punct" in token.tags), None)
    return [token for token in value[:end] if token.text != "(" or "punct" not in token.tags]


def _is_command(token: Token) -> bool:
    return "code" in token.tags and " " in token.text


def _is_choice(value: list[Token]) -> bool:
    """`green | red`, `queued, running, failed`: the possible values and not one of them."""
    states = sum(token.any(*STATES, "mark") for token in value)
    if states < 2 or any(token.any("number", "ref") for token in value):
        return value[0].text == "one" and len(value) > 1 and value[1].text == "of"
    separators = [token.text for token in value if token.text in ("|", "/", "or", ",")]
    return any(separator != "," for separator in separators) or (len(separators) >= 2 and states + len(separators) >= len(value) - 1)


def _stands_alone(content: list[Token]) -> bool:
    """`failing since noon`, but not `failing tests and their owners`."""
    if len(content) == 1 or content[0].text in ("awaiting", "pending", "running"):
        return True
    return content[1].any("preposition", "conjunction", "number", "version", "punct", "now", "ref", *STATES)


def _judge_under_state(label: list[Token], value: list[Token], reporting: bool) -> Certainty | None:
    """`Blocked: #41` lists things in a state, where `Blocked: a check is missing` defines it."""
    head = _first_part(value)
    if label[0].any("number") and len(label) == 1:
        return None if len(label[0].text) > 7 else Certainty.NONE
    if is_specific(head) and not any(token.any("condition") for token in value):
        return Certainty.SURE if "ref" in tags_of(head) and not has_finite_verb(head) else Certainty.LIKELY
    if "code" in label[0].tags or has_finite_verb(head):
        return Certainty.NONE
    listed = head[0].any("name") or (head[0].any("number") and not head[0].text.endswith("+") and len(head) < 4) or head[0].text == "none"
    tracked = label[-1].text in ("done", "completed", "in progress", "remaining", "on", "by") and not head[0].any("generic")
    return Certainty.LIKELY if listed or tracked or reporting else Certainty.NONE


def _is_figure(label: list[Token], head: list[Token], reporting: bool) -> bool:
    named, given = tags_of(label), tags_of(head)
    numbers = [index for index, token in enumerate(head[:3]) if "number" in token.tags]
    if not numbers or any(token.text in "<>≥≤<=>=" or token.text in ("at", "up", "under", "over", "below", "above") or token.any("setting") for token in head[: numbers[0]]):
        return False
    if head[numbers[0]].text.endswith("+") or any(token.text in ("max", "maximum", "minimum", "most", "least", "or") for token in head):
        return False
    out_of = any(token.text in ("of", "/") and after.any("number") for token, after in zip(head, head[1:], strict=False))
    if out_of or given & set(STATES) or "/" in head[numbers[0]].text and "ratio" in given or any(token.text in ("used", "free", "ago", "new", "errors", "failures", "warnings") for token in head):
        return True
    if numbers[0] and not reporting:
        return False
    if named & {"latest", "now", "status", *STATES} or reporting:
        return True
    if label[-1].text in ("retries", "attempts", "replicas", "workers", "memory", "cpu", "ram", "temperature", "level", "agents", "nodes"):
        return "ratio" in given
    return "figure" in named or (bool(named & set(TOPICS)) and ("ratio" in given or (bool(named & {"pr", "issue", "queue", "ci", "task"}) and ("plural" in named or "queue" in named))))


def judge_row(passage: Passage) -> Certainty:
    """A table row is a claim when the header makes the table a report and the row fills it in."""
    cells, columns = passage.cells, passage.columns
    if len(cells) < 2 or not cells[0]:
        return Certainty.NONE
    keyed = is_specific(cells[0]) or (bool(columns) and bool(tags_of(columns[0]) & {"pr", "issue"}) and cells[0][0].any("number"))
    if not keyed and (_is_rulebook(columns) or all(token.any(*STATES, "mark") for token in cells[0])):
        return Certainty.NONE
    if any(token.any("slot") for token in cells[0]):
        return Certainty.NONE
    reporting = passage.scope is Scope.STATUS
    for index, cell in enumerate(cells[1:], 1):
        column = columns[index] if index < len(columns) else []
        kind = tags_of(column)
        if not cell or kind & {"setting", "decision-column", "criteria", "sample"} and not kind & {"latest", "status"}:
            continue
        is_status = not kind.isdisjoint(("status", "latest", "now", *STATES))
        if all(token.any("mark") for token in cell) and not (is_status or keyed or reporting or kind & set(TOPICS)):
            continue
        label = [*cells[0], *(token for token in column if token.any("status", "latest", "figure", *STATES) and token.text != "value")]
        verdict = judge_entry(label, cell, reporting or is_status)
        if verdict or (verdict is None and is_status and judge_clause(cell, reporting=True)):
            return Certainty.SURE if keyed and verdict else Certainty.LIKELY
    return Certainty.NONE


def _is_rulebook(columns: list[list[Token]]) -> bool:
    """A table of decisions or definitions."""
    if not columns:
        return False
    first = tags_of(columns[0])
    if first & {"condition", "criteria", "sample"} and not first & set(TOPICS) or (columns[0] and columns[0][-1].text in ("status", "state", "result", "verdict", "problem", "situation", "error", "code", "value")):
        return True
    reports = any(tags_of(column) & {"status", "latest"} for column in columns[1:])
    return not reports and any(tags_of(column) & {"decision-column", "condition"} for column in columns)


def judge_ticked(passage: Passage) -> Certainty:
    """A line with ✅, ❌ or a checked box reports something, unless it lists dos and don'ts or explains the mark."""
    tokens = passage.tokens
    words = [token for token in tokens if not token.any("mark")]
    tags = tags_of(words)
    reporting = passage.scope is Scope.STATUS
    if not words or tags & {"slot", "condition", "modal", "ban", "arrow"} or words[0].any("quote") or _is_command(words[0]):
        return Certainty.NONE
    if passage.line.checkbox == "x":
        return Certainty.LIKELY
    leading = tokens[0].any("mark")
    if any(token.text in ("=", "means", "for") for token in tokens[1:2]) and leading or _is_choice(tokens) and sum(token.any("mark") for token in tokens) > 1:
        return Certainty.NONE
    if not leading:
        closing = tokens[-1].any("mark") or any(token.any("mark") and after.text in ("(", "—") for token, after in zip(tokens, tokens[1:], strict=False))
        if not closing or any(token.any("mark") and before.any("preposition", "verb", "checking", "conjunction", "generic") and not before.any(*TOPICS, *STATES) for before, token in zip(tokens, tokens[1:], strict=False)):
            return Certainty.NONE
        return Certainty.LIKELY if reporting or not order_verb(words)[0] or len(words) < 5 else Certainty.NONE
    if reporting and tokens[0].text != "⚠":
        return Certainty.LIKELY
    if order_verb(words)[0] or "habit" in tags or words[0].any("ing") and not words[0].any(*STATES, *TOPICS) or words[0].any("sample"):
        return Certainty.NONE
    if words[0].any(*STATES) and (len(words) == 1 or words[1].text in (":", "—", "=")):
        return Certainty.NONE
    if tokens[0].text == "⚠":
        return Certainty.NONE
    foreign = not any(token.any("determiner", "generic", "preposition", "verb", "be") for token in words)
    return Certainty.LIKELY if tags & {*STATES, "past", "event", "ratio", "ref"} or (foreign and tags & {"number", *TOPICS}) else Certainty.NONE
