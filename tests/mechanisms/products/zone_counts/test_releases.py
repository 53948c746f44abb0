"""Releases beside counts that pandas and Shapely make of the same records."""

import json
from decimal import Decimal

import geopandas
import numpy as np
import pandas as pd
import pytest

from mechanisms.geo.frame import Box, polygon
from mechanisms.privacy import mapping
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.queries import Sensitivity
from mechanisms.products.zone_counts.product import ZONE_COUNTS
from mechanisms.products.zone_counts.queries import ZoneSums
from mechanisms.products.zone_counts.zoning import Zoning
from mechanisms.trials.neighbours import trial_of
from tests.mechanisms.products.synthetic_mobility import samples
from tests.support.noise_sources import SeededNoise
from tests.support.owners import LocalOwner, guarantee, release_jointly, stored
from tests.support.sharing import Shelf
from tests.support.zone_measures import Truth, collection, figures, read_tables, squares

SCHEMA = samples.schema()
SQUARES = squares(Box.of(SCHEMA), 0.1)
HOME, WORK = polygon(-74.3, 40.5, -74.1, 40.7), polygon(-74, 40.75, -73.7, 41)


def travellers(people, first=0):
    """Each has three places, nearer the middle than not, and some travel ten times as much as others."""
    rng = np.random.default_rng(first)
    person = np.repeat(np.arange(people), rng.lognormal(1.5, 0.8, people).astype(int) + 1)
    places = rng.normal((40.75, -74), 0.06, (people, 1, 2)) + rng.normal(0, 0.04, (people, 3, 2))
    leaving = rng.integers(14, size=len(person)) * 86_400 + rng.choice([8, 8, 13, 17, 23], len(person)) * 3_600
    origin, leaving = rng.integers(3, size=len(person)), leaving + rng.integers(1_800, size=len(person))
    ends = np.r_[places[person, origin], places[person, (origin + 1) % 3]].round(5)
    time = samples.START + pd.to_timedelta(np.r_[leaving, leaving + 900], unit="s")
    return pd.DataFrame(
        {"id": first + np.r_[person, person], "time": time, "latitude": ends[:, 0], "longitude": ends[:, 1]}
    )


def saved(frame, file):
    frame.to_parquet(file)
    return file


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    file = saved(travellers(6_000), folder / "raw.parquet")
    return stored(file, SCHEMA, folder), Truth.of(file, SCHEMA)


def sold(city, out, epsilon, delta=1e-9, seed=0, **options):
    mapper, truth = city
    Shelf(mapper, delta, seed, people=6_000).order(ZONE_COUNTS, epsilon, out, **options)
    zones = options.get("zones", told(out)["h3_resolution"])
    return figures(truth.counts(zones, ZONE_COUNTS.parse_options(options, SCHEMA).hours), out)


def told(release):
    return json.loads((release / "release.json").read_text())["zone_counts"]


@pytest.mark.parametrize("zones", [SQUARES, 5, collection(home=HOME, work=WORK)], ids=["squares", "hexagons", "gaps"])
def test_with_little_noise_the_counts_are_the_real_ones(city, tmp_path, zones):
    found = sold(city, tmp_path, 1000, zones=zones, hours="7:30-10,22-6")
    assert max(found["people error"], found["presence error"], found["flow error"]) < 0.01
    assert found["trips shown"] == pytest.approx(1, abs=0.005)
    assert min(found["zones held"], found["presence held"], found["trips held"]) > 0.95
    assert found["without hours"] < 0.01


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize("zones", [SQUARES, 7], ids=["few zones", "many"])
def test_intervals_hold_and_the_release_says_what_it_leaves_out(city, tmp_path, zones, delta):
    found = pd.DataFrame(sold(city, tmp_path, 2, delta, seed, zones=zones) for seed in range(3)).mean()
    assert min(found["zones held"], found["presence held"], found["trips held"]) > 0.9
    assert found["said left out"] == pytest.approx(found["left out"], abs=0.12)
    assert found["trips shown"] == pytest.approx(1 - found["left out"], abs=0.12)


def test_intervals_without_the_noise_do_not_hold(city, tmp_path, monkeypatch):
    for module in ("privacy.bounded_sums", "products.zone_counts.estimates"):
        monkeypatch.setattr(f"mechanisms.{module}.Z", 0.01)
    monkeypatch.setattr(
        "mechanisms.privacy.noise.Noise.exceeded", lambda noise, chance: noise.scale * 4 * (chance < 0.01)
    )
    assert sold(city, tmp_path, 2, zones=SQUARES)["trips held"] < 0.9


def test_no_trip_is_in_two_rows_and_each_shown_pair_is_whole(city, tmp_path):
    sold(city, tmp_path, 2, zones=SQUARES, hours="0,12")
    halves = ("00:00-12:00", "12:00-24:00")
    ways = [
        {*(("weekdays", each) for each in weekdays), *(("weekends", each) for each in weekends)}
        for weekdays, weekends in ((halves, halves), (halves, ["all"]), (["all"], halves))
    ]
    trips = read_tables(tmp_path)["trips"]
    found = {frozenset(rows.index.droplevel([0, 1])) for _, rows in trips.groupby(["origin", "destination"])}
    whole = frozenset([("all", "all")])
    assert {*map(frozenset, ways[:2]), whole} <= found <= {*map(frozenset, ways), whole}
    assert trips.index.is_unique
    pooled = trips.xs("all", level="hours").estimate.sum() / told(tmp_path)["trips"]
    assert told(tmp_path)["share_of_trips_without_hours"] == pytest.approx(pooled, abs=0.005)


def test_a_record_counts_in_the_smallest_zone_and_names_stay_text(city, tmp_path):
    names = ["=1+1", "(outside)", '007, "Île"', "far away"]
    middle, ring = polygon(-74.05, 40.7, -73.95, 40.8), polygon(-74.1, 40.65, -73.9, 40.85)
    zones = collection(**dict(zip(names, [ring, middle, HOME, polygon(0, 0, 1, 1)], strict=True)))
    Shelf(city[0]).order(ZONE_COUNTS, 100, tmp_path, zones=zones)
    table, drawn = read_tables(tmp_path)["zones"], geopandas.read_file(tmp_path / "zones.geojson")
    assert table.index.tolist() == ["'=1+1", *names[1:], "((outside))"]
    assert told(tmp_path)["outside"] == "((outside))"
    assert (drawn.name.tolist(), drawn.crs.to_epsg(), drawn.is_valid.all()) == (names, 4326, True)
    assert drawn.estimate.tolist() == table.estimate[:-1].tolist()
    alone = city[1].counts(collection(middle=middle), ["00:00-24:00"])["zones"]["middle"]
    assert table.estimate["(outside)"] == pytest.approx(alone, rel=0.01)
    assert table.loc["far away"].tolist() == [0, 0, 0]


def test_a_period_of_weekdays_has_no_rows_for_weekends(city, tmp_path):
    Shelf(city[0]).order(ZONE_COUNTS, 100, tmp_path, zones=SQUARES, period="2024-03-05/2024-03-07")
    tables, truth = read_tables(tmp_path), city[1]
    assert {days for name in ("presence", "trips") for days in tables[name].reset_index().days} == {"weekdays", "all"}
    real = truth.records.time[truth.origins].between("2024-03-05", "2024-03-08").sum()
    assert tables["trips"].estimate.sum() == pytest.approx(real, rel=0.03)


@pytest.mark.parametrize("delta", [1e-9, 0])
def test_people_who_never_move_have_no_trips(tmp_path, delta):
    frame = travellers(3_000).drop_duplicates("id")
    Shelf(stored(saved(frame, tmp_path / "raw.parquet"), SCHEMA, tmp_path), delta).order(ZONE_COUNTS, 1, tmp_path)
    tables = read_tables(tmp_path)
    assert tables["zones"].estimate.sum() == pytest.approx(3_000, rel=0.1)
    assert not tables["trips"].low.any()
    assert len(tables["trips"]) < 5


def test_a_larger_order_is_as_good_as_a_fresh_one_and_gets_finer_hexagons(city, tmp_path):
    shelf, counts = Shelf(city[0], people=6_000), city[1].counts(SQUARES, ZONE_COUNTS.parse_options({}, SCHEMA).hours)
    errors = []
    for epsilon, fresh in ((0.5, False), (2, False), (2, True)):
        shelf.order(ZONE_COUNTS, epsilon, tmp_path, fresh, zones=SQUARES)
        errors.append(figures(counts, tmp_path)["flow error"])
    assert errors[1] < min(0.6 * errors[0], 1.3 * errors[2])
    resolutions = []
    for epsilon in (0.02, 2):
        shelf.order(ZONE_COUNTS, epsilon, tmp_path)
        resolutions.append(told(tmp_path)["h3_resolution"])
    assert resolutions[0] < resolutions[1]


def test_two_owners_count_all_their_people(tmp_path):
    parts = [travellers(3_000, first) for first in (0, 3_000)]
    files = [saved(part, tmp_path / f"{at}.parquet") for at, part in enumerate([*parts, pd.concat(parts)])]
    owners = [LocalOwner(stored(file, SCHEMA, tmp_path), guarantee(4)) for file in files[:2]]
    release_jointly(ZONE_COUNTS, {"zones": SQUARES, "hours": "0-24"}, owners, tmp_path)
    found = figures(Truth.of(files[2], SCHEMA).counts(SQUARES, ["00:00-24:00"]), tmp_path)
    assert found["flow error"] < 0.1
    assert min(found["zones held"], found["trips held"]) > 0.9


def test_records_are_placed_once_although_no_partition_is_kept(city, tmp_path, monkeypatch):
    placed, zones_at = [], Zoning.zones_at
    monkeypatch.setattr(Zoning, "zones_at", lambda *given: placed.append(1) or zones_at(*given))
    monkeypatch.setattr(mapping, "_ALWAYS_KEPT", 0)
    monkeypatch.setattr("mechanisms.storage.partition.Partition.nbytes", 2**40)
    for room, passes in ((2**30, 1), (0, 3)):
        monkeypatch.setattr(mapping, "_BYTES_KEPT", room)
        placed.clear()
        Shelf(mapping.ThreadMapper(SCHEMA, city[0]._openers), people=6_000).order(ZONE_COUNTS, 1, tmp_path)
        assert len(placed) == passes


def audited(folder, zones, delta):
    frame, terms, epsilon = travellers(300), Terms(delta), Decimal(20)
    heavy = travellers(100, 1_000).assign(id=-1)
    files = saved(frame, folder / "without.parquet"), saved(pd.concat([frame, heavy]), folder / "with.parquet")
    run = trial_of(ZONE_COUNTS, SCHEMA, epsilon, terms, {"zones": zones})
    return replay_audit(run, *files, terms.cost(epsilon), terms.search_delta, SeededNoise())


@pytest.mark.parametrize(("zones", "delta"), [(SQUARES, 1e-9), (7, 0)], ids=["few zones", "many"])
def test_a_person_who_goes_everywhere_passes_the_audit(tmp_path, zones, delta):
    assert audited(tmp_path, zones, delta) is None


def test_the_audit_catches_an_understated_sensitivity(tmp_path, monkeypatch):
    monkeypatch.setattr(ZoneSums, "sensitivity", lambda query, schema: Sensitivity(*[query.unit(schema) / 2] * 2))
    with pytest.raises(AuditError, match="past its stated"):
        audited(tmp_path, SQUARES, 1e-9)
