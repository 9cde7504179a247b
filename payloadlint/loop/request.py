"""What a user asked to render or run, and the loop that this names."""

import json
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from payloadlint.config.project import Projects
from payloadlint.config.settings import Layer, Settings
from payloadlint.errors import InputError, LintError, nearest
from payloadlint.hosts.containers import container_of
from payloadlint.hosts.loader import Loader, Part
from payloadlint.loop.change import digest
from payloadlint.loop.model import LoopIdentity
from payloadlint.payload.comments import has_lapsing_suppression
from payloadlint.payload.model import RENDERED_FORMS, Payload, field_named
from payloadlint.shell.placeholders import PLACEHOLDER, placeholder_name
from payloadlint.text.cleaning import clean
from payloadlint.text.masking import MASK, secret_name
from payloadlint.text.source import read_source

_DEFAULTS = Settings()


class Request(NamedTuple):
    path: str
    values: Mapping[str, str] = {}
    key: str | None = None
    arguments: tuple[str, ...] = ()
    flags: Layer = MappingProxyType({})
    check: bool = True

    def label(self) -> LoopIdentity:
        path = os.path.realpath(self.path)
        identity = digest(json.dumps([path, self.key, sorted(self.values.items()), self.arguments]))[:12]
        values = {
            name: MASK if secret_name(name) else clean(value)[:200] for name, value in sorted(self.values.items())
        }
        return LoopIdentity(
            identity, path, self.key and clean(self.key), values, tuple(clean(one)[:200] for one in self.arguments)
        )

    def load(self) -> Payload:
        source = read_source(self.path)
        container = container_of(source)
        if container and container.reader != "agentic":
            raise InputError(f"{self.path}: this is a scheduler's file, which can be checked but not rendered")
        # Whatever host the file was written for, here it is we who run its queries.
        payload = Loader(self.flags).payload(source, forms=RENDERED_FORMS)
        if owned := [name for name in (*payload.settings.vars, *self.values) if field_named(name)]:
            raise InputError(f"{self.path}: `{owned[0]}` is a frame field, which the renderer fills; use another name")
        if self.values:
            self._refuse_misspelt_values(payload)
        return payload

    def _refuse_misspelt_values(self, payload: Payload) -> None:
        """A placeholder inside a quoted string may go unfilled, so the typo would quietly change a query's meaning."""
        commands = (query.command for query in payload.setting_queries)
        written = set(map(placeholder_name, PLACEHOLDER.finditer("\n".join([payload.source.text, *commands]))))
        unfilled = [name for name in written - {*self.values, *payload.settings.vars} if not field_named(name)]
        for name in self.values.keys() - written if unfilled else ():
            if meant := nearest(name, unfilled, cutoff=0.8):
                raise InputError(
                    f"{self.path}: --set {name} fills nothing; did you mean `{meant}`, which has no value?"
                )

    def fallback_settings(self) -> Settings:
        """Where notices go when the payload cannot be read: by the flags, else by the project's settings."""
        try:
            return Projects().of_folder(os.path.dirname(os.path.realpath(self.path))).settings.overlaid(self.flags)
        except InputError:
            return _DEFAULTS.overlaid(self.flags)


def fingerprint(payload: Payload) -> str:
    """Of the text and the settings. Defaults are left out, so that a release with a new setting keeps it."""
    chosen = {name: value for name, value in payload.settings._asdict().items() if value != getattr(_DEFAULTS, name)}
    return digest(json.dumps([payload.source.text, chosen], sort_keys=True))


def require_no_errors(payload: Payload, passed_before: str | None) -> None:
    """Text that has completed a tick is not checked again, so that an upgrade cannot stop a running loop."""
    if passed_before == fingerprint(payload) and not has_lapsing_suppression(payload):
        return
    from click import unstyle

    from payloadlint.lint.engine import findings_of
    from payloadlint.lint.reports import as_text, shown

    errors = [finding for finding in findings_of(payload.source, Part(payload)) if finding.severity == "error"]
    if errors:
        report = "\n".join(unstyle(as_text(shown(payload.source, finding))) for finding in errors)
        rules = ", ".join(dict.fromkeys(finding.rule for finding in errors))
        raise LintError(
            f"{payload.source.path} has lint errors ({rules}), so nothing ran; "
            f"--no-check skips the check\n\n{report.rstrip()}"
        )
