"""What can be ordered, and what the quote says."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from mechanisms.errors import InputError
from mechanisms.geo.frame import Box, polygon
from mechanisms.joint.steps import Load
from mechanisms.privacy.budget import Terms
from mechanisms.products.zone_counts.forecast import MAX_JOINT_BYTES
from mechanisms.products.zone_counts.hexagons import Hexagons
from mechanisms.products.zone_counts.packing import pack
from mechanisms.products.zone_counts.product import ZONE_COUNTS
from mechanisms.products.zone_counts.queries import RULES, ZoneSums
from tests.mechanisms.products.synthetic_mobility import samples
from tests.support.zone_measures import collection

SCHEMA = samples.schema()
WEST, EAST = polygon(-74.3, 40.5, -74, 41), polygon(-74, 40.5, -73.7, 41)
PEAKS = ["07:00-10:00", "10:00-16:00", "16:00-19:00", "19:00-07:00"]


def parsed(**options):
    return ZONE_COUNTS.parse_options(options, SCHEMA)


def quoted(epsilon=1, people=20_000, owners=1, **options):
    facts = SCHEMA, replace(Terms().cost(Decimal(str(epsilon))), owners=owners), people, parsed(**options)
    ZONE_COUNTS.check_order(*facts)
    return ZONE_COUNTS.expected_error(*facts)


@pytest.mark.parametrize(
    ("hours", "bands"),
    [
        *((each, PEAKS) for each in ("7-10,16-19", ["16-19", "07:00-10:00"], [7, 10, 16, 19], [[7, 10], [16, 19]])),
        *((each, PEAKS) for each in ("[7, 10, 16, 19]", "7am to 10am; 4pm-7pm", PEAKS)),
        ([0, 7.5, 24], ["00:00-07:30", "07:30-24:00"]),
        ("22-6", ["06:00-22:00", "22:00-06:00"]),
        ("0-24", ["00:00-24:00"]),
    ],
)
def test_bands_can_be_spelt_in_many_ways_and_fill_the_day(hours, bands):
    assert parsed(hours=hours).hours == bands == parsed(hours=bands).hours


REFUSED = {
    "07:00-10:00 overlaps another at 09:00": {"hours": "7-10,9-12"},
    '"7-25" needs times from 0 to 24': {"hours": "7-25"},
    "07:00-07:00 is empty": {"hours": "7-7"},
    "hours: Write bands such as": {"hours": 3},
    "Write bands such as 7-10": {"hours": ["3"]},
    "at most 24 bands": {"hours": [at / 2 for at in range(30)]},
    "resolution from 0 to 15": {"zones": 16},
    "zones=@FILE": {"zones": "districts.geojson"},
    "zones: Resolution 9 has about 27,... hexagons.*Choose 8 or less": {"zones": "9"},
    'zones: Zone "a" seems projected': {"zones": collection(a=polygon(0, 0, 5e5, 4e6))},
    'zones: Zone "a" has its latitudes first': {"zones": collection(a=polygon(40.5, -74.3, 41, -74))},
    'Zone "a", like all the others, lies outside': {"zones": collection(a=polygon(0, 0, 1, 1), b=polygon(1, 0, 2, 1))},
    'Around zone "0".*fewer of them overlap': {"zones": collection(**{str(at): WEST for at in range(200)})},
    "would hide all of the data": {"epsilon": 0.001, "people": 100},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_order_that_cannot_work_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        quoted(**REFUSED[cause])


def test_the_same_zones_in_another_spelling_are_the_same_topic():
    other = collection(east=EAST, west=WEST)
    other["features"][0]["properties"] |= {"colour": "red"}
    topics = [
        parsed(zones=each).topic(SCHEMA).model_dump() for each in (collection(west=WEST, east=EAST), json.dumps(other))
    ]
    assert topics[0] == topics[1] != parsed(zones=collection(west=EAST, east=WEST)).topic(SCHEMA).model_dump()


def test_the_quote_tells_how_fine_the_data_can_go():
    hexagons = Hexagons(Box.of(SCHEMA), 6).count
    assert f"This order has about {hexagons} hexagons of resolution 6" in quoted().explanation
    assert "hexagons of resolution 7" in quoted(people=10**6).explanation
    assert quoted(epsilon=2).value < 0.6 * quoted().value
    assert quoted(people=1_000, zones=8).mostly_noise
    assert not quoted(people=1_000, zones=collection(west=WEST, east=EAST)).mostly_noise


def test_polygons_that_a_joint_order_accepts_fit_a_step(monkeypatch):
    kept = pack(np.unique(np.random.default_rng(0).integers(2_001**2, size=100_000)))
    size = Load.of(ZoneSums(5, tuple(range(24)), "trips", kept=kept), SCHEMA, RULES).size
    assert Load(size + MAX_JOINT_BYTES).fits_a_step
    monkeypatch.setattr("mechanisms.products.zone_counts.forecast.MAX_JOINT_BYTES", 10)
    assert quoted(zones=WEST)
    with pytest.raises(InputError, match="a joint order may have 10"):
        quoted(owners=2, zones=WEST)


def test_the_options_are_listed_only_to_one_who_names_another():
    with pytest.raises(InputError, match="The options are zones, hours, period"):
        parsed(zone=5)
    with pytest.raises(InputError, match="seems projected") as refusal:
        parsed(zones=collection(a=polygon(0, 0, 5e5, 4e6)))
    assert "The options are" not in str(refusal.value)


def test_the_quote_warns_that_few_people_in_small_districts_lose_most_trips():
    corners = [(-74 + at % 8 / 40, 40.6 + at // 8 / 40) for at in range(59)]
    districts = collection(**{str(at): polygon(x, y, x + 0.025, y + 0.025) for at, (x, y) in enumerate(corners)})
    few, many = (quoted(people=people, zones=districts) for people in (1_083, 500_000))
    assert "Roughly 80% of the trips will be left out" in few.explanation
    assert "may be only noise" in few.explanation
    assert "not a file of trips" in few.explanation
    assert 117 < few.value < 168  # as delivered for New York
    assert "Few of the trips will be left out" in many.explanation
