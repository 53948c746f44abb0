"""`regression` beside statsmodels with no privacy, and beside diffprivlib: python -m benchmarks.regression"""

import argparse
import warnings
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import statsmodels.api as sm

from benchmarks.listed_tables import as_proposed, listed
from benchmarks.processes import measured, peer_python
from mechanisms.products.regression.files import FILE
from mechanisms.products.regression.product import REGRESSION
from mechanisms.schema.model import Schema

TUNED_ON = {
    "tables/adult": [
        ("income", "age,education-num,hours-per-week,sex"),
        ("income", "age,education-num,capital-gain,hours-per-week"),
        ("hours-per-week", "age,education-num,sex,income"),
        ("income", "age,hours-per-week,race,relationship"),
    ],
    "as-found/loans": [("interest_rate", "loan_amount,term,homeownership"), ("term", "loan_amount,interest_rate")],
    "tables/cdnow": [("dollar_value", "number_of_cds")],
}
HELD_OUT = {
    "tables/bank": [("y", "age,duration,housing,marital"), ("balance", "age,education,loan")],
    "as-found/gss-wages": [("realrinc", "age,prestg10,gender,educcat"), ("gender", "age,childs,prestg10")],
    "histories/nafld-people": [("status", "age,male,bmi"), ("bmi", "age,male")],
    "histories/nafld-labs": [("value", "days,test")],
    "histories/journey-transactions": [("sales_value", "retail_disc,week")],
    "histories/survey-persons": [("PGender", "PAge,per_num")],
}
NOISE = "pure noise"
PEER = ("diffprivlib==0.6.6", "scikit-learn==1.5.2", "scipy==1.14.1")


def with_noise_column(table, features, folder):
    """The same rows, with a feature that is drawn at random."""
    fields = [field for field in table.schema.to_dict()["fields"] if field["name"] in (*features, table.schema.person)]
    noise = {"name": NOISE, "type": "number", "constraints": {"minimum": -5, "maximum": 5}}
    frame = table.frame[[field["name"] for field in fields]].assign(**{NOISE: np.random.normal(size=len(table.frame))})
    frame.to_parquet(file := Path(folder, "noise.parquet"))
    person = {"person": table.schema.person} if table.schema.person else {"eachRowIsAPerson": True}
    return listed("noise", file, Schema.parse({"fields": [*fields, noise], "privacy": person}), mkdtemp(dir=folder))


def without_privacy(table, options, terms):
    """statsmodels' fit of the same terms, with a person's rows as one cluster."""
    formula = REGRESSION.parse_options(options, table.schema).formula(table.schema)
    frame = table.frame.dropna(subset=[formula.label, *(field.name for field in formula.features)])
    columns = {"intercept": 1.0}
    for field in formula.features:
        if field.is_number:
            columns[field.name] = frame[field.name]
            continue
        named = field.constraints.enum or field.categories
        values = frame[field.name].astype(str).where(frame[field.name].isin(named), "other")
        columns |= {term: values == name for name in field.categories if (term := f"{field.name}={name}") in terms}
        frame = frame[values.isin(named) | (f"{field.name}=other" in terms)]
    label, values = table.schema[formula.label], frame[formula.label]
    if formula.classes:
        classes = [label.categories[int(at)] for at in formula.classes] if label.is_category else formula.classes
        values = values[values.isin(classes)] == classes[1]
    design = pd.DataFrame(columns, index=table.frame.index).loc[values.index].astype(float)
    errors = {"cov_type": "HC0"}
    if person := table.schema.person:
        errors = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(frame[person][values.index])[0]}}
    model = sm.GLM(values.astype(float), design, sm.families.Binomial() if formula.classes else sm.families.Gaussian())
    return model.fit(**errors), design, values.astype(float), bool(formula.classes)


def by_diffprivlib(table, design, values, is_logistic, runs):
    """Its coefficients at ε = 1, with columns scaled by their public domains. It takes each row for a person."""
    names = [field.name for field in table.schema.columns if field.is_number]
    low, high = np.array([table.schema.limits(name) if name in names else (0, 1) for name in design.columns[1:]]).T
    middle, half = (low + high) / 2, (high - low) / 2
    scaled = np.clip((design.to_numpy()[:, 1:] - middle) / half, -1, 1)
    with NamedTemporaryFile(suffix=".npz") as file:
        np.savez(
            file.name, features=scaled, values=values, ends=() if is_logistic else table.schema.limits(values.name)
        )
        measured([peer_python(*PEER), Path(__file__).with_name("peers") / "diffprivlib_model.py", file.name, runs])
        found = np.load(file.name)["found"]
    slopes = found[:, 1:] / half
    return np.column_stack([found[:, 0] - slopes @ middle, slopes])


def scored(table, label, features, runs, delta=1e-9, source=None, with_peer=True):
    """Errors are in the standard errors of the fit without privacy."""
    options, fits, lines = {"label": label, "features": features}, {}, []
    for _ in range(runs):
        terms, *numbers = zip(*table.buy(REGRESSION, options, FILE, delta=delta, source=source), strict=True)
        estimate, low, high = np.array(numbers, float)
        fit, *data = fits[terms] = fits.get(terms) or without_privacy(table, options, terms)
        exact, deviations = fit.params.to_numpy(), fit.bse.to_numpy()
        found = {"hold": (low <= exact) & (exact <= high), "width": (high - low) / (3.92 * deviations)}
        lines.append(pd.DataFrame({"term": terms, **found, "error": np.abs(estimate - exact) / deviations}))
    is_fair = with_peer and table.people > 0.9 * len(table.frame)
    theirs = np.median(np.abs(by_diffprivlib(table, *data, runs) - exact) / deviations) if is_fair else np.nan
    return pd.concat(lines).assign(model=f"{table.name}: {label} by {features}", **{"diffprivlib's": theirs})


def false_alarms(table, label, features, runs, folder):
    """A new column for each run, since one column's own chance relation is part of the test."""
    for _ in range(runs):
        noisy = with_noise_column(table, [label, *features.split(",")], folder)
        *_, low, high = noisy.buy(REGRESSION, {"label": label, "features": f"{features},{NOISE}"}, FILE)[-1]
        yield not float(low) <= 0 <= float(high)


def summary(lines):
    summed = {"hold": "mean", "width": "median", "error": "median", "diffprivlib's": "median"}
    return lines.groupby("model", sort=False).agg(summed).round(2).to_string()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--delta", type=float, default=1e-9)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as folder:
        alarms = []
        for title, models in (("Tuned on", TUNED_ON), ("Held out", HELD_OUT)):
            lines = []
            for name, formulas in models.items():
                table = as_proposed(name, folder)
                lines += [scored(table, *formula, given.runs, given.delta) for formula in formulas]
                if len(table.frame) < 100_000:
                    alarms += false_alarms(table, *formulas[0], 2 * given.runs, folder)
            print(
                title,
                summary(pd.concat(lines)),
                f"All hold: {pd.concat(lines).hold.mean():.3f}\n",
                sep="\n",
                flush=True,
            )
        print(f"A feature of pure noise is significant in {np.mean(alarms):.1%} of {len(alarms)} runs.")


if __name__ == "__main__":
    main()
