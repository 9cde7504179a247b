"""How much shell is read. The grammar's error recovery is quadratic in the length of a pipeline."""

from payloadlint.text.source import Source

_LONGEST = 32 * 1024
_MOST_PIPES = 500


def require_small(command: str, source: Source, offset: int) -> None:
    if len(command) > _LONGEST or command.count("|") > _MOST_PIPES:
        raise source.error(offset, f"a command is limited to 32 KiB and {_MOST_PIPES} pipes; move it into a script")
