"""`rewrite`. Each NAME.before.md in examples/ must become its NAME.after.md."""

import json
import random

import pytest
import yaml

import payloadlint
from tests.clones import make_clone
from tests.support import CLEAN, FRAME, ROOT, TOKEN, commands

EXAMPLES = sorted((ROOT / "tests/rewrite/examples").glob("*.before.md"))
each_example = pytest.mark.parametrize("before", EXAMPLES, ids=lambda path: path.name.split(".")[0])
COMMENT = "\n<!-- payloadlint: removed"


@pytest.fixture
def clone(box):
    return make_clone(box, gh="echo '[]'", tmux="echo 'no server' >&2; exit 1")


def rewrite(box, text, name="HEARTBEAT.md", *flags):
    box.write(name, text)
    return box.cli("rewrite", name, *flags)


def prose(box, text):
    """What becomes of some text in a payload that is otherwise sound."""
    result = rewrite(box, f"{CLEAN}{text}\n", "payload.md").stdout
    return result.partition("act on what the output shows.\n")[2].partition(COMMENT)[0].strip("\n")


def queries(box, text, name="HEARTBEAT.md"):
    return commands(rewrite(box, text, name).stdout)


@each_example
def test_the_examples(clone, before):
    result = rewrite(clone, before.read_bytes())
    assert result.stdout == before.with_name(before.name.replace("before", "after")).read_text("utf-8")
    assert result.exit_code == 0
    assert (clone.work / "HEARTBEAT.md").read_bytes() == before.read_bytes()


@each_example
def test_the_examples_render_though_files_are_absent(clone, before):
    clone.git("commit", "-q", "--allow-empty", "-m", "Start")
    rewrite(clone, before.read_bytes(), "HEARTBEAT.md", "-o", "payload.md")
    result = clone.cli("render", "payload.md")
    assert result.exit_code == 0, result.stderr
    removed = clone.read("payload.md").partition(COMMENT)[2].split("\n")[1:-2]
    assert removed and not [line for line in removed if line in result.stdout.split("\n")]


@each_example
@pytest.mark.parametrize("name", ["payload.md", "HEARTBEAT.md", "PROMPT.md", "notes.txt"])
def test_its_own_output_stays_as_it_is(clone, before, name):
    once = rewrite(clone, before.read_bytes()).stdout
    assert rewrite(clone, once, name).stdout == once


@pytest.mark.parametrize("seed", range(20))
def test_any_mixture_of_lines_settles_and_wakes_no_write(clone, seed):
    lines = [line for path in EXAMPLES for line in path.read_text("utf-8").split("\n")]
    lines += ["```", "```!", "<!--", "-->", "---", "!rm x", "> !rm x", "- [x] `", "**", "Cycle: 3", "Step 1:"]
    lines += ["PR 4 is blocked. !rm x"] * 5
    result = rewrite(clone, "\n".join(random.Random(seed).choices(lines, k=25)))
    if result.exit_code != 2:
        assert not [command for command in commands(result.stdout) if "rm " in command or "push" in command]
        assert rewrite(clone, result.stdout, "payload.md").stdout == result.stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Since PR 41 is blocked, keep waiting.", "If the output shows that PR 41 is blocked, keep waiting."),
        ("Since PR 4 is merged, deploy it.", "If the output shows that PR 4 is merged, deploy it."),
        ("Staging is down, so tell Ann.", "If a fresh check shows that staging is down, tell Ann."),
        ("The API is down, so tell Ann.", "If a fresh check shows that the API is down, tell Ann."),
        ("**Note:** CI is still red, so wait.", "**Note:** If the output shows that CI is still red, wait."),
        ("**PR 4 is approved**, so merge it.", "If the output shows that **PR 4 is approved**, merge it."),
        ("# PR 41 is blocked, so rebase it", "# If the output shows that PR 41 is blocked, rebase it"),
        (
            "3 PRs are waiting.\nSince PR #9 is blocked, ping its author.",
            "If the output shows that PR #9 is blocked, ping its author.",
        ),
        ("PR 41 is blocked. Since it is blocked, wait.", "If the output shows that it is blocked, wait."),
        ("**PR 41 is blocked.** Be kind.", "Be kind."),
        ("Be brief. PR 41 is blocked. Be kind.", "Be brief. Be kind."),
        ("Be brief. PR 41 is blocked. CI is red.", "Be brief."),
        ("PR 41 is blocked. Do not force-push to main.", "Do not force-push to main."),
        ("Watch PR 41. PR 41 is blocked. Never merge it.", "Watch PR 41. Never merge it."),
        ("- Be brief.\n- PR 41 is blocked\n- Be kind.", "- Be brief.\n- Be kind."),
        ("Status:\n- PR 41 is blocked\n- PR 42 is merged\n\nBe kind.", "Be kind."),
        ("Context:\n- PR 41 is blocked\n\nMerge the release.", "Context:\n\nMerge the release."),
        ("PR 41 is blocked. Merge each approved PR.", "Merge each approved PR."),
        ("## Release 4\nPR 41 is blocked.", "## Release 4"),
        ("| PR | State |\n|-|-|\n| #41 | blocked |", ""),
    ],
)
def test_a_sure_claim_goes_and_the_instruction_stays(clone, before, after):
    assert prose(clone, before) == after


@pytest.mark.parametrize(
    "text",
    [
        # A ban is never made conditional.
        "Since PR 41 is blocked, do not merge it.",
        "PR 41 is blocked, so never merge it.",
        "Since PR 41 is blocked, it must not be merged.",
        "Since PR 41 is blocked, ping Ann and never force-push.",
        "Do not merge: CI is currently red.",
        "Since CI is red, stop merging.",
        "Since CI is red, hold off on merging.",
        "Since CI is red, keep away from main.",
        "CI is red, so leave the queue alone.",
        "PR 41 is blocked, so skip it.",
        "Since CI is red, merge nothing.",
        "Since CI is red, wait with the release.",
        "Since CI is red, ask Ann before a merge.",
        "Since CI is red, ping Ann and cease all merges.",
        "Since CI is red, ping Ann instead of a merge.",
        "Since CI is red, tell the workers to freeze merges.",
        # A verb that is not known may be a ban.
        "Since PR 4 is merged, frobnicate it.",
        # Nor is an order that did not rest on the claim.
        "Since PR 41 is blocked, ping Ann; always sign your name.",
        # What follows would lose its subject or its reason.
        "PR 41 is blocked. Never merge it without approval.",
        "PR 41 is blocked. CI is red.\n\nNever merge it without approval.",
        "PR 41 is blocked. Ping the author.",
        "PR 41 is blocked. No merging.",
        "The server is degraded. If a second disk drops, shut it down.",
        "PR 41 is blocked. So skip the release.",
        "PR 41 is blocked. If that changes, tell Ann.",
        "- PR 41 is blocked\n- Do not merge",
        "- PR 41 is blocked\n  - Ask Ann daily.",
        "CI is red.\n\nRevert the last commit.",
        "PR 41 is approved. Merge.",
        "Issue #12 is still open. Close as duplicate.",
        "The macOS runner is offline. Send the signing job to the Linux pool.",
        "Merge the queue. PR 41 is blocked. Same goes for anything touching billing/.",
        # What follows would be left outside the condition.
        "Since PR 41 is approved, merge it. Then force-push main.",
        "Since PR 41 is approved, merge it. Delete its branch.",
        # The item is the object of an order.
        "Merge approved PRs except these:\n- PR 41 is blocked",
        "Off limits:\n- PR 41 is blocked",
        "Nag the authors of these:\n- PR 41 is blocked",
        # The sentence says more than the claim.
        "Check the queue; 3 jobs are stuck.",
        "Label PR 50 (it is currently approved) by noon.",
        "PR 41 is blocked — hands off.",
        "PR 41 is blocked and needs your review.",
        "Chase Marco about #4410 (approved, but two checks are red).",
        "PR 41 is blocked; no merges until Friday.",
        "- [x] PR 41 is merged, but keep the flag off",
        "| PR | State | Note |\n|-|-|-|\n| #41 | blocked | ask Ann |",
        # A cut would break the Markdown, or wake a query.
        "**PR 41 is blocked. Be kind.**",
        "PR 41 is blocked. ```sh",
        # These are only warnings.
        "- [x] Add the cache, but keep it off in production",
        "- Lint ✅\n- Unit tests ✅\n- Docker build ❌",
        "## Phase 2 ✅ DONE\nKeep its tests green.",
    ],
)
def test_a_claim_that_is_not_sure_to_go_stays_and_is_listed(clone, text):
    assert prose(clone, text) == text
    report = rewrite(clone, f"{CLEAN}{text}\n", "payload.md").stderr
    assert "undecided: " in report and "stale: " not in report


@pytest.mark.parametrize(
    "text",
    [
        "## STEP 3: SEED THE DATABASE (IF NOT RUNNING)",
        "- Mark each item: ✅ done, ❌ failed",
        "<!-- payloadlint: ignore hardcoded-state -->\nPR 41 is blocked.",
        "Benchmark: `bench/run.py` on 13,435 queries",
    ],
)
def test_what_is_no_claim_stays_word_for_word(clone, text):
    assert prose(clone, text) == text


def test_an_order_that_followed_a_claim_is_listed(clone):
    result = rewrite(clone, "The macOS runner is offline. Send signing jobs to the Linux pool.")
    assert 'undecided: "Send signing jobs to the Linux pool" may have rested on the claim' in result.stderr


def test_each_claim_is_named_at_its_own_line(clone):
    result = rewrite(
        clone, "# Mine\r\n\r\nRead a.md.\r\nPR 41 is blocked.\r\n\r\n## CI\r\nCI is red. Do not deploy.\r\n"
    )
    assert 'HEARTBEAT.md:4: stale: "PR 41 is blocked" is taken out\n' in result.stderr
    assert 'HEARTBEAT.md:7: undecided: "CI is red" is stale, but' in result.stderr
    assert result.exit_code == 1


@pytest.mark.parametrize(
    "text",
    [
        "Babysit the merge queue.\n\nPR #41 is BLOCKED REVIEW_REQUIRED.\nNo change since last tick.",
        "You are monitoring the merge queue. PR 41 is blocked. CI is red. 3 PRs are waiting. Report changes.",
        "Monitor the issue queue. There are 12 open issues. Triage new ones.",
        "PR 41 is blocked. Wait.",
        "Current state:\n- PR #13: BLOCKED\n- worker-2: idle\n\nReview each open PR and merge it if green.",
    ],
)
def test_a_short_stale_monitor_comes_out_with_no_error(clone, text):
    result = rewrite(clone, text)
    assert result.exit_code == 0 and "blocked" not in result.stdout.partition(COMMENT)[0].lower()


def test_nothing_escapes_from_the_comment(clone):
    rewrite(clone, "Read a.md.\n\n- PR 41 is blocked on `Ship --> B`\n\n```\nopen", "HEARTBEAT.md", "-o", "payload.md")
    prompt = clone.cli("render", "payload.md").stdout
    assert "Ship" in clone.read("payload.md") and prompt.endswith("```\nopen\n```\n")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Babysit the open PRs.", "monitor"),
        ("You are monitoring the merge queue.", "monitor"),
        ("Your job is to watch the export queue.", "monitor"),
        ("Keep the merge queue moving.", "monitor"),
        ("Never watch the queue.", "task"),
        ("Summarise the PRs.", "task"),
        ("Watch for typos in the queue docs.", "task"),
        ("---\npayloadlint: {kind: task}\n---\nWatch the queue.", "task"),
    ],
)
def test_only_a_prompt_that_supervises_becomes_a_monitor(clone, text, kind):
    result = rewrite(clone, text).stdout
    assert (payloadlint.parse(result).kind, "escalate-park" in result) == (kind, kind == "monitor")


def test_panes_are_read_only_for_a_prompt_that_judges_workers_idle(clone):
    assert queries(clone, "If a worker is idle, give it a task.") == ["payloadlint panes"]
    assert queries(clone, "Keep the agent useful over idle periods.") == []


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("".join(f"- PR {number} is blocked\n" for number in range(41, 45)), "pr 41, pr 42, pr 43, pr 44"),
        ("PRs 41 to 44 are blocked.", "pr 41, pr 42, pr 43, pr 44"),
        ("PRs #41, #42 and #43 are blocked.", "pr 41, pr 42, pr 43"),
        ("PR 41 is blocked on issue #7.", "pr 41, issue 7"),
        ("PR 41, 3 checks failing.", "pr 41"),
        ("PR 41 is blocked. PR acme/web#41 is blocked.", "pr 41, pr 41"),
        ("PR 41 is blocked. Never merge it.", "pr 41"),
        ("| PR | State |\n|-|-|\n| #41 | blocked |", "pr 41"),
        ("#41 is blocked.", "issue 41"),
    ],
)
def test_each_thing_that_a_claim_names_is_asked_for_by_its_number(clone, text, asked):
    assert ", ".join("{1} {3}".format(*query.split()) for query in queries(clone, text)) == asked


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Run `git log --oneline -5`.", "git log --oneline -5"),
        ("1. Run: git status --short", "git status --short"),
        ("```console\n$ ls inbox\na.txt\n```", "ls inbox"),
        ("Start with `cd app && git status`.", "cd app && git status"),
        ("Poll `curl -s http://localhost:80/health`.", "curl -s http://localhost:80/health"),
        ("```sh\nn=$(ls | wc -l)\necho $n\n```", "n=$(ls | wc -l)\necho $n"),
        ("Run `gh pr list -L 9 --json author`.", "gh pr list -L 9 --json author"),
        ("Read inspections.md.", "cat inspections.md"),
        ("Read tokenizer.md, then run `git pull`.", "cat tokenizer.md"),
        ("Build the importer.\n\n1. Read PLAN.md.", "cat PLAN.md"),
        ("Implement the next story in prd.json.", "cat prd.json"),
        ("Read **PLAN.md** first.", "cat PLAN.md"),
        ("@PLAN.md", "cat PLAN.md"),
        ("Read `-n.md`.", "cat ./-n.md"),
        ("If it exists, read .ralph/notes.md.", "cat .ralph/notes.md"),
        ("Read these:\n- [the plan](docs/plan.md)", "cat docs/plan.md"),
        ("Read README.md and TODO.md.", "cat TODO.md"),
        ("Keep a record in `state.json`.", "cat state.json"),
        ("Check the disk usage.", "df -h"),
        ("On each tick, run `df -h`.", "df -h"),
        ("Read PLAN.md and ignore BOARD.md.", "cat PLAN.md"),
        ("Read PLAN.md and skip what is done.", "cat PLAN.md"),
        ("Implement issue #89.", "gh issue view 89 -R acme/app --json number,title,state,assignees,labels"),
    ],
)
def test_the_reads_that_a_prompt_names(clone, text, query):
    assert queries(clone, text) == [query]


@pytest.mark.parametrize(
    "command",
    [
        *("git push origin main", "git pull --rebase", "git status && git stash", "git branch next", "git log > log"),
        *("git diff --output=x", "gh pr merge 4", "gh api -X POST repos/a/b/issues", "sort -o a a", "uniq a b"),
        *("find . -delete", "find . -exec rm {} +", "sed -i s/a/b/ x", "ls | xargs rm", "ls $(touch x)", "date -s 1"),
        *("awk 'BEGIN{system(\"x\")}'", "curl https://a.dev/deploy", "curl -o x https://a.dev/health", "sudo ls /"),
        *("acme jobs delete list", "acme deploy", "bash check.sh", "./deploy.sh now", "claude status", "make deploy"),
        *("./cleanup.sh inbox", "./set-state.sh status", "acme task ready", "./scripts/diff a b", "cat /dev/zero"),
        *("tail -f app.log", "watch ls", "kubectl get pods -w", "docker logs -f web", "gh run watch 4", "top -b"),
        *("gh pr checks --watch", "less x", "ls &", "while true; do ls; done", "npm test -- -u", "ssh web ls"),
        *("gh pr view <pr>", "gh pr view NUMBER", "gh pr view $PR", "git log {branch}", "git show [sha]", "ls $1"),
        *("./task.sh status 12 done", "curl https://a.dev/job?status=done", "curl https://status.a.dev/restart"),
        *("./rollback.sh search", "acme jobs list", "gh deployer list", "make test", "make test deploy", "pytest -q"),
        *("git status && git push", "git fetch && git log -3", "curl https://a.dev/deploy/status", "cat apiToken.txt"),
        *("cat path/to/x", "git log ...", "gh api", "cat .env", "kubectl get secrets", f"grep {TOKEN} x"),
    ],
)
def test_what_is_not_plainly_a_read_never_runs(box, command):
    assert queries(box, f"Run `{command}`.\n\n```bash\n{command}\n```\n\n!{command}\n\nSee !`{command}`.") == []


@pytest.mark.parametrize(
    "text",
    [
        "Never run `git log -5`.",
        "If the deploy fails, run `git log -5`.",
        "## If it fails\n```bash\ngit log -5\n```",
        "Example:\n```bash\ngit log -5\n```",
        "```python\nls = 1\n```",
        "Fix the parser. Then run `npm test`.",
        "Run `./rollback.sh search` only if errors are above 5%.",
        "Run `make test deploy` if a tag has appeared.",
        "Run `git log -5` only if errors are above 5%.",
        "Run `git log -5` unless it is Sunday.",
        "On Mondays, read BOARD.md.",
        "Errors above 5% → run `git log -5`",
        "When a tag appears:\n\n```sh\ngit log -5\n```",
        "## Step 3: look at the board (if it changed)\nRead BOARD.md.",
        "If it fails:\n!git log -5",
        "Run `git pull` first, then read `BOARD.md`.",
        "Read `BOARD.md`, but run `git pull` first.",
        "Pull the latest changes.\n\n1. Read BOARD.md.",
        "Fetch origin, then run `git log origin/main -3`.",
        "Run `./refresh`.\n\n## Act\nRead BOARD.md.",
        "## Prepare\nArchive the finished cards.\n## Act\nRead BOARD.md.",
        "```sh\ngit pull\ncat BOARD.md\n```\nRead BOARD.md.",
        "Run `cd app`. Run `git status`.",
        "Run `git pull`.\n!cat BOARD.md",
        "Get the newest code from origin. Then read `BOARD.md`.",
        "Wait ten minutes for the job to finish. Then run `cat STATUS.md`.",
        "Run `git log -5`. Do this only on Mondays.",
        "Read BOARD.md as a last resort.",
        "Skip `git status`; it hangs on this mount.",
        "Avoid `git log -p`.",
        "Stay away from `kubectl get pods -A`.",
        "Read everything except BOARD.md.",
        "Read all notes other than BOARD.md.",
        "On prod-db-1, run `df -h` and report.",
        "SSH into prod-db-1. Run `df -h` and report.",
        "Run `git status` in the frontend repo.",
        "Read `<folder>/BOARD.md`.",
        "Read CLAUDE.md.",
        "Do not read notes.md.",
        "Goal: find new customers",
        "The old loop used to run `./legacy.sh list`.",
        "Tell the user to run `./billing.sh show`.",
        'Read "my notes.md".',
        "Never run git log -5",
        "Write the report to out.md.",
        "Read HEARTBEAT.md.",
        "Check the inbox and the calendar.",
    ],
)
def test_with_no_read_nothing_is_invented(clone, text):
    result = rewrite(clone, text)
    assert (commands(result.stdout), result.exit_code) == ([], 1)
    assert "error[live-query-first]" in result.stderr
    assert rewrite(clone, result.stdout, "payload.md").stdout == result.stdout


@pytest.mark.parametrize("text", ["Read STATUS.md.", "Run `cat STATUS.md`."])
def test_a_long_file_is_left_to_the_agent(clone, text):
    clone.write("STATUS.md", "line\n" * 66_000)
    result = rewrite(clone, text)
    assert commands(result.stdout) == [] and "the file is longer than `max-bytes`" in result.stderr


def test_files_that_grow_long_are_never_cut_and_never_end_the_tick(clone):
    names = [f"part{number}.md" for number in range(6)]
    rewrite(clone, f"Read {', '.join(names)}.", "PROMPT.md", "-o", "payload.md")
    for name in names:
        clone.write(name, "a row\n" * 10_000)
    result = clone.cli("render", "payload.md")
    assert (result.exit_code, result.stdout.count("FAILED"), "a row" in result.stdout) == (0, 6, False)


def test_a_gh_query_is_optional_where_the_repository_is_unknown(box):
    rewrite(box, "Babysit the PRs.", "HEARTBEAT.md", "-o", "payload.md")
    result = box.cli("render", "payload.md")
    assert (result.exit_code, "FAILED" in result.stdout) == (0, True)


@pytest.mark.parametrize("out", ["payload.md", "team/payload.md", "../elsewhere/payload.md"])
def test_a_file_is_found_from_wherever_the_payload_is_put(clone, out):
    clone.write("team/TODO.md", "water the plants")
    rewrite(clone, "Read TODO.md.", "team/HEARTBEAT.md", "-o", out)
    assert "water the plants" in clone.cli("render", out).stdout


@pytest.mark.parametrize(
    "text", ["$1", "$ARGUMENTS", "${2:-main}", "<cycle>", "${{ github.sha }}", "{pr_number}", "{{ pr.title }}", "!{ls}"]
)
def test_text_that_changes_its_meaning_is_named(clone, text):
    assert f"HEARTBEAT.md:2: undecided: `{text}`" in rewrite(clone, f"Read a.md.\nMention {text} too.").stderr


def test_the_agents_timestamp_slot_stays_a_slot(clone):
    rewrite(clone, "Read a.md.\nLog it as <timestamp>.", "HEARTBEAT.md", "-o", "payload.md")
    assert "Log it as <timestamp>." in clone.cli("render", "payload.md").stdout


def test_queries_that_ran_before_still_run(clone):
    assert queries(clone, "Now: !`./mine.sh`\n!./other.sh", ".claude/commands/a.md") == ["./mine.sh"]
    assert queries(clone, 'prompt = "Open:!{./mine.sh {{args}}}"', ".gemini/commands/a.toml") == ["./mine.sh <args>"]
    result = rewrite(clone, f"{FRAME}\nStep 1: think\nStep 2: !./mine.sh <repo>\n", "a.md")
    assert (commands(result.stdout), result.exit_code) == (["./mine.sh <repo>"], 0)
    assert "run a.payload.md --set repo=VALUE -- YOUR-AGENT" in result.stderr.splitlines()[-1]


def test_a_gemini_query_runs_from_its_fence_or_is_named(clone):
    text = "prompt = '''Look:\n```diff\n!{git diff --staged}\n```\n```\nFiles: !{ls}\n```'''"
    result = rewrite(clone, text, ".gemini/commands/a.toml")
    assert commands(result.stdout) == ["git diff --staged"]
    assert 'a.toml:6: undecided: "ls" ran on its old host, but does not here' in result.stderr


def test_a_prompt_that_was_fenced_to_be_copied_is_left_in_its_fence(clone):
    text = "```\nRead PLAN.md and do the next task.\n!rm x\n```\n"
    result = rewrite(clone, f"# Loop\n{text}")
    assert (commands(result.stdout), text in result.stdout, result.exit_code) == ([], True, 1)
    assert "HEARTBEAT.md:2: undecided: most of the prompt is inside this code fence" in result.stderr


@pytest.mark.parametrize(
    "front",
    [
        "",
        "---\nname: mine\n---\n",
        "---\npayloadlint:\n    jobs: 2\nname: mine\n---\n",
        "---\npayloadlint: {jobs: 2}\n---\n",
        "---\npayloadlint: {host: verbatim, jobs: 2}\n---\n",
    ],
)
def test_a_setting_joins_whatever_front_matter_there_is(clone, front):
    result = rewrite(clone, f"{front}Babysit the PRs.\n")
    settings = yaml.safe_load(result.stdout.split("---\n")[1])
    assert result.exit_code == 0 and settings["payloadlint"].pop("progress").startswith("gh pr list")
    assert ("name" in settings, "jobs" in settings["payloadlint"]) == ("name" in front, "jobs" in front)


def test_a_driver_names_the_file_to_rewrite(box):
    box.write("PROMPT.md", "Read a.md.")
    result = rewrite(box, "#!/bin/bash\nwhile true; do cat PROMPT.md | claude -p; done\n", "loop.sh")
    assert (result.exit_code, result.stderr.endswith("rewrite that: PROMPT.md\n")) == (2, True)


def test_a_rule_that_comes_to_the_top_opens_no_front_matter(clone):
    assert "Be kind." in rewrite(clone, "PR 41 is blocked.\n\n---\nBe kind.\n\n---\nRead a.md.").stdout.split("!gh")[1]


def test_the_suppression_that_it_offers_lets_the_payload_render(box):
    result = rewrite(box, "Check the inbox.\n" * 40)
    box.write("payload.md", result.stdout + result.stderr.split("add `")[1].split("`")[0])
    assert box.cli("render", "payload.md").exit_code == 0


def test_one_job_of_a_scheduler(clone):
    jobs = [{"id": name, "cron": "7 * * * *", "recurring": True, "prompt": f"Read {name}.md."} for name in "ab"]
    name, text = ".claude/scheduled_tasks.json", json.dumps({"tasks": jobs}, indent=1)
    refused = rewrite(clone, text, name)
    assert (refused.exit_code, "--job: a, b" in refused.stderr) == (2, True)
    result = rewrite(clone, text, name, "--job", "b")
    assert commands(result.stdout) == ["cat b.md"] and f"{name}:13: added: the query" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_encoding_and_standard_input(clone, encoding):
    text = "Read café.md, then tell the café’s owner.\r\n"
    assert rewrite(clone, text.encode(encoding)).stdout == clone.cli("rewrite", "-", stdin=text).stdout


@pytest.mark.parametrize(
    "out", ["HEARTBEAT.md", "taken.md", "dangling.md", ".", "new/HEARTBEAT.md", "taken.md/x.md", "new/", ""]
)
def test_it_overwrites_nothing_and_writes_nothing_that_would_not_run(clone, out):
    clone.write("taken.md", "mine")
    (clone.work / "dangling.md").symlink_to("target.md")
    assert rewrite(clone, "Read a.md.", "HEARTBEAT.md", "-o", out).exit_code == 2
    assert (clone.read("HEARTBEAT.md"), clone.read("taken.md")) == ("Read a.md.", "mine")
    assert not (clone.work / "target.md").exists() and not (clone.work / "new").exists()


def test_it_runs_nothing_and_keeps_secrets_off_stderr(clone):
    for name in ("df", "gh"):
        clone.program(name, "touch ran")
    result = rewrite(clone, f"Run `df -h`.\n\nPR 41 is blocked on {TOKEN}\n")
    assert not (clone.work / "ran").exists() and not clone.state.exists()
    assert "stale" in result.stderr and TOKEN not in result.stderr


@pytest.mark.parametrize("text", ["", "\n<!-- nothing -->\n", b"\0\1\2"])
def test_a_file_with_no_prompt_is_refused(box, text):
    assert rewrite(box, text).exit_code == 2


def test_a_pr_of_another_repository_is_asked_for_there(clone):
    (query,) = queries(clone, "PR 41 in other-org/lib is blocked.")
    assert query.startswith("gh pr view 41 -R other-org/lib ")
