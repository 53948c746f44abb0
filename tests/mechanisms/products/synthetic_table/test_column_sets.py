import numpy as np
import pandas as pd
import pytest

from marketplace.portal.forms.orders import OptionsForm
from mechanisms.errors import InputError
from mechanisms.products.synthetic_table.column_sets import read_sets
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, TableOptions
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples


@pytest.mark.parametrize("names", ["abc", "abcd"])
def test_a_set_that_the_buyer_names_is_kept_better(tmp_path, names):
    """The set's relation shows in none of its parts, while other columns have strong ones that draw the budget."""
    rng = np.random.default_rng(0)
    real = pd.DataFrame({name: rng.integers(0, 2, 3000) for name in names[1:]})
    real["a"] = real.sum(axis=1) % 2
    trait = rng.integers(0, 4, 3000)
    real = real.assign(**{name: (trait + (rng.random(3000) < 0.2)) % 4 for name in "uvwxyz"})
    schema = Schema.parse(
        {"fields": [{"name": n, "constraints": {"enum": sorted(set(real[n].astype(str)))}} for n in real]}
    )
    file = samples.saved(real, tmp_path / "t.csv")

    def broken(**options):
        copy = pd.read_csv(samples.trial("synthetic-table", file, schema, tmp_path / "out", **options) / "data.csv")
        return (copy[list(names)].sum(axis=1) % 2).mean()

    assert broken(marginals=",".join(names)) < 0.15 < 0.4 < broken()


def test_sets_are_the_same_from_a_list_from_text_and_from_the_order_form():
    sets, schema = [["plan", "age"], ["spend", "day", "plan"]], samples.schema()
    form = OptionsForm(TableOptions, schema, data={"marginals": "plan, age\r\nspend,day, plan\r\n"})
    assert form.is_valid()
    for given in ({"marginals": sets}, {"marginals": "plan,age; spend,day,plan;"}, form.options):
        assert SYNTHETIC_TABLE.parse_options(given, schema).marginals == sets


def test_a_quoted_name_may_hold_separators():
    assert read_sets('"a;b", "c, d"; e,f') == [["a;b", "c, d"], ["e", "f"]]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ("plan", "2 to 4 columns, and set 1 has 1"),
        ("plan,age;plan,age,spend,day,id", "set 2 has 5"),
        ("plan,id", '"id" is not a column'),
        ("plan,plan", "more than once"),
        ("plan,age;" * 21, "at most 20"),
        ("x" * 200_000, "at most 20,000"),
        (["plan", "age"], "valid list"),
    ],
    ids=range(7),
)
def test_bad_sets_are_refused_with_the_cause(given, says):
    with pytest.raises(InputError, match=f"marginals.*{says}"):
        SYNTHETIC_TABLE.parse_options({"marginals": given}, samples.schema())
