"""Arbitrary histories through the real tick and each real store, against a model of what the agent has been shown."""

import itertools
from datetime import timedelta

import pytest
from freezegun import freeze_time
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from payloadlint.loop.tick.stages import Tick
from tests.support import Monitor, fence

THRESHOLD = 2
NOTIFY = "test -s online && cat >> notices"
ANSWERS = st.sampled_from(["dispatch", "verify-and-decrement", "escalate-park", "fails", "mumbles", "killed"])


class Killed(BaseException):
    """Nothing handles it, so as after SIGKILL the tick writes nothing more."""


def die(*_):
    raise Killed


def machine(box, clock):
    names = itertools.count()

    class Ticks(RuleBasedStateMachine):
        @initialize()
        def start(self):
            self.name = f"loop{next(names)}"
            self.loop = Monitor(
                box, fence("cat data", "queue"), name=self.name, park_threshold=THRESHOLD, keep=2, notify=NOTIFY
            )
            box.write("online", "yes")
            box.write("notices", "")
            self.escalated, self.unanswered = [], []
            self.loop.log = lambda: box.json_lines("log", self.name)
            self.loop.run()
            self.shown, self.cycle, self.no_change = "one\n", 1, 1
            self.by_hand = self.owed = self.progressed = self.cut_short = False

        @rule(minutes=st.sampled_from([5, 61, 25 * 60, -60]))
        def time_passes(self, minutes):
            clock.tick(timedelta(minutes=minutes))

        @rule(content=st.sampled_from(["one\n", "two\n", ""]))
        def the_data_changes(self, content):
            box.write("data", content)

        @rule()
        def work_is_finished(self):
            box.write("done", f"{box.read('done')}{next(names)}\n")
            self.progressed = True

        @rule()
        def park(self):
            assert box.cli("park", self.name).exit_code == 0
            self.by_hand = True

        @rule()
        def resume(self):
            assert box.cli("resume", self.name).exit_code == 0
            self.by_hand, self.owed, self.no_change, self.unanswered = False, True, 0, []

        @rule(online=st.sampled_from(["", "yes"]))
        def notify_breaks_or_is_mended(self, online):
            box.write("online", online)

        @rule()
        def a_query_fails(self):
            data, calls = box.read("data"), self.loop.calls
            (box.work / "data").unlink()
            assert (self.loop.run().exit_code, self.loop.calls, box.cli("status", self.name).exit_code) == (3, calls, 1)
            box.write("data", data)

        @rule(answers=st.lists(ANSWERS, min_size=1, max_size=3))
        def ticks(self, answers):
            for answer in answers:
                calls, data = self.loop.calls, box.read("data")
                status = self._tick(answer)
                self.cycle += 1
                if self.progressed:
                    self.progressed, self.owed, self.no_change = False, True, 0
                if self.loop.calls > calls:
                    assert data and not self.by_hand
                    self._sent(answer, status, data)
                else:
                    assert status == 0
                    self._skipped(self.loop.log()[-1]["result"], data)

        def _tick(self, answer):
            self.detail = f"fault {next(names)}."
            self.loop.answer(f"OUTCOME: {answer} {self.detail}", status=int(answer == "fails"))
            with pytest.MonkeyPatch.context() as patch:
                if answer == "killed":
                    patch.setattr(Tick, "_conclude", die)
                try:
                    return self.loop.run().exit_code
                except Killed:
                    return None

        def _sent(self, answer, status, data):
            assert f"- cycle: {self.cycle}\n" in self.loop.prompt
            assert f"- consecutive-no-change-ticks: {self.no_change}\n" in self.loop.prompt
            assert ("was interrupted" in self.loop.prompt) == self.cut_short
            allowed = {"fails": {4}, "mumbles": {5, 6}, "killed": {None}, "escalate-park": {6}}
            assert status in allowed.get(answer, {0, 6})
            if answer == "escalate-park":
                self.escalated.append(self.detail)
                self.unanswered.append(self.detail)
            if answer in ("fails", "mumbles", "killed"):
                self.owed, self.cut_short = True, self.cut_short or answer == "killed"
            else:
                self.shown, self.owed, self.cut_short = data, False, False
                self.no_change = min(self.no_change + 1, THRESHOLD)

        def _skipped(self, result, data):
            assert result in ({"parked"} if self.by_hand else {"unchanged", "parked", "held"} if data else {"empty"})
            if result == "unchanged":
                assert (data, self.owed) == (self.shown, False)
            if result == "empty":
                self.shown, self.no_change = "", 0

        @invariant()
        def the_state_agrees(self):
            (status,) = box.json_lines("status", self.name)[0]["loops"]
            assert (status["cycle"], status["no_change"]) == (self.cycle, self.no_change)
            assert status["no_push"] <= status["no_change"]
            assert status["state"] in ("asking", "parked", "overdue") or not self.by_hand
            assert [escalation["text"] for escalation in status["escalations"]] == self.unanswered
            assert (status["state"] == "asking") == bool(self.unanswered)

        def teardown(self):
            """An hour on, with `notify` working, every escalation has reached a notice, and in order."""
            if getattr(self, "escalated", None):
                box.write("online", "yes")
                clock.tick(timedelta(hours=3))
                self._tick("dispatch")
                places = [box.read("notices").index(f'The agent asks: "{text}"') for text in self.escalated]
                assert places == sorted(places)

    return Ticks


def test_any_history(box, each_store):
    with freeze_time("2026-05-04") as clock:
        run_state_machine_as_test(machine(box, clock), settings=settings(max_examples=12, stateful_step_count=25))
