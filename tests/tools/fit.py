"""Fit the numbers in rules/data/weights.toml to the corpus and to labelled public prompts. It needs scipy.

It is a logistic regression. Each weight keeps the sign that it has, so add a new one as 1 or -1. A claim counts as
caught if any statement on its line is. A weight that comes to nothing is removed.
"""

import math
import re
from collections import defaultdict
from pathlib import Path

import click

import payloadlint
from payloadlint.config import data
from payloadlint.prose.claims.evidence import statement_evidence
from payloadlint.prose.claims.layout import passage_evidence
from payloadlint.prose.claims.patterns import is_error
from payloadlint.prose.claims.statements import statements_in
from payloadlint.prose.grammar.scopes import read_passages
from tests.support import ROOT
from tests.tools.accuracy import CORPUS, read_cases
from tests.tools.public_prompts import read_prompt

POINTS = 5  # for each unit of log odds
MARGIN = 3  # over even odds, which gave 2.5 false alarms in 1,000 lines under cross-validation
BESIDE_A_CLAIM = 4  # fewer points are enough
# These were chosen by cross-validation, with each owner's prompts in one fold.
SNIPPET, INVENTED_FILE = 2, 0.5  # against a real prompt
HOSTED_SNIPPET = 15  # each of these stands for a kind that must come right
REAL_CLAIM = 5  # over the square root of the number of claims in its file
SQUARED_PENALTY, ABSOLUTE_PENALTY = 0.25, 0.1


def examples(text, host, claim_lines, unsure_lines=()):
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


def bags(labels, clones):
    """Statements that are judged together, whether one of them is a claim, and how much that matters."""
    cases = [case for path in CORPUS if path.parent.name == "hardcoded-state" for case in read_cases(path)]
    for case in cases:
        if "fires" in case:
            lines = range(1, case["text"].count("\n") + 2) if case["fires"] else ()
            claims, others = examples(case["text"], case.get("host"), lines)
            claims = [[signs for line in claims for signs in line]] if claims else []
            weight, worth = HOSTED_SNIPPET if "host" in case else SNIPPET, 1
        else:
            claims, others = examples(case["text"], case.get("host"), case["claim_lines"], case["unsure_lines"])
            weight, worth = INVENTED_FILE, REAL_CLAIM / math.sqrt(len(claims) or 1)
        yield from ((line, 1, weight * worth) for line in claims)
        yield from (([signs], 0, weight) for signs in others)
    for label in {label["blob"]: label for label in labels}.values():
        is_usable = label["language"] == "en" and not (label["doubtful"] or label["container"])
        if is_usable and (content := read_prompt(label, clones)):
            text = content.decode(errors="replace")
            claims, others = examples(text, "verbatim", label["claim_lines"], label["unsure_lines"])
            yield from ((line, 1, REAL_CLAIM / math.sqrt(len(claims))) for line in claims)
            yield from (([signs], 0, 1) for signs in others)


def fit(bags, before):
    """The new weights, and the points that are enough."""
    import numpy as np
    from scipy import optimize, sparse

    column = {sign: number for number, sign in enumerate(before)}
    statements = [(number, signs) for number, (bag, _, _) in enumerate(bags) for signs in bag]
    shown = sparse.lil_matrix((len(statements), len(before)))
    for row, (_, signs) in enumerate(statements):
        for sign in filter(column.__contains__, signs):
            shown[row, column[sign]] += 1
    shown, bag_of = shown.tocsr(), np.array([number for number, _ in statements])
    is_claim, matters = (np.array([bag[place] for bag in bags]) for place in (1, 2))

    def loss_and_slope(point):
        bias, weights = point[0], point[1:]
        odds = np.exp(np.clip(shown @ weights + bias, -40, 40))
        total = np.bincount(bag_of, odds)
        size = np.sqrt(weights**2 + 0.001)
        loss = matters @ (np.log1p(total) - is_claim * np.log(total))
        loss += SQUARED_PENALTY * weights @ weights / 2 + ABSOLUTE_PENALTY * size.sum()
        slope = (matters * (1 / (1 + total) - is_claim / total))[bag_of] * odds
        penalty_slope = SQUARED_PENALTY * weights + ABSOLUTE_PENALTY * weights / size
        return loss, np.r_[slope.sum(), shown.T @ slope + penalty_slope]

    bounds = [(None, None), *((0, None) if weight > 0 else (None, 0) for weight in before.values())]
    bias, *weights = optimize.minimize(loss_and_slope, np.zeros(len(bounds)), jac=True, bounds=bounds).x * POINTS
    return dict(zip(before, map(round, weights), strict=True)), round(-bias) + MARGIN


def rewritten(text, weights):
    """The file with new numbers, and its remarks as they were. Each table is in order of weight."""
    head, *tables = re.split(r"(?m)^(?=\[)", text)
    for number, table in enumerate(tables):
        name, rows = table[1 : table.index("]")], re.findall(r"(?m)^([\w-]+) = -?\d+(.*)\n", table)
        rows = sorted(((weights[name, sign], sign, remark) for sign, remark in rows), key=lambda row: -row[0])
        lines = "".join(f"{sign} = {weight}{remark}\n" for weight, sign, remark in rows if weight)
        title, _, rest = re.sub(r"(?m)^[\w-]+ = .*\n", "", table).partition("\n")
        tables[number] = f"{title}\n{lines}{rest}"
    return "".join([head, *tables])


@click.command(help=__doc__)
@click.argument("labels", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--clones", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(labels, clones):
    tables = {name: table for name, table in data.table("weights").items() if isinstance(table, dict)}
    before = {(name, sign): weight for name, table in tables.items() for sign, weight in table.items()}
    weights, enough = fit(list(bags([label for path in labels for label in read_cases(path)], clones)), before)
    path = ROOT / "rules/data/weights.toml"
    text = re.sub(r"(?m)^enough = .*", f"enough = {enough}", rewritten(path.read_text("utf-8"), weights))
    path.write_text(re.sub(r"(?m)^(enough-beside-a-claim =).*", rf"\1 {enough - BESIDE_A_CLAIM}", text), "utf-8")


if __name__ == "__main__":
    main()
