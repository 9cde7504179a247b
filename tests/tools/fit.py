"""Fit the numbers in rules/data/weights.toml to the corpus and to labelled public prompts. It needs scipy.

The fit is a logistic regression, in which a claim counts as caught if any statement on its line is. Each weight stays
positive or negative as it is in the file, so add a new one as 1 or -1. A weight that decides no line's verdict is
removed from the file.
"""

import math
import re
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import click

import payloadlint
from payloadlint.config import data
from payloadlint.prose.claims.evidence import statement_evidence
from payloadlint.prose.claims.layout import passage_evidence
from payloadlint.prose.claims.patterns import is_error
from payloadlint.prose.claims.statements import statements_in
from payloadlint.prose.grammar.scopes import read_passages
from tests.support import ROOT
from tests.tools.accuracy import CORPUS
from tests.tools.public_prompts import count_claims, describe_claims, read_cases, read_prompt

POINTS = 5  # for each unit of log odds
MARGIN = 3  # the points over even odds that a warning needs
BESIDE_A_CLAIM = 4  # this many fewer are enough next to another claim
FOLDS = 5
# How much a line matters in each kind of text. These and the penalties were chosen by cross-validation.
REAL_PROMPT, SNIPPET, INVENTED_FILE = 3, 4, 0.5
HOSTED_SNIPPET = 20  # each of these stands for a kind that must come right
CLAIM_IN_A_FILE = 5  # times as much as another line, divided by the square root of the number of claims in its file
SQUARED_PENALTY, ABSOLUTE_PENALTY = 0.25, 0.1


class Example(NamedTuple):
    """Statements that are judged together, each given as its signs."""

    statements: list
    is_claim: bool
    importance: float
    fold: int | None = None  # of a real prompt


def signs_by_line(text, host, claim_lines, unsure_lines=()):
    """The signs of each statement: a list for each line that is a claim, and a list of those that are none."""
    payload = payloadlint.parse(text, host=host)
    claims, others = defaultdict(list), []
    for passage in read_passages(payload):
        for statement in statements_in(passage) if passage.sentences else ():
            if not (words := statement.extent()):
                continue
            lines = set(range(payload.source.row(words[0].start) + 1, payload.source.row(words[-1].end - 1) + 2))
            evidence = (*passage_evidence(passage), *statement_evidence(statement))
            signs = [(table, sign) for table, found in evidence for sign in found]
            if claimed := lines.intersection(claim_lines):
                claims[min(claimed)].append(signs)
            elif lines.isdisjoint(unsure_lines) and not is_error(statement):
                others.append(signs)
    return list(claims.values()), others


def corpus_examples():
    cases = [case for path in CORPUS if path.parent.name == "hardcoded-state" for case in read_cases(path)]
    for case in cases:
        if "fires" in case:
            lines = range(1, case["text"].count("\n") + 2) if case["fires"] else ()
            claims, others = signs_by_line(case["text"], case.get("host"), lines)
            claims = [[signs for line in claims for signs in line]] if claims else []
            importance, worth = HOSTED_SNIPPET if "host" in case else SNIPPET, 1
        else:
            claims, others = signs_by_line(case["text"], case.get("host"), case["claim_lines"], case["unsure_lines"])
            importance, worth = INVENTED_FILE, CLAIM_IN_A_FILE / math.sqrt(len(claims) or 1)
        yield from (Example(line, True, importance * worth) for line in claims)
        yield from (Example([signs], False, importance) for signs in others)


def read_prompts(labels, clones):
    """Each distinct English prompt that is a file by itself, with its label."""
    for label in {label["blob"]: label for label in labels}.values():
        if label["language"] == "en" and not (label["doubtful"] or label["container"]):
            if (content := read_prompt(label, clones)) is None:
                raise click.ClickException(f"no clone holds {label['repo']}:{label['path']}")
            yield label, content.decode(errors="replace")


def fold_of(label):
    """All the prompts of one owner are in one fold, since they resemble each other."""
    return zlib.crc32(label["repo"].split("/")[0].lower().encode()) % FOLDS


def prompt_examples(prompts):
    for label, text in prompts:
        claims, others = signs_by_line(text, "verbatim", label["claim_lines"], label["unsure_lines"])
        worth = CLAIM_IN_A_FILE / math.sqrt(len(claims) or 1)
        yield from (Example(line, True, REAL_PROMPT * worth, fold_of(label)) for line in claims)
        yield from (Example([signs], False, REAL_PROMPT, fold_of(label)) for signs in others)


class Regression:
    def __init__(self, examples, signs):
        import numpy as np
        from scipy import sparse

        self.signs = list(signs)
        column = {sign: number for number, sign in enumerate(signs)}
        statements = [(number, shown) for number, each in enumerate(examples) for shown in each.statements]
        cells = [(row, column[sign]) for row, (_, shown) in enumerate(statements) for sign in shown if sign in column]
        self.shown = sparse.csr_matrix((np.ones(len(cells)), np.array(cells).T), (len(statements), len(signs)))
        self.example_of = np.array([number for number, _ in statements])
        self.is_claim = np.array([each.is_claim for each in examples])
        self.importance = np.array([each.importance for each in examples])

    def fit(self, before):
        """New weights for the signs in `before`, and the points that are enough for a warning."""
        import numpy as np
        from scipy import optimize

        shown = self.shown[:, [self.signs.index(sign) for sign in before]]

        def loss_and_slope(point):
            bias, weights = point[0], point[1:]
            odds = np.exp(np.clip(shown @ weights + bias, -40, 40))
            total = np.bincount(self.example_of, odds)
            size = np.sqrt(weights**2 + 0.001)
            loss = self.importance @ (np.log1p(total) - self.is_claim * np.log(total))
            loss += SQUARED_PENALTY * weights @ weights / 2 + ABSOLUTE_PENALTY * size.sum()
            slope = (self.importance * (1 / (1 + total) - self.is_claim / total))[self.example_of] * odds
            penalty_slope = SQUARED_PENALTY * weights + ABSOLUTE_PENALTY * weights / size
            return loss, np.r_[slope.sum(), shown.T @ slope + penalty_slope]

        bounds = [(None, None), *((0, None) if weight > 0 else (None, 0) for weight in before.values())]
        bias, *weights = optimize.minimize(loss_and_slope, np.zeros(len(bounds)), jac=True, bounds=bounds).x * POINTS
        return dict(zip(before, map(round, weights), strict=True)), round(-bias) + MARGIN

    def verdicts(self, weights, enough):
        import numpy as np

        points = self.shown @ np.array([weights.get(sign, 0) for sign in self.signs])
        return np.bincount(self.example_of, points >= enough) > 0

    def fit_and_prune(self, weights):
        """Fit, drop weights that decide no verdict, and fit again, until each one decides some."""
        while True:
            weights, enough = self.fit(weights)
            weights = {sign: weight for sign, weight in weights.items() if weight}
            verdicts = self.verdicts(weights, enough)
            idle = [sign for sign in weights if (self.verdicts({**weights, sign: 0}, enough) == verdicts).all()]
            if not idle and self.fit(weights) == (weights, enough):
                return weights, enough
            # Only a few at a time, since two signs that stand in for each other both look idle.
            for sign in sorted(idle, key=lambda sign: (abs(weights[sign]), sign))[:4]:
                del weights[sign]


def cross_validate(examples, prompts, before):
    """Judge each prompt with weights that were fitted without its owner's prompts."""
    count, table = Counter(), data.table("weights")
    for fold in range(FOLDS):
        weights, enough = Regression([each for each in examples if each.fold != fold], before).fit_and_prune(before)
        table.update({"enough": enough, "enough-beside-a-claim": enough - BESIDE_A_CLAIM})
        for name, sign in before:
            table[name][sign] = weights.get((name, sign), 0)
        for label, text in prompts:
            if fold_of(label) == fold:
                found = payloadlint.check(text, host="verbatim", select=["hardcoded-state"])
                findings = [(each.severity, each.line, each.end_line) for each in found]
                count.update(count_claims(label["repo"], label, text, findings, lambda mistake: None))
    return describe_claims(count)


def rewritten(text, weights):
    """The file with new numbers, and its remarks as they were. Each table is in order of weight."""
    head, *tables = re.split(r"(?m)^(?=\[)", text)
    for number, table in enumerate(tables):
        name, rows = table[1 : table.index("]")], re.findall(r"(?m)^([\w-]+) = -?\d+(.*)\n", table)
        rows = sorted(((weights.get((name, sign), 0), sign, remark) for sign, remark in rows), key=lambda row: -row[0])
        lines = "".join(f"{sign} = {weight}{remark}\n" for weight, sign, remark in rows if weight)
        title, _, rest = re.sub(r"(?m)^[\w-]+ = .*\n", "", table).partition("\n")
        tables[number] = f"{title}\n{lines}{rest}"
    return "".join([head, *tables])


@click.command(help=__doc__)
@click.argument("labels", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--clones", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cross-validate", "validating", is_flag=True, help="Print cross-validated figures, and write nothing.")
def main(labels, clones, validating):
    tables = {name: table for name, table in data.table("weights").items() if isinstance(table, dict)}
    before = {(name, sign): weight for name, table in tables.items() for sign, weight in table.items()}
    prompts = list(read_prompts([label for path in labels for label in read_cases(path)], clones))
    examples = [*corpus_examples(), *prompt_examples(prompts)]
    if validating:
        print(*cross_validate(examples, prompts, before), sep="\n")
        return
    weights, enough = Regression(examples, before).fit_and_prune(before)
    for name, sign in sorted(before.keys() - weights.keys()):
        print(f"removed: [{name}] {sign}")
    path = ROOT / "rules/data/weights.toml"
    text = re.sub(r"(?m)^enough = .*", f"enough = {enough}", rewritten(path.read_text("utf-8"), weights))
    path.write_text(re.sub(r"(?m)^(enough-beside-a-claim =).*", rf"\1 {enough - BESIDE_A_CLAIM}", text), "utf-8")


if __name__ == "__main__":
    main()
