"""Each file as a new user takes it over REST, with every default accepted: python -m benchmarks.as_proposed"""

import argparse
import io
import os
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.proposed_measures import as_text, in_bins, label_auc, two_way_error
from marketplace.cli.node import set_up_django
from mechanisms.schema.model import Schema

FOLDERS = ("tables", "as-found", "histories", "mobility", "gpx")
# The columns that are right as the person, from each file's description. Elsewhere a row is a person.
PEOPLE = {
    "cdnow": ["customer_id"],
    "cps-tax": [None, "RECID"],
    "mpls-stops": [None, "idNum"],
    "journey-transactions": ["household_id"],
    **{f"nafld-{part}": ["id"] for part in ("events", "labs", "people")},
    "survey-households": ["hhID"],
    "survey-persons": ["personID", "hhID"],
    "aracaju-gps": ["device"],
    "bay-area": ["user_id"],
    "new-york": ["user_id"],
    "guadalajara-trips": ["rider"],
    "around-visnjan-with-car": ["file"],
    "cerknicko-jezero": ["file"],
}
LABELS = {
    **{"adult": "income", "bank": "y", "gss-wages": "gender", "loans": "term", "mpls-stops": "problem"},
    **{"cps-tax": "MARS", "nafld-people": "status"},
}
MONEY = {"cdnow": "dollar_value", "journey-transactions": "sales_value"}
FORMATS = {"listing": ".1%", "2-way": ".3f", "AUC": ".3f", "rows": ".3f", "money": ".3f", "in box": ".3f"}
SCORED_ROWS = 500_000


class Stopped(Exception):
    """At a question, or at a refusal before any charge."""


class Market:
    def __init__(self):
        from tests.marketplace.api.calls import Api, ok
        from tests.support import factories

        self.provider, self.buyer = Api(factories.provider()), Api(factories.buyer(credits=10**6))
        self.ok, self.work = ok, factories.run_jobs

    def listed(self, file):
        """The proposed schema, the listing, and the share of the budget that it took."""
        with file.open("rb") as content:
            terms = {"epsilon_cap": 4, "approval": "automatic", "fresh_budget": True}
            draft = self.ok(self.provider.form("datasets/", file=content, title=file.name, **terms), 201)
        path = f"datasets/{draft['id']}/"
        self.work()
        proposal = self.provider.read(f"{path}draft/")["proposal"]
        if proposal["questions"]:
            raise Stopped(" ".join(f"{name}: {question}" for name, question in proposal["questions"].items()))
        self.ok(self.provider.post(f"{path}confirm/", {"schema": proposal["schema"]}))
        self.work()
        listing, share = self.provider.read(path), self.provider.read(f"{path}budget/")["share_used"]
        if listing["status"] != "listed":
            assert not share, f"{file.name} failed after a charge: {listing['error']}"
            raise Stopped(listing["error"])
        return Schema.parse(proposal["schema"]), listing, share

    def copy(self, listing):
        product = "synthetic-mobility" if listing["kind"] == "mobility" else "synthetic-table"
        order = self.ok(self.buyer.post("orders/", {"dataset": listing["id"], "product": product, "epsilon": 1}), 201)
        self.work()
        release = self.buyer.read(f"orders/{order['id']}/")["release"]
        content = self.buyer.get(f"releases/{release}/files/data.csv").getvalue()
        return pd.read_csv(io.BytesIO(content), dtype="string", keep_default_na=False, na_values=[""])


def scores(name, real, copy, schema, public):
    if roles := public.mobility:
        axes = [real[axis].astype(float).between(*public.limits(axis)) for axis in (roles.latitude, roles.longitude)]
        return {"in box": (axes[0] & axes[1]).mean()}
    figures = {"rows": len(copy) / len(real)}
    if money := MONEY.get(name):
        figures["money"] = copy[money].astype(float).sum() / real[money].astype(float).sum()
    sides = (side.sample(min(len(side), SCORED_ROWS), random_state=0) for side in (real, copy))
    binned = in_bins(*sides, schema.columns)
    return (
        figures
        | {"2-way": two_way_error(*binned)}
        | ({"AUC": label_auc(*binned, LABELS[name])} if name in LABELS else {})
    )


def report(market, file, runs):
    """Prints a row, and tells whether the file needed no question."""
    name, figures = file.name.split(".")[0], []
    for _ in range(runs):
        began = time.perf_counter()
        try:
            schema, listing, share = market.listed(file)
        except Stopped as question:
            print(f"| {name} | stops for free: {str(question)[:200]} |", flush=True)
            return False
        copy, seconds = market.copy(listing), time.perf_counter() - began
        scored = scores(name, as_text(file, schema), copy, schema, Schema.parse(listing["schema"]))
        figures.append({"listing": share, "seconds": seconds, **scored})
    person = f"{schema.person or 'a row'}{'' if schema.person in PEOPLE.get(name, [None]) else ' (WRONG)'}"
    table = pd.DataFrame(figures)
    cells = [_spread(table[key], style) if key in table else "" for key, style in FORMATS.items()]
    print(f"| {name} | {person} | {' | '.join(cells)} | {table.seconds.mean():.0f} |", flush=True)
    return True


def _spread(values, style):
    ends = dict.fromkeys(f"{end:{style}}" for end in (values.min(), values.max()))
    return f"{values.mean():{style}}" + (f" ({' to '.join(ends)})" if len(ends) > 1 else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Only these files, such as cdnow.")
    parser.add_argument("--runs", type=int, default=1)
    given, data = parser.parse_args(), Path(os.environ["STOA_DATA_DIR"])
    files = [
        file
        for folder in FOLDERS
        for file in sorted((data / folder).iterdir())
        if file.suffix in (".gz", ".csv", ".parquet", ".gpx") and ".places" not in file.suffixes
        if not given.names or file.name.split(".")[0] in given.names
    ]
    from django.conf import settings

    settings.ALLOWED_HOSTS, market = ["testserver"], Market()
    print(f"| File | Person | {' | '.join(FORMATS)} | Seconds |\n{'|---' * (len(FORMATS) + 3)}|")
    print(f"{sum(report(market, file, given.runs) for file in files)} of {len(files)} files needed no question.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(STOA_HOME=home, STOA_DATABASE_URL="")
        set_up_django()
        main()
