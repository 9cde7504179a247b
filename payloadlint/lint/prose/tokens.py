"""Words, each tagged with the lists that it is in and with its shape."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from payloadlint import data
from payloadlint.source import Span

TOPICS = ("pr", "worker", "queue", "issue", "ci", "git", "service", "file", "task", "figure")
Tags = frozenset[str]
_TOKEN = re.compile(
    r"""(?P<url>https?://[^\s<>)\]]*[^\s<>)\].,;:])
    |(?P<ref>(?:\w[\w./-]{0,80})?\#\d++\b|!\d++\b)
    |(?P<number>[~≈+$€£-]{0,2}\d++(?:[.,:/-]\d++)*+(?:%|\+|T\d[\d:.+Z-]*+|[a-zA-Z]{1,3}\b)?(?![\w-]))
    |(?P<word>e\.g\.|i\.e\.|etc\.|vs\.|(?:~?\.{0,2}/|--?|@)?[^\W_](?:[^\W_]++|[-_./:'’&]++(?=[^\W_]))*+)
    |(?P<slot>!`[^`\n]++`|<[^<>\n]{1,80}>|\$?\{\{?[^{}\n]{1,80}\}\}?|\$\([^()\n]{1,200}\)|\$[A-Z_]++|\[(?!\d+\ \w)[^\[\]\n]{2,80}\](?![(:])|_{3,}+|(?<!\.)\.\.\.(?![\w.])|…)
    |(?P<code>``[^`]{1,500}+``|`[^`]{1,500}+`)
    |(?P<quote>"[^"]{1,400}+"|“[^“”]{1,400}+”|„[^„“]{1,400}+“|«[^«»]{1,400}+»|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,200}+['’])
    |(?P<arrow>-{1,2}>|={1,2}>|[→⇒➜➡⟶])
    |(?P<mark>:(?:white_check_mark|heavy_check_mark|x|red_circle|(?:large_)?green_circle|hourglass):|[✅❌✓✔✗✘☑⚠⏳⌛🟢🔴🟡🟠🔵🔄🚧⛔🚫⏸❎])
    |(?P<punct>[=!<>]=|--|\.{4,}+|(?<=\ )\.\.(?=\ )|\[(?=\d+\ \w)|[,;:.!?()=<>|/—–·≠：，。；？（）≥≤&+]|(?<=\s)-(?=\s))""",
    re.VERBOSE,
)
_PLAIN_PUNCTUATION = {"：": ":", "，": ",", "。": ".", "；": ";", "？": "?", "（": "(", "）": ")", "[": "(", "≠": "not", "–": "—", "--": "—", "-": "—"}
_SHAPES = {name: frozenset({name}) for name in _TOKEN.groupindex}
_INFLECTED = {*TOPICS, "state-verb", "criteria", "sample", "status", "setting", "counter", "chatter", "idle-hint"}
_INFLECTED |= {"reviewable", "long-operation", "decision-column", "meta", "speech"}
# `BLOCKED`, `#41` and `<count>` mean what they would without their backticks.
_KEPT_IN_CODE = {"enum", "state", "weak-state", "ref", "slot", "number", "counter", "mark", "idle-hint", "chatter", *TOPICS}


class Token:
    __slots__ = ("end", "raw", "start", "tags", "text")

    def __init__(self, raw: str, text: str, tags: Tags, start: int, end: int) -> None:
        self.raw = raw
        self.text = text  # in lower case, without the marks of code or a quotation
        self.tags = tags
        self.start = start
        self.end = end

    def any(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def __repr__(self) -> str:
        return f"{self.raw}/{'+'.join(sorted(self.tags))}"


def tags_of(tokens: Iterable[Token]) -> Tags:
    return frozenset().union(*[token.tags for token in tokens])


def span_of(tokens: list[Token]) -> Span:
    return Span(tokens[0].start, tokens[-1].end)


class Vocabulary:
    def __init__(self, extra: Iterable[tuple[str, tuple[str, ...]]]) -> None:
        self._lists: dict[str, set[str]] = {}
        self._phrase_starts: set[str] = set()
        self._seen: dict[str, tuple[str, Tags]] = {}
        for name, words in data.table("words").items():
            for word in words.split():
                self._add(word.replace("_", " "), name)
        for name, added in extra:
            for word in added:
                self._add(" ".join(word.lower().split()), name)
        self._enums = frozenset(data.table("gh")["state-tokens"].split())

    def _add(self, word: str, name: str) -> None:
        self._lists.setdefault(word, set()).add(name)
        while " " in word:
            word = word.rpartition(" ")[0]
            self._phrase_starts.add(word)

    def tokenize(self, text: str, start: int, end: int) -> list[Token]:
        tokens: list[Token] = []
        seen = self._seen
        may_join = False
        for match in _TOKEN.finditer(text, start, end):
            raw = match[0]
            known = seen.get(raw) or self._classify(raw, match.lastgroup or "")
            tokens.append(Token(raw, *known, *match.span()))
            may_join = may_join or known[0] in self._phrase_starts
        return self._join_phrases(tokens) if may_join else tokens

    def _join_phrases(self, tokens: list[Token]) -> list[Token]:
        joined = []
        index = 0
        while index < len(tokens):
            best = token = tokens[index]
            phrase, following = token.text, index + 1
            index += 1
            while phrase in self._phrase_starts and following < len(tokens) and not token.any("code", "quote"):
                last = tokens[following]
                phrase, following = f"{phrase} {last.text}", following + 1
                if (tags := self._listed(phrase)) and not last.any("code", "quote"):
                    best, index = Token(phrase, phrase, frozenset({"word", *tags}), token.start, last.end), following
            joined.append(best)
        return joined

    def _listed(self, word: str) -> set[str]:
        tags = set(self._lists.get(word, ()))
        if word.endswith("s"):
            for stem in (word[:-1], word.removesuffix("es"), word.removesuffix("ies") + "y"):
                if stem != word and (inherited := _INFLECTED.intersection(self._lists.get(stem, ()))):
                    return tags | inherited | {"plural"}
        return tags

    def _classify(self, raw: str, shape: str) -> tuple[str, Tags]:
        text = raw.lower().replace("’", "'")
        tags = _SHAPES[shape]
        if shape == "word":
            tags = self._word_tags(raw, text)
        elif shape == "punct":
            text = ":" if raw.startswith("..") else _PLAIN_PUNCTUATION.get(raw, raw)
            tags |= self._listed(text)
        elif shape == "quote":
            text = " ".join(text[1:-1].split())
        elif shape == "code":
            text = text.strip("` ")
            inner = _TOKEN.fullmatch(raw.strip("` "))
            inherited = self._classify(inner[0], inner.lastgroup or "")[1] if inner else frozenset()
            tags |= {"name"} | inherited & _KEPT_IN_CODE
        elif shape == "number":
            tags |= _number_tags(raw)
        if len(self._seen) < 50_000:
            self._seen[raw] = text, tags
        return text, tags

    def _word_tags(self, raw: str, text: str) -> Tags:
        tags = self._listed(text) | {"word"}
        if text.endswith("'s") and len(tags) == 1:
            tags |= (self._listed(text[:-2]) & set(TOPICS)) | {"possessive"}
        if raw in self._enums:
            tags |= {"enum", "state"}
        elif raw in ("N", "X", "Y", "M", "NN", "XX", "TBD") or re.match(r"[NXY]/[MNYZ]$|X[a-z%]$|YYYY|HH:MM", raw):
            tags = {"slot"}
        elif not text.isalpha() and text not in self._lists and "'" not in text:
            tags |= self._compound_tags(raw, text)
        if (text.endswith("ed") and not text.endswith("eed") and len(text) > 4) or "participle" in tags:
            tags.add("past")
        elif text.endswith("ing") and not text.endswith("thing"):
            tags.add("ing")
        elif len(tags) == 1 and re.search(r"[^sui']s$", text):
            tags.add("plural")
        return frozenset(tags)

    def _compound_tags(self, raw: str, text: str) -> set[str]:
        """`worker-3` is a worker with a name, `OPS-12` a reference, and `pass/fail` a choice."""
        parts = [self._listed(part) for part in re.split(r"[-_./:]+", text)[:8]]
        if "/" in text and all(part & {"state", "weak-state"} for part in parts):
            return {"slot"}
        tags = {"name"}.union(*parts, self._listed(text.replace("_", "-"))) & {"name", "counter", "setting", "latest", *TOPICS}
        if re.fullmatch(r"[A-Z_]+_[A-Z]+ED|(?:mid|half)-\w+|\w+-free", raw):
            tags.add("weak-state")
        if re.fullmatch(r"[A-Z]{1,10}-\d+|(?:PR|MR)\d+", raw):
            tags.add("ref")
        elif re.fullmatch(r"(?=.*\d)[0-9a-f]{7,40}|v\d[\w.-]*", text):
            tags.add("version")
        elif re.search(r"\d$", text):
            tags.add("numbered")
        return tags


def _number_tags(raw: str) -> set[str]:
    tags = {"ratio"} if re.fullmatch(r"\d+/\d+|.*%", raw) else set()
    if re.search(r"\d:\d\d|\d{4}-\d\d", raw):
        return {"moment"}
    # People choose round numbers, so one with many digits was measured.
    if len(re.sub(r"\D", "", raw).strip("0")) > 2 and re.fullmatch(r"\D*\d+(?:,\d{3})*(?:\.\d+)?\D*", raw) and not raw.isdigit():
        tags.add("measured")
    return tags


def vocabulary(words: Mapping[str, tuple[str, ...]]) -> Vocabulary:
    return _vocabulary(tuple(sorted(words.items())))


@lru_cache(maxsize=8)
def _vocabulary(extra: tuple[tuple[str, tuple[str, ...]], ...]) -> Vocabulary:
    return Vocabulary(extra)
