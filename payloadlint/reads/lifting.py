"""Which of a prompt's reads may be lifted out of its prose and run as queries, before everything else on every tick.

`mutating-query` reports what is known to write. Here the doubt goes the other way, and only what is sure may run.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from payloadlint.payload.model import Block, Payload
from payloadlint.payload.steps import label_end
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage, Scope, passage_at_or_above
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import has_word, text_of
from payloadlint.reads.commands import command_lines, commands_in, script_in
from payloadlint.reads.extractor import Read, files_in, find_reads, in_order, subject_of
from payloadlint.reads.subjects import Suggestion, numbered_queries, queries_about
from payloadlint.reads.vocabulary import matches, words
from payloadlint.reads.wording import is_a_read
from payloadlint.shell.calls import calls_in
from payloadlint.shell.effects import Effect, effect
from payloadlint.shell.meaning import is_live
from payloadlint.text.masking import mask

_LONGEST_COMMAND = 2000
_SLOT = r"""(?x) <[A-Za-z][^<>\n]*> | \{\{\ ?\w | (?<![$%@^])\{[\w -]+\} | \ \[[\w -]+\](?!\S)
    | … | (?:^|\ )\.\.\.(?!\w) | (?:\b|_)(?:YYYY|NNN|XXX?)(?![a-z])
    | (?i: path/to/ | \b(?:your|some)[-_] | \bowner/repo\b | \bexample\.com )"""
# A word in capitals is a slot too, as in `gh pr view NUMBER`. These few are real names.
_CAPITALS = r"(?<![^\s/#])(?!(?:\w*HEAD|GET|README|TODO|STATUS|VERSION)\b)[A-Z][A-Z_]*(?![^\s/])"
_TAKE_TEXT = ("grep", "egrep", "fgrep", "rg", "echo", "printf", "date")
_SET_EVERYWHERE = {"HOME", "PWD", "USER"}
# These open a question or a purpose, which the grammar counts among conditions.
_NO_CONDITION = ("whether", "so that", "in order", "every time", "each time")
# A sentence that opens so limits the order before it.
_ABOUT_IT = ("do this", "do that", "do it", "only do", "skip this", "skip it", "only ")


class Lifter:
    """Judges the reads in these passages of a payload."""

    def __init__(self, payload: Payload, passages: list[Passage]) -> None:
        self._payload = payload
        self._passages = passages

    def ordered(self) -> Iterator[Suggestion]:
        """A query for each read that the prompt orders and that a command could do, whether or not it may run."""
        for read in find_reads(self._payload, self._passages):
            yield from self._queries_for(read)

    def mentioned(self) -> Iterator[Suggestion]:
        """A query for each file, PR or issue that any other order speaks of, such as `Implement issue #89`."""
        for passage in self._passages:
            for sentence in passage.sentences:
                tokens = sentence.affirmed()
                if tokens and sentence.is_order and passage.line.checkbox != "x":
                    yield from numbered_queries(self._payload, subject_of(tokens).text, sentence.span.start)
                    for read in files_in(self._payload, tokens):
                        yield from self._queries_for(read)

    def obstacle(self, read: Suggestion) -> str | None:
        """Why a read must be left to the agent, or None if it may become a query."""
        command = read.command
        if len(command) > _LONGEST_COMMAND:
            return "it is too long to judge"
        if _has_a_slot(command):
            return "it has something to fill in"
        if effect(command) is not Effect.READS or not is_live(command):
            return "it is not known to only read"
        if matches("secret", command) or mask(command) != command:
            return "it may show a secret"
        if self._is_occasional(read) or re.search(r"(?i)(?:^|\s)#.*\b(?:if|when|unless|only)\b", command):
            return "it may not be meant for every tick"
        if self._is_elsewhere(read):
            return "it may be meant for another machine or folder"
        if any(read.offset in stretch for stretch in self._after_changes):
            return "an earlier step may change what it reads"
        if self._prints_a_long_file(command):
            return "the file is longer than `max-bytes`"
        return None

    def _queries_for(self, read: Read) -> list[Suggestion]:
        if read.kind == "subject":
            # Words in backticks may name another repository or folder than ours.
            return [] if "`" in read.text else queries_about(self._payload, read.text, read.offset)
        if read.kind == "command":
            return [Suggestion(read.text, read.offset)] if read.text[:1] not in ("", "!") else []
        path = _located(self._payload, read.text)
        line = self._payload.lines[self._payload.source.row(read.offset)]
        is_elsewhere = re.search(r"\b(?:[Ii]n|from|under) `?~?/\S*(?:/|/\w+)[`,.]*(?: |$)", line.text)
        if is_elsewhere or not re.fullmatch(r"[\w~./-]+", path) or _is_the_prompt_itself(self._payload, path):
            return []
        written = re.sub("^-", "./-", path).replace("YYYY-MM-DD", "$(date +%F)")
        program = "tail -n 100" if matches("log-file", path) else "cat"
        return [Suggestion(f"{program} {written}", read.offset, path=path)]

    def _prints_a_long_file(self, command: str) -> bool:
        size = 0
        for call in calls_in(command):
            if call.program == "cat" and not call.stage.piped:
                paths = [os.path.join(self._payload.cwd, os.path.expanduser(word.text)) for word in call.operands()]
                size += sum(map(os.path.getsize, filter(os.path.isfile, paths)))
        return size > self._payload.settings.max_bytes

    def _words_before(self, read: Suggestion) -> tuple[Passage | None, list[Sentence]]:
        """Return the passage that a read stands in or under, and its sentences up to that of the read."""
        passage = passage_at_or_above(self._passages, self._payload.source.row(read.offset))
        if passage is None:
            return None, []
        return passage, [each for each in passage.sentences if each.tokens[0].start <= read.offset + 1]

    def _is_elsewhere(self, read: Suggestion) -> bool:
        _, sentences = self._words_before(read)
        return not read.path and any(matches("elsewhere", self._payload.text_at(each.span)) for each in sentences[-1:])

    def _is_occasional(self, read: Suggestion) -> bool:
        # A condition may reach over the rest of its paragraph.
        passage, sentences = self._words_before(read)
        if passage is None:
            return False
        if passage in self._occasional:
            return True
        if self._payload.source.row(read.offset) >= passage.end_row:
            return _leads_to_a_special_case(passage)
        before = [token for sentence in sentences[-1:] for token in sentence.tokens if token.start < read.offset]
        if not words("excluding").isdisjoint(text_of(before).split()):
            return True
        following = passage.sentences[len(sentences) : len(sentences) + 1]
        if any(_has_a_condition(each) and text_of(each.tokens[:3]).startswith(_ABOUT_IT) for each in following):
            return True
        if read.built_in and sentences and sentences[-1].clauses[0].verb and len(sentences[-1].orders()) > 1:
            sentences.pop()  # in `Check the PRs and merge them if green`, the condition is on the merge
        return any(map(_has_a_condition, sentences))

    @cached_property
    def _occasional(self) -> set[Passage]:
        """The examples, the bans, the table rows, and whatever stands under a condition."""
        found = set()
        parents: list[tuple[int, bool]] = []  # the depth of each enclosing title or item, and whether it is special
        for passage in self._passages:
            line = passage.line
            depth = line.level - 7 if line.level else line.indent + bool(line.marker)
            while parents and parents[-1][0] >= depth:
                parents.pop()
            if _is_only_shown(passage) or line.block is Block.TABLE or any(special for _, special in parents):
                found.add(passage)
            is_a_parent = (line.level and passage is not self._title) or line.marker or passage.ends_in_colon
            parents.append((depth, bool(is_a_parent) and _leads_to_a_special_case(passage)))
        return found

    @cached_property
    def _after_changes(self) -> list[range]:
        """The stretches of the text that come after a step that may change something."""
        payload = self._payload
        end = len(payload.source.text)
        stretches = []
        in_the_introduction = True
        for block in in_order(payload, self._passages):
            if isinstance(block, range):
                script = script_in(payload, block)
                if script and command_lines(payload, block) and not _only_reads(script):
                    stretches.append(range(payload.lines[block.start].start, end))
                continue
            in_the_introduction = in_the_introduction and (block is self._title or not _opens_a_step(block))
            if _is_only_shown(block):
                continue
            # A goal is no step, so it holds back only the reads that stand beside it.
            is_a_goal = in_the_introduction or _is_among_goals(block)
            for sentence in block.sentences:
                stretches += [range(start, end) for start in _refreshing_steps(payload, sentence)]
                if block is not self._title:
                    reach = self._next_step(block) if is_a_goal else end
                    stretches += [range(start, reach) for start in _other_work(payload, sentence)]
        return stretches

    @cached_property
    def _title(self) -> Passage | None:
        return next((passage for passage in self._passages[:1] if passage.line.level == 1), None)

    @cached_property
    def _step_starts(self) -> list[int]:
        return [*(each.line.start for each in self._passages if _opens_a_step(each)), len(self._payload.source.text)]

    def _next_step(self, passage: Passage) -> int:
        return self._step_starts[bisect_right(self._step_starts, passage.line.start)]


def _opens_a_step(passage: Passage) -> bool:
    line = passage.line
    return bool(line.level) or line.marker[:1].isdigit() or label_end(line) > line.content


def _is_among_goals(passage: Passage) -> bool:
    heading = passage if passage.line.level else passage.heading
    if heading is None or passage.line.marker[:1].isdigit():
        return False
    return matches("goals-title", heading.line.text) or matches("rules-title", heading.line.text)


def _refreshing_steps(payload: Payload, sentence: Sentence) -> list[int]:
    """The offset of each command that is not known to only read, and of each word such as `pull` or `sync`."""
    offsets = [command.offset for command in commands_in(payload, sentence) if not _only_reads(command.text)]
    offsets += [token.start for token in sentence.affirmed() if token.text in words("refreshing")]
    offsets += [sentence.span.start] if matches("updating", text_of(sentence.affirmed())) else []
    return [0] if offsets and matches("goes-first", text_of(sentence.tokens)) else [offset + 1 for offset in offsets]


def _other_work(payload: Payload, sentence: Sentence) -> Iterator[int]:
    """The offset of each order whose verb is not known to leave things as they are."""
    for clause in sentence.orders():
        verb = clause.verb.text if clause.verb else "be"
        if any(verb in words(name) for name in ("reading", "finding", "harmless")):
            continue
        if verb in words("running") and commands_in(payload, sentence):
            continue  # judged by the command
        if matches("pointer", text_of(clause.tokens)):
            continue  # judged by the steps that it points to
        # `Implement the next story in prd.json` reads that file first.
        takes_its_work = is_a_read(clause) and has_word(clause.tokens, words("taking"))
        yield clause.span.end if takes_its_work else clause.span.start + 1


def _only_reads(command: str) -> bool:
    """Whether a command leaves all as it was for the next one, which a lone `cd` does not."""
    return (
        len(command) <= _LONGEST_COMMAND
        and effect(command) is Effect.READS
        and not re.fullmatch(r"cd [^&;\n]*", command)
    )


def _is_only_shown(passage: Passage) -> bool:
    return passage.scope is Scope.BANNED or (passage.scope is Scope.SAMPLE and passage.direct)


def _leads_to_a_special_case(passage: Passage) -> bool:
    """Whether what stands under this passage is conditional, banned or an example."""
    if not passage.sentences:
        return False
    last = passage.sentences[-1]
    is_banned = passage.ends_in_colon and last.is_ban
    is_an_example = "sample" in last.tags and not last.orders()
    return is_banned or is_an_example or any(map(_has_a_condition, passage.sentences))


def _has_a_condition(sentence: Sentence) -> bool:
    text = text_of(token for token in sentence.tokens if not token.any("code")).replace("look after", "watch")
    if (
        "otherwise" in sentence.tags
        or matches("special-case", text)
        or not words("occasional").isdisjoint(text.split())
    ):
        return True
    before = None
    for clause in sentence.clauses:
        asks = clause.opener == "if" and before is not None and before.text in ("check", "see")
        is_real = not (asks or clause.opener in _NO_CONDITION or matches("no-condition", text_of(clause.tokens)))
        if clause.mood is Mood.CONDITION and is_real:
            return True
        before = clause.tokens[-1]
    return False


def _has_a_slot(command: str) -> bool:
    """Whether the author left a part of the command for the agent to fill in."""
    if re.search(_SLOT, command):
        return True
    for call in calls_in(command):
        unquoted = [word.text for word in call.words[1:] if command[word.start : word.end] == word.text]
        if call.program not in _TAKE_TEXT and any(re.search(_CAPITALS, word) for word in unquoted):
            return True
    expanded = re.sub(r"""("(?:[^"\\]|\\.)*")|'[^']*'""", r"\1", command)
    used = set(re.findall(r"\$\{?(\w+|[@*])", expanded))
    return not used <= _SET_EVERYWHERE.union(re.findall(r"\b(\w+)(?:=| in )", expanded))


def _is_the_prompt_itself(payload: Payload, path: str) -> bool:
    """Whether this is the prompt, or the one that it was rewritten from. Reading either would bring its claims back."""
    name = os.path.basename(path)
    comments = map(payload.text_at, payload.comments)
    return name == os.path.basename(payload.source.path) or any(f"removed from {name} " in each for each in comments)


def _located(payload: Payload, path: str) -> str:
    """The path as a query must write it, since a prompt in a subfolder may mean the file beside it."""
    beside = os.path.join(os.path.dirname(os.path.realpath(payload.source.path)), path)
    if os.path.exists(os.path.join(payload.cwd, path)) or not os.path.exists(beside):
        return path
    return os.path.relpath(beside, payload.cwd)
