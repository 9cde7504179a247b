"""Works out the one value that a script's word has when the script is started with no arguments or overrides.

`Tracer` lists every value that a word may have, which is enough to find files. A command line needs the one that it
does have, so here a word that may have two has none.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from payloadlint.hosts.dataflow import VARIABLES, Tracer, ancestors, expansions
from payloadlint.shell.syntax import unquote

_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_item", "list")
_ARGUMENT = r"\$\{?[1-9#@*]|\bgetopts\b"
# Such a test may hold when there are no arguments.
_TRUE_OF_NONE = r"-z |!|-eq 0|-l[te] |:-\w|\|\|"
_DEEPEST = 12


class Defaults:
    def __init__(self, tracer: Tracer, prompt: Node | None = None, file: str = "") -> None:
        """If the word `prompt` can name several files, values are those of the branch that makes it name `file`."""
        self._tracer = tracer
        self._chosen: set[int] = set()
        self._rivals: set[int] = set()
        self._known: dict[str, str | None] = {}
        self._depth = 0
        for word in self._choices(prompt, set()) if prompt else ():
            if branch := branch_of(word):
                names = [os.path.basename(value) for value in tracer.values(word)]
                is_chosen = any(name and name in os.path.basename(file) for name in names)
                (self._chosen if is_chosen else self._rivals).add(branch.id)
        self._rivals -= self._chosen

    def _choices(self, word: Node, seen: set[str]) -> Iterator[Node]:
        """Yield what is assigned to each variable that a word rests on, where that can be more than one thing."""
        for node in expansions(word):
            name = self._tracer.name(node)
            if node.type in VARIABLES and name not in seen and len(seen) < _DEEPEST:
                seen.add(name)
                for assigned in self._tracer.assigned[name]:
                    if len(self._tracer.assigned[name]) > 1:
                        yield assigned
                    yield from self._choices(assigned, seen)

    def value(self, word: Node) -> str | None:
        """Return the text of a word, or None if that depends on how the script runs."""
        text = self._tracer.written(word)
        if word.type in VARIABLES:
            plain = re.fullmatch(r"\$[\w@*]+|\$\{[\w@*]+(?:\[[@*]\])?(?::?[-=](.*))?\}|\$\{\{ *env\.\w+ *\}\}", text)
            value = self.variable(self._tracer.name(word), word) if plain else None
            is_unset = value == "" or (value is None and not self._tracer.sets(self._tracer.name(word)))
            if not (plain and plain[1] is not None and is_unset):
                return value
            return self._joined(word.named_children[1:]) if re.search("[$`]", plain[1]) else unquote(plain[1])
        if word.type in ("string", "concatenation"):
            return self._joined(word.named_children)
        if word.type in ("command_substitution", "process_substitution"):
            paths = self._tracer.values(word)
            return paths[0] if len(paths) == 1 else None
        if word.type == "string_content":
            return unquote(f'"{text}"')
        return None if word.type in ("array", "arithmetic_expansion") else unquote(text)

    def _joined(self, parts: list[Node]) -> str | None:
        values = [self.value(part) for part in parts]
        if None in values:
            return None
        # The grammar leaves the space between two expansions in a string out of both.
        gaps = [self._tracer.text[before.end_byte : after.start_byte] for before, after in pairwise(parts)]
        return "".join(f"{gap}{value}" for gap, value in zip(["", *gaps], values, strict=False))

    def variable(self, name: str, use: Node) -> str | None:
        """Return the value of a variable, or of an argument of the function that `use` stands in."""
        if self._depth > _DEEPEST:
            return None
        if re.fullmatch(r"[1-9@*]", name):
            if not any(node.type == "function_definition" for node in ancestors(use)):
                return ""
            return self.agreed(self._tracer.arguments_passed(name, use))
        if name == "HOME":
            return os.path.expanduser("~")
        if not self._tracer.assigned[name]:
            value = self._tracer.inherited.get(name)
            return None if value is None or "${{" in value else value
        if name not in self._known:
            self._known[name] = ""  # what it has in `N=${N:-10}`
            if name in self._tracer.inherited:
                self._known[name] = None if "${{" in self._tracer.inherited[name] else self._tracer.inherited[name]
            words = self.assignments(name)
            self._known[name] = self.agreed(words) if words else None
        return self._known[name]

    def agreed(self, words: list[Node]) -> str | None:
        """Return the value that all of these words have, if they have the same one."""
        self._depth += 1
        values = {self.value(word) for word in words[:_DEEPEST]}
        self._depth -= 1
        return values.pop() if len(values) == 1 and len(words) <= _DEEPEST else None

    def assignments(self, name: str) -> list[Node]:
        """List the words that a variable may be set from, less those in branches that are not taken."""
        possible = [
            word
            for word in self._tracer.assigned[name]
            if self._rivals.isdisjoint(node.id for node in _branches_around(word))
        ]
        own = [word for word in possible if (branch := branch_of(word)) and branch.id in self._chosen]
        return [word for word in own or possible if not self._needs_arguments(word)] or own

    def _needs_arguments(self, word: Node) -> bool:
        """Whether an assignment is reached only when the script is given arguments."""
        tests = []
        for node in _branches_around(word):
            if node.type == "case_item" and node.parent and not re.match(r"""\*|""|''""", self._tracer.written(node)):
                tests.append(self._tracer.written(node.parent.named_children[0]))
            elif node.type in ("if_statement", "elif_clause", "list"):
                tests.append(re.split(r"\bthen\b|&& *\w+=", self._tracer.written(node)[:400])[0])
        if any(re.search(_ARGUMENT, test) and not re.search(_TRUE_OF_NONE, test) for test in tests):
            return True
        loops = (node for node in ancestors(word) if node.type in ("while_statement", "for_statement"))
        heads = (self._tracer.written(loop)[:200].partition("\n")[0] for loop in loops)
        return any(re.search(r"\$\{?[#@*]|\bgetopts\b", head) for head in heads)


def _branches_around(node: Node) -> Iterator[Node]:
    """Yield the branches that a node stands in, innermost first. An `if` statement stands for its first branch."""
    for child, parent in pairwise(ancestors(node)):
        is_the_test = parent.type in ("list", "if_statement") and child == parent.named_children[0]
        if parent.type in _BRANCHES and not is_the_test and child.type not in ("elif_clause", "else_clause"):
            yield parent


def branch_of(node: Node) -> Node | None:
    """Return the innermost branch that a node stands in, or None if it is under no condition."""
    return next(_branches_around(node), None)


def runs_whenever(node: Node, other: Node) -> bool:
    """Whether `node` is under no condition that `other` is not under too."""
    return set(_branches_around(node)) <= set(_branches_around(other))
