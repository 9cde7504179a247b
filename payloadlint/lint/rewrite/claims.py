"""Taking the stale claims out of a draft."""

from itertools import pairwise
from typing import NamedTuple

from payloadlint.lint.analysis import Analysis
from payloadlint.lint.problems import Problem
from payloadlint.lint.reads.subjects import Read
from payloadlint.lint.rewrite import outline, sentences
from payloadlint.lint.rewrite.draft import Draft, Note, Remark
from payloadlint.lint.suggestions import read_for, what_to_ask
from payloadlint.lint.suppressions import read_suppressions
from payloadlint.payload.model import Block
from payloadlint.payload.steps import label_end
from payloadlint.prose.claims import Claim
from payloadlint.prose.passages import Passage, Scope
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.tokens import span_of
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, replacement

_RULE = "hardcoded-state"
_MOST_ROUNDS = 30


class Removed(NamedTuple):
    lines: list[str]  # for the comment that keeps them
    reads: list[Read]  # the queries that answer for them
    questions: dict[str, int]  # what to ask where no query is sure, and the first place that calls for it


def take_out_claims(draft: Draft) -> Removed:
    """In rounds, since a line is judged by its neighbours, and a sentence may make several claims."""
    removed = Removed([], [], {})
    for _ in range(_MOST_ROUNDS):
        if not (edits := _Round(draft, removed).edits()):
            break
        draft.edit(edits)
    for claim in _claims(draft.analysis):
        reason = "is stale, but part of an instruction" if claim.sure else "may be stale"
        draft.note(Remark.UNDECIDED, f"{draft.analysis.quote(claim.span)} {reason}, and stays", claim.span.start)
    for question, offset in removed.questions.items():
        draft.notes.append(
            Note(Remark.UNDECIDED, f"no query is sure to replace this; if it matters, {question}", offset)
        )
    return removed


def _claims(analysis: Analysis) -> list[Claim]:
    """Those that the author has not vouched for."""
    if _RULE in analysis.payload.settings.ignore:
        return []
    suppressions = read_suppressions(analysis.payload)
    found = [(_RULE, Problem("error", claim.span, "", "")) for claim in analysis.claims]
    kept = {problem.span for _, problem in (suppressions.remove_from(found) if suppressions else found)}
    return [claim for claim in analysis.claims if claim.span in kept]


class _Round:
    def __init__(self, draft: Draft, removed: Removed) -> None:
        self._draft, self._payload, self._text = draft, draft.payload, draft.text
        self._removed = removed
        self._edits: list[Edit] = []
        self._gone: set[int] = set()
        self._cuts: list[Span] = []
        self._claims: dict[Sentence, list[Claim]] = {}
        for claim in _claims(draft.analysis):
            self._claims.setdefault(claim.sentence, []).append(claim)

    def edits(self) -> list[Edit]:
        # From the end, so that what will be left under a line is known by the time that it is reached.
        for passage in reversed(self._draft.analysis.passages):
            claims = [claim for sentence in passage.sentences for claim in self._claims.get(sentence, ())]
            if claims:
                self._cure(passage, claims)
        source = self._payload.source
        gone = outline.with_emptied_parents(self._draft.analysis, self._gone)
        kept = [(source.starts[row], source.lines[row].rstrip()) for row in gone]
        kept += [(span.start, self._payload.text_at(span)) for span in self._cuts if source.row(span.start) not in gone]
        self._removed.lines.extend(text for _, text in sorted(kept) if text.strip(" \t-*_="))
        edits = [edit for edit in self._edits if source.row(edit.span.end) not in gone]
        return [*edits, *outline.row_removals(self._payload, gone)]

    def _name(self, claims: list[Claim], fate: str = "is taken out") -> None:
        for claim in claims:
            offset = self._draft.original(claim.span.start)
            self._draft.notes.append(Note(Remark.STALE, f"{self._draft.analysis.quote(claim.span)} {fate}", offset))
            if read := read_for(claim, self._payload):
                self._removed.reads.append(read._replace(offset=offset))
            else:
                questions, question = self._removed.questions, what_to_ask(claim)
                questions[question] = min(offset, questions.get(question, offset))

    def _cure(self, passage: Passage, claims: list[Claim]) -> None:
        line = passage.line
        if line.block is Block.TABLE:
            is_cured = self._is_plainly_a_report(passage, claims) and self._cure_row(passage)
        elif line.block is Block.HEADING:
            is_cured = self._take_out(passage)
        elif line.checkbox == "x":
            is_cured = not any(map(sentences.instructs, passage.sentences[1:])) and self._take_out_task(passage)
        else:
            cures = self._sentence_cures(passage)
            if len(cures) < len(passage.sentences) or not all(cure.is_whole for cure in cures):
                self._cure_in_place(cures, claims)
                return
            is_cured = self._is_plainly_a_report(passage, claims) and self._take_out(passage)
        if is_cured:
            self._name(claims)

    def _is_plainly_a_report(self, passage: Passage, claims: list[Claim]) -> bool:
        """A doubtful claim may be a setting or a pointer that the agent needs, so it goes only with more to go on."""
        if any(claim.sure for claim in claims) or any(token.any("mark") for token in passage.tokens):
            return True
        points = any(token.any("code", "url") for token in passage.tokens)
        return passage.scope is Scope.STATUS and not points

    def _cure_in_place(self, cures: list[sentences.Cure], claims: list[Claim]) -> None:
        reached = -1
        for cure in cures:
            own = [claim for claim in claims if claim.span.start < cure.stale.end and cure.stale.start < claim.span.end]
            # Two cures side by side may both want the space between them. The next round takes the second.
            if min(edit.span.start for edit in cure.edits) > reached and (cure.is_a_reason or any(c.sure for c in own)):
                reached = max(edit.span.end for edit in cure.edits)
                self._edits += cure.edits
                self._cuts += [] if cure.is_a_condition else [cure.stale]
                self._name(own, "is now a condition" if cure.is_a_condition else "is taken out")

    def _sentence_cures(self, passage: Passage) -> list[sentences.Cure]:
        cures = []
        for sentence, following in pairwise([*passage.sentences, None]):
            if sentence and (claims := self._claims.get(sentence)):
                is_queried = read_for(claims[0], self._payload) is not None
                source = "the output" if is_queried else "a fresh check"
                spans = [claim.span for claim in claims]
                if cure := sentences.cure(self._text, sentence, spans, following, source):
                    cures.append(cure)
        return cures

    def _cure_row(self, passage: Passage) -> bool:
        """A row that gives an order keeps that, and the cell that names its subject."""
        cells = passage.cells[1:]
        orders = [cell for cell in cells if len(cell) > 2 and sentences.instructs(Sentence(cell))]
        if not orders:
            self._gone.add(passage.row)
            return True
        spans = [self._cell(span_of(cell)) for cell in cells if cell and cell not in orders]
        self._edits += [Edit(span, " ") for span in spans]
        self._cuts += [Span(passage.line.start, passage.line.end)] * bool(spans)
        return bool(spans)

    def _cell(self, words: Span) -> Span:
        line_end = self._text.find("\n", words.end)
        end = self._text.find("|", words.end, line_end)
        return Span(self._text.rfind("|", 0, words.start) + 1, line_end if end < 0 else end)

    def _take_out_task(self, passage: Passage) -> bool:
        """What is nested under a finished task is finished too, unless it has an open box."""
        under = outline.rows_under(self._payload, passage)
        if not any(self._payload.lines[row].checkbox == " " for row in under):
            self._gone.update(under)
        return self._take_out(passage)

    def _take_out(self, passage: Passage) -> bool:
        """The whole passage; or, if there is still something under it, all but the name of its subject."""
        source, under = self._payload.source, outline.rows_under(self._payload, passage)
        edges = (source.starts[passage.row], self._payload.lines[passage.end_row - 1].end)
        if any(span.start < edge < span.end for span in self._payload.comments for edge in edges):
            return False
        if not outline.has_content(self._payload, under, self._gone):
            self._gone.update(range(passage.row, under.stop))
            return True
        line = passage.line
        start = self._text.rindex("[", 0, line.start + line.content) if line.checkbox else line.start + label_end(line)
        name = (
            sentences.name_in(self._text, passage.tokens)
            if not line.checkbox
            else self._text[line.start + line.content : edges[1]]
        )
        if not name and label_end(line) == line.content:
            return False
        name += ":" * (passage.ends_in_colon and not line.checkbox)
        if name.strip("*_ ") == self._text[start : edges[1]].strip("*_ "):
            return False
        self._edits.append(replacement(start, edges[1], name))
        self._cuts.append(Span(*edges))
        return True
