"""Which of the files that pre-commit passes are checked."""

from payloadlint.checking.discovery import Finder, Target, among
from payloadlint.config.project import is_inside
from payloadlint.errors import InputError
from payloadlint.text.source import Span, read_source


def hook_targets(finder: Finder, paths: tuple[str, ...]) -> list[Target]:
    """Those that a search finds; or all of them, if the project has chosen them itself with `files:`."""
    finder.add_path(".")
    if _chooses_its_files():
        for path in paths:
            if is_inside(path, "."):
                finder.add_file(Target(path))
            else:
                finder.links_out.append(path)
    return among(finder.targets, paths)


def _chooses_its_files() -> bool:
    from payloadlint.text.yamltree import load_yaml

    try:
        source = read_source(".pre-commit-config.yaml")
        repos = load_yaml(source, Span(0, len(source.text))).get("repos")
    except InputError:
        return False
    lists = (repo.get("hooks") for repo in (repos.children() if repos else ()))
    hooks = (hook for each in lists if each for hook in each.children())
    return any(hook.get("files") and (name := hook.get("id")) and name.value == "payloadlint" for hook in hooks)
