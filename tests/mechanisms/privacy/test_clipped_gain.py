import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.clipped_gain import ClippedGain
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.schema.model import Schema

FIELDS = [{"name": name, "constraints": {"enum": list("abc")}} for name in "xy"]
ROWS = Schema.parse({"fields": FIELDS})
PEOPLE = Schema.parse({"fields": [*FIELDS, {"name": "id"}], "privacy": {"person": "id"}})
TABLE = Marginal((Axis("x"), Axis("y")), bound=Bound(3))
SHAPE = TABLE.shape(ROWS)


def in_nats(gain, counts):
    return gain.of(ROWS, counts.ravel()) / gain.unit(ROWS)


def largest_move(schema):
    """As a share of the stated sensitivity, over sparse and huge tables, and people in one cell or in several."""
    rng, moves = np.random.default_rng(0), []
    whole_person = int(TABLE.sensitivity(schema).l1)
    for _ in range(300):
        weights = (1, *rng.choice([0, 1, 30, 10**6], 2).tolist())
        gain = ClippedGain(TABLE, weights, float(rng.choice([0.031, 0.5, 4, 32])))
        counts = rng.integers(10 ** rng.integers(9), size=SHAPE).ravel() * (rng.random(SHAPE).ravel() < 0.5)
        counts *= TABLE.unit(schema)
        person = rng.multinomial(whole_person, rng.dirichlet(np.full(counts.size, 0.02)))
        moves.append(abs(gain.of(schema, counts + person) - gain.of(schema, counts)) / gain.sensitivity(schema).l1)
    return max(moves)


@pytest.mark.parametrize("schema", [ROWS, PEOPLE], ids=["rows", "people"])
def test_a_person_moves_a_gain_up_to_its_sensitivity_and_no_further(schema):
    assert 0.99 < largest_move(schema) <= 1


def test_the_check_catches_a_sensitivity_that_forgets_a_persons_other_rows(monkeypatch):
    stated = ClippedGain.sensitivity
    monkeypatch.setattr(ClippedGain, "sensitivity", lambda gain, schema: stated(gain, ROWS))
    assert largest_move(PEOPLE) > 2


def test_a_wide_clip_and_the_true_shares_give_the_information_gain():
    counts = np.zeros(SHAPE, int)
    counts[:3, :3] = [[900, 0, 20], [5, 300, 70], [0, 0, 4]]
    gain = ClippedGain(TABLE, tuple(counts.sum(axis=0).tolist()), 32)
    assert in_nats(gain, counts) == pytest.approx(counts.sum() * mutual_info_score(None, None, contingency=counts))


@pytest.mark.parametrize("clip", [0.05, 0.5, 2])
def test_a_value_scores_the_best_of_the_forecasts_within_the_clip(clip):
    forecasts = np.linspace(0, 1, 400_001)[1:-1]
    ratios = np.log(np.c_[forecasts / 0.8, (1 - forecasts) / 0.2])
    ratios = ratios[(np.abs(ratios) <= clip).all(axis=1)]
    counts = np.zeros(SHAPE, int)
    counts[:, :3] = [[80, 20, 9], [0, 7, 9], [50, 0, 9], [30, 30, 9], [0, 0, 9]]
    best = (counts[:, :2] @ ratios.T).max(axis=1).sum()
    assert in_nats(ClippedGain(TABLE, (4, 1, 0), clip), counts) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize(("weights", "clip"), [((0, 0), 1), ((2, -1), 1), ((1, 1), 0), ((1, 1), float("nan"))])
def test_values_outside_the_proof_are_refused(weights, clip):
    with pytest.raises(ValueError, match="A gain needs"):
        ClippedGain(TABLE, weights, clip)
