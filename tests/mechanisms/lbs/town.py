"""An anonymizer on a clock of the test's own, and the calls that it makes."""

from datetime import UTC, datetime

import numpy as np

from mechanisms.geo.earth import FlatMap, metres_between
from mechanisms.geo.frame import Box
from mechanisms.geo.places import Place, Places
from mechanisms.lbs.anonymizer.messages import Ask
from mechanisms.lbs.anonymizer.service import Anonymizer
from mechanisms.lbs.places import ServerUnavailable, TableServer
from mechanisms.lbs.predictor import ConstantVelocity

BOX, K = Box(south=53.0, north=53.18, west=8.0, east=8.3), 4
FLAT = FlatMap(BOX)
SPOTS = np.random.default_rng(0).uniform((52.98, 7.98), (53.2, 8.32), (1_500, 2))
PLACES = [Place(str(at), "", ("cafe", "bank", "fuel")[at % 3], *spot) for at, spot in enumerate(SPOTS.tolist())]
PLACES += [Place("twin", "", "cafe", *SPOTS[0].tolist()), Place("far", "", "zoo", -33.9, 151.2)]
PLACES += [Place("accent", "", "CAFÉ ", 53.045, 8.075)]
TABLE = Places(PLACES)
HUDDLE = [(5_050, 5_050), (5_300, 5_100), (5_120, 5_400), (5_700, 5_700)]


class Server(TableServer):
    def __init__(self):
        super().__init__(TABLE)
        self.calls, self.fails = [], lambda bbox: False

    def fetch(self, bbox):
        self.calls.append(bbox)
        if self.fails(bbox):
            raise ServerUnavailable("The location server did not answer.")
        return super().fetch(bbox)


class Town:
    def __init__(self, predictor=None, **options):
        self.server, self.now = Server(), 0
        given = (self.server, predictor or ConstantVelocity(), BOX, K, ["walk"], TABLE.points, lambda: self.now)
        self.anonymizer = Anonymizer(*given, rng=np.random.default_rng(0), **options)

    def ask(self, *args, **fields):
        return self.anonymizer.answer(asking(*args, **{"time": datetime.fromtimestamp(self.now, UTC)} | fields))

    def calls_for(self, *args, **fields):
        self.server.calls.clear()
        self.ask(*args, **fields)
        return sorted(self.server.calls)

    def calls_ahead(self):
        self.server.calls.clear()
        self.anonymizer.fetch_ahead()
        return sorted(self.server.calls)

    def gather(self, spots, **fields):
        return [self.ask(person, spot, **fields) for person, spot in enumerate(spots)]


def asking(person, spot, **fields):
    longitude, latitude = FLAT.degrees(*map(float, spot))
    position = {"latitude": latitude, "longitude": longitude}
    usual = {"time": "2026-01-01T00:00:00Z", "query": {"radius": 400}, "speed": 1, "mode": "walk"}
    return Ask.model_validate({"id": f"person-{person}", "position": position} | usual | fields)


def direct(spot, query):
    longitude, latitude = FLAT.degrees(*spot)
    places = [place for place in PLACES if query.get("category") in (None, place.category)]
    metres = metres_between(latitude, longitude, *np.reshape([(p.latitude, p.longitude) for p in places], (-1, 2)).T)
    ranked = sorted(zip(metres, (place.id for place in places), strict=True))
    return [id for far, id in ranked if far <= query.get("radius", np.inf)][: query.get("nearest")]


def ids(answer):
    return [place.id for place in answer.places]


def any_query(random):
    size = {"radius": random.uniform(1, 2_500)} if random.random() < 0.5 else {"nearest": int(random.integers(1, 30))}
    return size | {"category": (None, "cafe", "bank", "fuel")[random.integers(4)]}
