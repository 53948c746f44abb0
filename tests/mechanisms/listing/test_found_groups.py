"""Groups of rare codes, from the listing that finds them to the buyer's files."""

import json
from decimal import Decimal
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from frictionless import Resource, system
from frictionless import Schema as TableSchema

from mechanisms.ingest.buyer_rows import RowReader
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.ingest.versions.strays import Rows, column_concerns
from mechanisms.listing.foreseen_keys import foresee_keys
from mechanisms.listing.measuring import describe, listing_cost
from mechanisms.listing.review import describe_cuts, foresee
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.decision_tree.model import Branch, Leaf, Tree
from mechanisms.products.decision_tree.onnx_file import to_onnx
from mechanisms.products.decision_tree.rules import rules
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import declared_rules
from tests.mechanisms.products.synthetic_table.samples import saved, trial
from tests.support.codes import GROUPED, READ_AS, diagnoses
from tests.support.noise_sources import NoNoise, SeededNoise

SCHEMA = Schema.parse({"fields": [{"name": "code"}], "privacy": {"eachRowIsAPerson": True}})
COST_FOR = partial(listing_cost, SCHEMA, Terms(), Terms().cost(Decimal(4)))
COST = COST_FOR(6000)
THRESHOLD = COST.people_needed(SCHEMA["code"])


def stored(folder, values, schema=SCHEMA):
    folder.mkdir(exist_ok=True)
    return ingest(saved(pd.DataFrame({"code": values}), folder / "t.csv"), schema, folder / "stored").partitions


def found(folder, values):
    data = ThreadMapper.over_files(SCHEMA, stored(folder, values))
    foresee(data, COST_FOR)
    return describe(data, COST, MemoryJournal(), NoNoise()).schema["code"]


def test_rare_codes_get_the_longest_prefix_that_enough_people_share(tmp_path):
    partitions = stored(tmp_path, diagnoses()["code"])
    data, journal = ThreadMapper.over_files(SCHEMA, partitions), MemoryJournal()
    listing = describe(data, COST, journal, SeededNoise())
    assert listing.schema["code"].categories == ("250.*", "E11.*", "I10", "V*", "other")
    assert listing.schema["code"].prefix_groups == ("250.*", "E11.*", "V*")
    assert [spend.budget for spend in listing.spends] == [COST.domains]
    assert describe(data, COST, journal, SeededNoise(1)) == listing
    grouped, lost = describe_cuts(ThreadMapper.over_files(listing.schema, partitions), ["code"])
    assert 'count as their group: "250.*", "E11.*"' in grouped
    assert f"{diagnoses()['code'].str.fullmatch('[B-K]1').sum()} values" in lost


def test_the_review_foresees_what_is_named_grouped_and_lost(tmp_path):
    (column,) = profile(saved(diagnoses(), tmp_path / "t.csv"), SCHEMA).columns
    keys, initials = foresee_keys(column, COST.searches_of(SCHEMA["code"])), diagnoses()["code"].str[0].value_counts()
    assert keys.named == {"I10": initials["I"]}
    assert keys.groups == {"E11.*": initials["E"], "250.*": initials["2"], "V*": initials["V"]}


def test_words_are_not_grouped_and_need_no_more_people_beside_rare_codes(tmp_path):
    jobs = [f"nurse grade {at}" for at in range(2000)]
    field = found(tmp_path, [*diagnoses()["code"], *jobs, *["teacher"] * THRESHOLD, *["tailor"] * (THRESHOLD - 1)])
    assert [name for name in field.categories if name.islower()] == ["teacher", "other"]


def test_codes_of_which_none_is_rare_are_all_named(tmp_path):
    codes = [f"W{ward}" for ward in range(10, 30)]
    field = found(tmp_path, codes * round(1.3 * THRESHOLD))
    assert (field.constraints.enum, field.prefix_groups) == (tuple(codes), ())


def test_a_column_in_which_every_code_is_rare_is_listed_by_its_groups(tmp_path):
    postcodes = [f"{area}{end:03}" for area in (10, 94) for end in range(1000)]
    assert found(tmp_path, postcodes).categories == ("10*", "94*", "other")


def test_a_real_value_that_is_spelt_like_a_group_stays_a_value(tmp_path):
    field = found(tmp_path, [*diagnoses()["code"], *["E11.*"] * 500])
    assert "E11.*" in field.categories
    assert field.prefix_groups == ("250.*", "E1*", "V*")


def test_a_later_code_in_a_group_is_no_stray(tmp_path):
    schema = SCHEMA.with_fields([GROUPED])
    old, grouped, strange = (
        Rows(stored(tmp_path / code, [code] * 400 + ["I10"] * 100, schema), schema) for code in ("I10", "E11.3", "Z9")
    )
    assert not list(column_concerns(schema["code"], schema, grouped, old))
    assert list(column_concerns(schema["code"], schema, strange, old))


@pytest.mark.parametrize("category", sorted(set(READ_AS.values())))
def test_a_tree_and_its_onnx_model_read_a_buyers_codes_alike(tmp_path, category):
    schema = SCHEMA.with_fields([GROUPED, {"name": "y", "constraints": {"enum": ["in", "out"]}}]).public()
    left, right = (Leaf(label=label, counts=[1, 1]) for label in ("in", "out"))
    root = Branch(column="code", among=[category], missing="right", left=left, right=right)
    tree = Tree(label="y", classes=["in", "out"], table_schema=schema.to_dict(), root=root)
    expected = ["in" if name == category else "out" for name in READ_AS.values()]
    onnx.checker.check_model(model := to_onnx(tree), full_check=True)
    labels = onnxruntime.InferenceSession(model).run(None, {"code": np.array(list(READ_AS), object)})[0]
    assert labels.tolist() == expected
    pd.DataFrame({"code": list(READ_AS)}).to_parquet(tmp_path / "rows.parquet")
    reader = RowReader(tmp_path / "rows.parquet", schema, ["code"])
    assert [tree.classes[at] for rows in reader.batches() for at in tree.predict_rows(rows)] == expected
    assert '4 values counted as "other"' in reader.notes()[0]
    assert rules(tree)[0].conditions == [f"code is {'other ' * (category in ('E*', 'E11.*'))}{category}"]


def test_a_synthetic_table_keeps_what_groups_say_and_is_valid(tmp_path):
    schema, out = SCHEMA.with_fields([{"name": "code"}, {"name": "insulin"}]), tmp_path / "out"
    out.mkdir()
    trial("synthetic-table", saved(diagnoses(), tmp_path / "t.csv"), schema, out, epsilon=4)
    made = pd.read_parquet(out / "data.parquet")
    assert (made["code"] == "other").mean() < 0.02
    assert (made["insulin"][made["code"] == "E11.*"] == "yes").mean() > 0.95
    described = TableSchema.from_descriptor(json.loads((out / "release.json").read_text())["schema"])
    with system.use_context(trusted=True):
        assert Resource(str(out / "data.csv"), schema=described).validate().valid


def test_a_rule_may_name_a_group_or_a_rare_code_that_the_listing_does_not_find(tmp_path):
    stated = [{"if": {"code": ["E*", "V57"]}, "then": {"insulin": "no"}}]
    schema = Schema.parse(SCHEMA.to_dict() | {"fields": [{"name": "code"}, {"name": "insulin"}], "rules": stated})
    file = saved(diagnoses(), tmp_path / "t.csv")
    data = ThreadMapper.over_files(schema, ingest(file, schema, tmp_path / "stored").partitions)
    cost = listing_cost(schema, Terms(), Terms().cost(Decimal(4)), 6000)
    listed = describe(data, cost, MemoryJournal(), NoNoise()).schema.public()
    ((clause,),) = (rule.given for rule in declared_rules(listed))
    assert [listed["code"].categories[int(at)] for at, _ in clause.spans] == ["E*", "E11.*", "V57"]
    assert listed["code"].prefix_groups == ("250.*", "E*", "E11.*", "V*")


def test_statistics_of_a_group_count_its_named_codes_too(tmp_path):
    schema, out = SCHEMA.with_fields([GROUPED]), tmp_path / "out"
    out.mkdir()
    file = saved(diagnoses(), tmp_path / "t.csv", [["E11.9", "yes"]] * 1000)
    trial("statistics", file, schema, out, epsilon=4, by=["code"], measures=["rows"], where={"code": "E11.*"})
    counts, real = pd.read_csv(out / "statistics.csv").set_index("code")["estimate"], pd.read_csv(file)["code"]
    assert list(counts.index) == ["E11.9", "E11.*"]
    assert counts.sum() == pytest.approx(real.str.startswith("E11.").sum(), abs=30)
