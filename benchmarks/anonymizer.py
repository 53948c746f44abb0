"""The anonymizer beside plain k-anonymity with the same cache: python -m benchmarks.anonymizer"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

from mechanisms.geo.earth import FlatMap
from mechanisms.geo.frame import Box
from mechanisms.lbs import network
from mechanisms.lbs.motion import AHEAD
from mechanisms.lbs.predictor import ConstantVelocity, load_predictor
from mechanisms.lbs.training import KNOWN, MOST_WINDOWS
from mechanisms.lbs.windows import LONGEST_STEP, Records
from mechanisms.schema.model import Schema
from tests.support import attackers, replay, traffic

PLACES, LONGEST_TRIP, ATTACKED = 1_000, 120, 150  # the trip is in steps
CROWDS = {"sparse": (3, 20), "dense": (300, 0.5)}  # about so many people at a time, for so many hours
ATTACKS = ("Linker", "Told the links", "Road map", "Road map and start")


def oldenburg(data, crowd, seed):
    """A scene, and another day's traffic, with other people and other jams."""
    (people, hours), roads = CROWDS[crowd], data / "roads"
    north, east = traffic.degrees(*(2 * np.array(traffic.MIDDLE)))
    box = Box(traffic.SOUTH, float(north), traffic.WEST, float(east))
    trips = round(people * (hours * 3_600 / traffic.SECONDS_A_STEP / LONGEST_TRIP + 1))
    today, earlier = (
        traffic.on_earth(traffic.simulate(roads, count, LONGEST_TRIP, day))
        for count, day in ((trips, seed), (3_000, 0))
    )
    junctions = pd.read_csv(roads / "oldenburg-nodes.csv.gz").sample(PLACES, random_state=0)
    spots = np.column_stack(traffic.degrees(junctions["x"].to_numpy(), junctions["y"].to_numpy()))
    return replay.Scene(box, spots, replay.coming_and_going(today, hours * 3_600, np.random.default_rng(seed))), earlier


def aracaju(data, crowd, seed):
    """The later half of the tracks, each replayed as several people. Points of the earlier half stand in for places."""
    box = Box.of(Schema.parse((data / "mobility/aracaju-gps.schema.json").read_bytes()))
    rows = pd.read_csv(data / "mobility/aracaju-gps.csv.gz", parse_dates=["time"]).sort_values(["track_id", "time"])
    rows = rows[rows.latitude.between(box.south, box.north) & rows.longitude.between(box.west, box.east)]
    rows = rows.drop_duplicates(["track_id", "time"]).assign(speed=None)
    rows["seconds"] = (rows.time - rows.time.min()).dt.total_seconds()
    rows["person"] = ((rows.track_id.diff() != 0) | (rows.seconds.diff() > LONGEST_STEP)).cumsum()
    starts = rows.groupby("person").seconds.transform("min")
    earlier, later = rows[starts <= starts.median()], rows[starts > starts.median()]
    people, hours = CROWDS[crowd]
    copies = round(people * hours * 3_600 / later.groupby("person").seconds.agg(np.ptp).sum())
    today = pd.concat(later.assign(person=later.person * copies + copy) for copy in range(copies))
    spots = earlier.sample(PLACES, random_state=0)[["latitude", "longitude"]].to_numpy()
    return replay.Scene(box, spots, replay.coming_and_going(today, hours * 3_600, np.random.default_rng(seed))), earlier


def records_of(moves, box):
    """With no speed, as stored traces are."""
    rows = np.column_stack([moves.seconds, *FlatMap(box).metres(moves.latitude, moves.longitude)])
    codes, modes = pd.factorize(moves["mode"])
    return Records(moves.person.to_numpy(), rows, np.full(len(rows), np.nan), codes), tuple(modes)


def trained(records, modes):
    starts = np.random.default_rng(0).permutation(records.starts(KNOWN + AHEAD))[:MOST_WINDOWS]
    windows = records.windows(starts, KNOWN, AHEAD)
    return load_predictor(network.export(network.fit(windows, modes, lambda done: None, seed=0), windows, modes))


def misses(scene, calls, road_map):
    """Each attacker's mean metres from the person."""
    people, found = list(scene.moves.groupby("person").indices.values()), []
    for at in np.random.default_rng(0).permutation(len(people))[:ATTACKED]:
        queries = people[at]
        times, points = scene.moves.seconds.to_numpy()[queries], scene.points[queries]
        guesses = (
            attackers.linker(calls, times, points[0]) if calls else points[:1],
            attackers.told(calls, queries, times, road_map.middle) if calls else road_map.middle,
            road_map.guesses(calls, queries, times),
            road_map.guesses(calls, queries, times, points[0]),
        )
        found.append([np.linalg.norm(guess - points, axis=1) for guess in guesses])
    return [f"{metres:,.0f}" for metres in np.hstack(found).mean(axis=1)]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def compare(name, scene, earlier):
    records, modes = records_of(earlier, scene.box)
    road_map = attackers.RoadMap(np.split(records.rows, np.flatnonzero(np.diff(records.people)) + 1))
    print(f"\n{name}: {len(scene.moves):,} queries of {scene.moves.person.nunique():,} people\n")
    print_row("Scheme", "Waits", "Calls", "Places sent", *ATTACKS)
    print("|---" * (4 + len(ATTACKS)) + "|")
    schemes = {
        "Plain k-anonymity": lambda: replay.plain(scene),
        "Nothing fetched ahead": lambda: replay.anonymized(scene, None),
        "No prediction": lambda: replay.anonymized(scene, replay.NoPrediction()),
        "Constant velocity": lambda: replay.anonymized(scene, ConstantVelocity()),
        "LSTM": lambda: replay.anonymized(scene, trained(records, modes)),
    }
    for scheme, run in schemes.items():
        server = run()
        counts = (
            f"{server.waits:,} ({server.waits / len(scene.moves):.2%})",
            f"{len(server.seen):,}",
            f"{server.sent:,}",
        )
        print_row(scheme, *counts, *misses(scene, server.calls(), road_map))
    print_row("An attacker who sees no call", "", "", "", *misses(scene, None, road_map))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="of the day that is replayed; 0 is the day of training")
    seed, data = parser.parse_args().seed, Path(os.environ["STOA_DATA_DIR"])
    for city, crowd in ((oldenburg, "sparse"), (aracaju, "sparse"), (oldenburg, "dense")):
        compare(f"{city.__name__.title()}, {crowd}", *city(data, crowd, seed))


if __name__ == "__main__":
    main()
