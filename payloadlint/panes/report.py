"""What `payloadlint panes` prints, and which of it is not a change."""

import json

VANISHED = "the pane has vanished; it is gone from later reports"
Report = dict[str, str]


def as_json(reports: list[Report]) -> str:
    return json.dumps({"version": 1, "panes": reports}, ensure_ascii=False)


def as_text(reports: list[Report]) -> str:
    return "\n".join([*map(_summary, reports), *_screen_lines(reports)]) or "No panes."


def asides(reports: list[Report]) -> list[object]:
    """The rotating screen and the one-off report of a vanished pane, as either format prints them."""
    vanished = [report for report in reports if report["evidence"] == VANISHED]
    screens = [{"screen": report["screen"]} for report in reports if "screen" in report]
    return [*vanished, *screens, *map(_summary, vanished), *_screen_lines(reports)]


def _summary(report: Report) -> str:
    return f"{report['id']} {report['name']} {report['state']}: {report['evidence']}"


def _screen_lines(reports: list[Report]) -> list[str]:
    lines = []
    for report in reports:
        if "screen" in report:
            lines.append(f"The one full screen of this tick, {report['name']}:")
            lines += [f"  | {line}" for line in report["screen"].split("\n")]
    return lines
