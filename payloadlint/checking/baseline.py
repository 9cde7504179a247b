"""The baseline: findings that a project has accepted for now, known by path, rule and text so that they may move."""

import json
import os
from collections import Counter
from collections.abc import Callable

from payloadlint.checking.batch import CheckedFile
from payloadlint.checking.reports import Shown
from payloadlint.config.project import Projects, is_inside, upwards
from payloadlint.errors import InputError
from payloadlint.text.masking import mask
from payloadlint.text.source import STDIN

NAME = ".payloadlint-baseline.json"
_VERSION = 1
# These judge a prompt as a whole, and the line that stands for it may change while the fault stays.
_WHOLE_PROMPT_RULES = ("live-query-first", "long-payload", "missing-frame")
_Accepted = Counter[tuple[str, str, str]]  # by path, rule and text


class Baselines:
    """The baselines of the projects being checked. Each is read when one of its project's files first has a finding."""

    def __init__(self, projects: Projects) -> None:
        self.hidden = 0
        self._projects = projects
        self._roots: dict[str, str] = {}
        self._accepted: dict[str, _Accepted] = {}

    def without_accepted(self, result: CheckedFile) -> CheckedFile:
        if result.path == STDIN or not result.findings:
            return result
        root, path = self._root_and_path(result.path)
        accepted = self._accepted_in(root)
        if not accepted:
            return result
        new = []
        for item in result.findings:
            key = (path, item.finding.rule, _identifying_text(item))
            if accepted[key]:
                accepted[key] -= 1
                self.hidden += 1
            else:
                new.append(item)
        return result._replace(findings=tuple(new))

    def record(self, results: list[CheckedFile], was_run: Callable[[str], bool]) -> list[str]:
        """Replace the accepted findings of these files and rules, keep all others, and return the paths written."""
        found: dict[str, dict[str, CheckedFile]] = {}
        for result in results:
            root, path = self._root_and_path(result.path)
            found.setdefault(root, {})[path] = result
        for root, checked in found.items():
            accepted: _Accepted = Counter()
            for (path, rule, text), count in self._accepted_in(root).items():
                if os.path.exists(os.path.join(root, path)) and not (path in checked and was_run(rule)):
                    accepted[path, rule, text] = count
            for path, result in checked.items():
                accepted.update((path, item.finding.rule, _identifying_text(item)) for item in result.findings)
            _write(os.path.join(root, NAME), accepted)
        return [os.path.relpath(os.path.join(root, NAME)) for root in found]

    def _root_and_path(self, path: str) -> tuple[str, str]:
        """Return the root of a file's project, and the file's path from that root."""
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if folder not in self._roots:
            self._roots[folder] = self._root(folder)
        root = self._roots[folder]
        return root, os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/")

    def _root(self, folder: str) -> str:
        project, above = self._projects.of_folder(folder, folder), list(upwards(folder))
        recorded = (each for each in above if os.path.exists(os.path.join(each, NAME)))
        roots = (project.git_root, next(recorded, None), project.settings_folder, os.getcwd(), folder)
        return next(root for root in roots if root and root in above)

    def _accepted_in(self, root: str) -> _Accepted:
        if root not in self._accepted:
            self._accepted[root] = _read(os.path.join(root, NAME))
        return self._accepted[root]


def _identifying_text(item: Shown) -> str:
    if item.finding.rule in _WHOLE_PROMPT_RULES:
        return item.finding.job if item.finding.job and not item.finding.job.startswith("line ") else ""
    return " ".join(mask(" ".join(fault for _, fault, _ in item.lines)).split())


def _read(path: str) -> _Accepted:
    if not is_inside(path, os.path.dirname(path)):
        raise InputError(f"{path}: this baseline is a link out of the project; replace the link with a file")
    advice = "restore it, or delete it and run `payloadlint check --write-baseline`"
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        if document["version"] != _VERSION:
            raise InputError(f"{path}: this baseline is from another version of payloadlint; {advice}")
        findings = [(each["path"], each["rule"], mask(each["text"])) for each in document["findings"]]
        if not all(isinstance(part, str) for finding in findings for part in finding):
            raise TypeError
        return Counter(findings)
    except FileNotFoundError:
        return Counter()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: this baseline is damaged, as by a merge conflict; {advice}") from None


def _write(path: str, accepted: _Accepted) -> None:
    """Write the findings sorted and one to a line, so that changes are easy to review and to merge."""
    from payloadlint.checking.fixing import replace_file

    lines = (json.dumps(dict(zip(("path", "rule", "text"), key, strict=True))) for key in sorted(accepted.elements()))
    findings = ",".join(f"\n  {line}" for line in lines)
    replace_file(path, f'{{"version": {_VERSION}, "findings": [{findings}\n]}}\n'.encode())
