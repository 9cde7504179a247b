"""A starter, run in the sandbox by the installed command, with the test in the place of its agent."""

import json
import re

# payloadlint, with its clock set some days ahead.
_LATER = """
import datetime, sys, freezegun, payloadlint.__main__
with freezegun.freeze_time(datetime.timedelta(days=float(sys.argv.pop(1))), tick=True):
    payloadlint.__main__.main()
"""


class GitHubLoop:
    def __init__(self, sandbox, starter, *values):
        self.days_passed = 0
        self._sandbox = sandbox
        self._flags = [f"--set={value}" for value in ("repo=acme/app", "pr=7", *values)]
        sandbox.program("agent", "cat > prompt; echo 'OUTCOME: dispatch acted'")
        assert sandbox.run("payloadlint", "init", starter).returncode == 0

    def run(self):
        (self._sandbox.work / "prompt").unlink(missing_ok=True)
        return self._payloadlint("run", "payload.md", *self._flags, "--", "agent")

    def is_sent(self):
        """Run a tick, which must succeed, and return whether it called the agent."""
        result = self.run()
        assert result.returncode == 0, result.stderr
        return bool(self.prompt)

    def complaint(self):
        """Run a tick, whose query must fail, and return its message."""
        result = self.run()
        assert (result.returncode, self.prompt) == (3, "")
        return result.stderr

    def objects(self):
        """Run a tick, and return the JSON objects that the agent was shown."""
        return [json.loads(line) for line in self._data()] if self.is_sent() else []

    def rows(self):
        """Run a tick, and return the rows of the table that the agent was shown, by their first column."""
        assert self.is_sent()
        names, *rows = (line.split("\t") for line in self._data())
        return {int(row[0]): dict(zip(names, row, strict=True)) for row in rows}

    def obey(self, start, **values):
        """Run the command in the payload that starts with these words, as the agent would, with its blanks filled."""
        command = next(span for span in re.findall(r"`(gh [^`]*)`", self.prompt) if span.startswith(start))
        for name, value in values.items():
            command = command.replace(name, str(value))
        return self._sandbox.shell(command)

    def status(self):
        return json.loads(self._payloadlint("status", "--format", "json").stdout)["loops"][0]

    @property
    def prompt(self):
        return self._sandbox.read("prompt")

    def _payloadlint(self, *arguments):
        program = ["python", "-c", _LATER, str(self.days_passed)] if self.days_passed else ["payloadlint"]
        return self._sandbox.run(*program, *arguments)

    def _data(self):
        return self.prompt.split("```data\n")[1].split("\n```")[0].split("\n")
