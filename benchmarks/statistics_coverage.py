"""How often the intervals of `statistics` hold, on random questions: python -m benchmarks.statistics_coverage"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.listed_tables import as_proposed
from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.statistics.files import FILE
from mechanisms.products.statistics.levels import UNITS
from mechanisms.products.statistics.product import STATISTICS
from mechanisms.schema.formulas import inert

TUNED_ON = ["tables/adult", "as-found/loans", "tables/cdnow", "histories/nafld-events", "mobility/new-york"]
HELD_OUT = [
    *("tables/bank", "as-found/gss-wages", "histories/nafld-people"),
    *("histories/journey-transactions", "histories/nafld-labs", "histories/survey-persons"),
]
KINDS = ["rows", "people", "sum", "mean", "median", "p90"]
MOST_GROUPS = 400


def random_options(table, number, rng):
    """Each kind in turn, at times beside a second measure, by up to two columns, and a third of them under a filter."""
    schema = table.schema
    numbers = [field.name for field in schema.columns if field.is_number]
    kinds = [KINDS[number % len(KINDS)], *rng.choice(KINDS, rng.choice([0, 1], p=[0.7, 0.3]))]
    column = rng.choice(numbers)
    measures = [kind if kind in ("rows", "people") else f"{kind}:{column}" for kind in kinds]
    others = [schema.columns[at] for at in rng.permutation(len(schema.columns)) if schema.columns[at].name != column]
    by = [
        f"{field.name}:{rng.choice(UNITS[field.type])}" if field.type in UNITS else field.name
        for field in others[: rng.choice([0, 1, 2], p=[0.1, 0.6, 0.3])]
    ]
    where, field = {}, others[-1]
    if rng.random() < 1 / 3:
        values = table.frame[field.name].dropna()
        if field.is_category:
            where = {field.name: str(values.iloc[rng.integers(len(values))])}
        else:
            where = {field.name: {"minimum": schema.spell(field.name, values.quantile(rng.random() * 0.9))}}
    return {"measures": [*map(str, measures)], "by": by, "where": where}


def exact(table, options):
    """By pandas, keyed by a line's labels and measure."""
    schema, frame = table.schema, table.frame
    question = STATISTICS.parse_options(options, schema).question(schema)
    for name, wanted in options["where"].items():
        is_range = isinstance(wanted, dict)
        frame = frame[
            frame[name] >= schema.position(schema[name], wanted["minimum"]) if is_range else frame[name] == wanted
        ]
    keys = []
    for levels in question.by:
        values, grouping, named = frame[levels.grouping.column], levels.grouping, [*map(inert, levels.labels)]
        if grouping.edges:
            places = (values - grouping.cycle[0]) % grouping.cycle[1] if grouping.cycle else values
            codes = pd.cut(places, grouping.edges, right=False, labels=False).fillna(-1).astype(int).to_numpy()
        else:
            codes = values.cat.set_categories(levels.named).cat.codes.to_numpy()
        codes = np.where(values.isna(), len(named) - 1, np.where(codes < 0, len(named) - 2, codes))
        unique = list(dict.fromkeys(named))
        keys.append(pd.Categorical.from_codes(np.array([unique.index(name) for name in named])[codes], unique))
    groups, found = frame.groupby(keys or [np.zeros(len(frame))], observed=True), {}
    for measure in question.measures:
        if measure.column:
            values = groups[measure.column]
            answers = values.quantile(measure.rank) if measure.kind == "quantile" else values.agg(measure.kind)
        else:
            answers = groups[schema.person].nunique() if measure.kind == "people" and schema.person else groups.size()
        for key, value in answers.dropna().items():
            found[(*(key if isinstance(key, tuple) else (key,))[: len(keys)], inert(measure.name))] = value
    return found


def scored(table, questions, seed=0, epsilon=1, delta=1e-9, source=None):
    """A line for each interval of a group that has rows. Empty groups would flatter the result."""
    rng, lines, number = np.random.default_rng(seed), [], 0
    while number < questions:
        options = random_options(table, number, rng)
        try:
            chosen = STATISTICS.parse_options(options, table.schema)
        except InputError:
            continue
        if chosen.question(table.schema).named_groups > MOST_GROUPS:
            continue
        truth, number = exact(table, options), number + 1
        quoted = STATISTICS.expected_error(table.schema, Terms(delta).cost(epsilon), table.people, chosen).value
        for *key, estimate, low, high in table.buy(STATISTICS, options, FILE, epsilon, delta, source):
            if (value := truth.get(tuple(key))) is not None:
                size, slack = abs(value) or np.nan, 1e-9 * abs(value)
                lines.append(
                    {
                        "table": table.name,
                        "question": f"{table.name} {number} {options}",
                        "kind": key[-1].partition(":")[0],
                        "holds": float(low) - slack <= value <= float(high) + slack,
                        "error": abs(float(estimate) - value) / size,
                        "margin": (float(high) - float(low)) / 2 / size,
                        "quoted": quoted if len(options["measures"]) == 1 else np.nan,
                    }
                )
    return pd.DataFrame(lines)


def summary(lines, by):
    """`by question` weighs each question alike, however many groups it has."""
    summed = {"holds": "mean", "error": "median", "margin": "median", "quoted": "first"}
    questions = lines.groupby([by, "question"]).agg(summed).reset_index()
    questions["quoted"] /= questions.margin
    found = questions.groupby(by).agg(summed | {"quoted": "median", "question": "size"})
    found.columns = ["hold, by question", "median error", "median margin", "quote over margin", "questions"]
    return found.assign(**{"hold, by interval": lines.groupby(by).holds.mean()}).round(3).to_string()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=HELD_OUT, help=f"The constants were tuned on {TUNED_ON}.")
    parser.add_argument("--questions", type=int, default=48, help="for each table")
    parser.add_argument("--delta", type=float, default=1e-9)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        lines = pd.concat(
            scored(as_proposed(name, folder), given.questions, delta=given.delta) for name in given.tables
        )
    print(f"{lines.question.nunique()} questions", summary(lines, "kind"), summary(lines, "table"), sep="\n\n")


if __name__ == "__main__":
    main()
