import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from mechanisms.errors import InputError
from mechanisms.products.regression.product import REGRESSION
from mechanisms.products.regression.queries import Design
from tests.support.questions import FIELDS, bought, mapper_of, purchases, schema_of

TERMS = ["intercept", "age", "town=Rye", "town=Wye"]


def without_privacy(frame, label):
    design = pd.DataFrame({"intercept": 1, "age": frame.age, **{term: frame.town == term[5:] for term in TERMS[2:]}})
    family = sm.families.Binomial() if label == "member" else sm.families.Gaussian()
    model = sm.GLM(frame.member == "true" if label == "member" else frame[label], design.astype(float), family)
    return model.fit(cov_type="cluster", cov_kwds={"groups": frame.who.astype(int)})


def fitted(mapper, label, features=("age", "town"), seed=0, where=None, **terms):
    options = {"label": label, "features": list(features), "where": where or {}}
    return bought(REGRESSION, mapper, options, seed, **terms)["coefficients"].set_index("term")


@pytest.mark.parametrize(("mean_rows", "delta"), [(1, 1e-9), (1, 0), (4, 1e-9)])
@pytest.mark.parametrize("label", ["spend", "member"])
def test_intervals_hold_the_fit_without_privacy_and_are_not_much_wider(label, mean_rows, delta):
    frame = purchases(30_000, mean_rows)
    mapper, exact = mapper_of(frame, schema_of(person="who" if mean_rows > 1 else None)), without_privacy(frame, label)
    runs = pd.concat(
        fitted(mapper, label, seed=seed, delta=delta).join(exact.params.rename("exact")) for seed in range(8)
    )
    assert list(runs.index[:4]) == TERMS
    assert runs.exact.between(runs.low, runs.high).mean() >= 0.9
    assert 0.9 < ((runs.high - runs.low) / (3.92 * exact.bse[runs.index].to_numpy())).median() < 2


def width_beside_clustered_errors():
    frame = purchases(5_000, mean_rows=8)
    found, exact = (
        fitted(mapper_of(frame, schema_of(person="who")), "member", epsilon=1_000),
        without_privacy(frame, "member"),
    )
    return ((found.high - found.low) / (3.92 * exact.bse)).tolist()


def test_a_persons_rows_are_one_cluster():
    assert width_beside_clustered_errors() == pytest.approx([1] * 4, abs=0.1)


def test_rows_taken_for_people_would_give_too_narrow_intervals(monkeypatch):
    blocks = Design.blocks
    monkeypatch.setattr(Design, "blocks", lambda *given: ((terms, y, None) for terms, y, _ in blocks(*given)))
    assert max(width_beside_clustered_errors()) < 0.5


def test_a_feature_of_pure_noise_is_seldom_significant():
    frame, alarms = purchases(4_000), 0
    for seed in range(60):
        shuffled = frame.assign(age=np.random.default_rng(seed).permutation(frame.age))
        age = fitted(mapper_of(shuffled, schema_of()), "spend", ["age"], seed).loc["age"]
        alarms += not age.low <= 0 <= age.high
    assert alarms <= 4


def test_collinear_features_get_wide_intervals_and_spoil_no_others():
    frame = purchases(20_000).assign(months=lambda rows: 12 * rows.age)
    months = {"name": "months", "type": "integer", "constraints": {"minimum": 0, "maximum": 1_200}}
    mapper = mapper_of(frame, schema_of([*FIELDS, months]))
    alone, beside = (fitted(mapper, "spend", features) for features in (["age", "town"], ["age", "months", "town"]))
    widths = ((beside.high - beside.low) / (alone.high - alone.low)).to_dict()
    assert widths["age"] > 50
    assert widths["town=Rye"] < 4


def test_an_empty_category_gets_a_wide_interval():
    found = fitted(mapper_of(purchases(20_000).query("town != 'Wye'"), schema_of()), "member")
    assert found.low["town=Wye"] < -3 < 3 < found.high["town=Wye"]
    assert 0.2 < found.low["town=Rye"] < 0.5 < found.high["town=Rye"] < 0.8


@pytest.mark.parametrize("epsilon", [1, 1_000])
def test_perfect_separation_gives_a_wide_interval(epsilon):
    frame = purchases(20_000).assign(member=lambda rows: np.where(rows.town == "Rye", "true", "false"))
    rye = fitted(mapper_of(frame, schema_of()), "member", epsilon=epsilon).loc["town=Rye"]
    assert rye.estimate > 3
    assert rye.high - rye.low > 5


def test_a_filter_can_choose_two_classes_and_the_second_is_modelled():
    frame = purchases(20_000)
    found = fitted(mapper_of(frame, schema_of()), "town", ["age"], where={"town": ["Ely", "Wye"]}, epsilon=100)
    assert found.estimate["intercept"] == pytest.approx(np.log(0.1 / 0.6), abs=0.2)


def test_incomplete_rows_are_left_out_and_other_values_get_a_term():
    frame = purchases(20_000)
    frame.loc[:4_999, ["age", "spend"]] = np.nan, 1_000
    frame.loc[5_000:7_999, ["town", "spend"]] = "Par", 100
    found = fitted(mapper_of(frame, schema_of()), "spend", epsilon=100).estimate
    assert found["intercept"] + found["town=other"] == pytest.approx(100, abs=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "spend", "features": ["age", "spend"]}, "is the label, so it cannot also be a feature"),
        ({"label": "town"}, "has 3 classes here"),
        ({"label": "member", "where": {"member": True}}, "has 1 class here"),
        ({"label": "spend", "features": ["day"]}, "holds times"),
        ({"label": "spend", "features": ["who"]}, "identifies people"),
        ({"label": "spent"}, 'label: This data set has no column "spent"'),
        ({"label": "spend"}, 'the limit is 60. Choose fewer features, or filter "shop"'),
    ],
)
def test_a_bad_model_is_refused_by_the_public_schema(options, cause):
    shops = {"name": "shop", "constraints": {"enum": [f"shop {number}" for number in range(70)]}}
    with pytest.raises(InputError, match=cause):
        REGRESSION.parse_options(options, schema_of([*FIELDS, shops], person="who"))


def test_a_buyer_can_choose_what_categories_are_compared_with():
    mapper = mapper_of(purchases(20_000), schema_of())
    usual, chosen = (fitted(mapper, "spend", [town], epsilon=100).estimate for town in ("town", "town:Rye"))
    assert list(chosen.index) == ["intercept", "town=Ely", "town=Wye"]
    assert chosen["town=Ely"] == pytest.approx(-usual["town=Rye"], rel=0.02)
