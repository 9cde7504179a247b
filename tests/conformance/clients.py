"""A real agent client in the sandbox, with settings that point it at the mock model."""

import json
import re

from tests.conformance import model
from tests.conformance.tools import ROOT

KEY = "made-up-key"
TITLES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "OpenCode",
    "copilot": "Copilot CLI",
}

_ENVIRONMENTS = {
    "claude": {
        "ANTHROPIC_BASE_URL": model.URL,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    "codex": {"MOCK_KEY": KEY},
    "gemini": {"GOOGLE_GEMINI_BASE_URL": model.URL, "GEMINI_API_KEY": KEY},
    "opencode": {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",
    },
    "copilot": {
        "COPILOT_PROVIDER_BASE_URL": f"{model.URL}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    },
}
_CODEX_SETTINGS = f"""\
model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "{model.URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "telemetry": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
}
_OPENCODE_MODEL = {"cost": {"input": 3, "output": 15, "cache_read": 0.3}, "limit": {"context": 200000, "output": 8000}}
_OPENCODE_SETTINGS = {
    "model": "mock/m",
    "share": "disabled",
    "enabled_providers": ["mock"],
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.URL}/v1", "apiKey": KEY},
            "models": {"m": _OPENCODE_MODEL},
        }
    },
}
_SETTINGS_FILES = {
    "codex": (".codex/config.toml", _CODEX_SETTINGS),
    "gemini": (".gemini/settings.json", json.dumps(_GEMINI_SETTINGS)),
    "opencode": (".config/opencode/opencode.json", json.dumps(_OPENCODE_SETTINGS)),
}


def documented_line(name, job="To merge PRs"):
    """Return the client's command line from the table in docs/agents.md whose second column is headed `job`."""
    table = (ROOT / "docs/agents.md").read_text("utf-8").split(f"\n| Client | {job} |")[1].split("\n\n")[0]
    return re.search(rf"(?m)^\| {TITLES[name]} \| `(.+?)` \|", table)[1]


def documented_file(page, title):
    """Return the text of the fence that has this title in a page of the docs."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.search(rf'(?ms)^(`{{3,}})\w+ title="{re.escape(title)}"\n(.*?)^\1$', text)[2]


class RealClient:
    """One client in a fresh git repository, with a stand-in for gh that notes its arguments."""

    def __init__(self, sandbox, name):
        sandbox.use(name)
        self.sandbox, self.name = sandbox, name
        self._folder = sandbox.root / "model"
        sandbox.environment |= _ENVIRONMENTS[name]
        if name in _SETTINGS_FILES:
            path, text = _SETTINGS_FILES[name]
            sandbox.write(sandbox.home / path, text)
        sandbox.program("gh", 'echo "$*" >> /sandbox/work/gh-calls')
        sandbox.write(".git/info/exclude", "gh-calls\n")
        assert sandbox.shell("git init -q && git commit -q --allow-empty -m Start").returncode == 0

    def play(self, script, *steps, **options):
        """Run a shell script in the sandbox while the model plays these steps."""
        self.sandbox.write(self._folder / "steps.json", json.dumps(steps))
        self.sandbox.write(self._folder / "requests.jsonl", "")
        folder = self.sandbox.inside(self._folder)
        return self.sandbox.run("python", "-P", model.__file__, folder, "bash", "-c", script, **options)

    @property
    def requests(self):
        """What the model was sent in the last play, as the JSON text of each request."""
        return self.sandbox.read(self._folder / "requests.jsonl").splitlines()

    @property
    def gh_calls(self):
        return self.sandbox.read("gh-calls").splitlines()

    def last_tick(self, payload="payload.md"):
        return json.loads(self.sandbox.run("payloadlint", "log", payload, "--format", "json").stdout.splitlines()[-1])
