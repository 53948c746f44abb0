"""Reads a `model.json` of format 1. It holds no gaps, steps or flows, so those ask nothing of the people drawn."""

from typing import Any

import numpy as np

from mechanisms.geo.frame import METRES_A_MILE, Box, period_days
from mechanisms.products.synthetic_mobility.routines.layout import move_edges
from mechanisms.products.synthetic_mobility.routines.model import RoutineModel
from mechanisms.products.synthetic_mobility.routines.queries import HOME, SMALL_HOURS
from mechanisms.schema.model import Schema

_DAILY_COUNTS = (1, 2, 3, 5, 8, 12, 20, 40, 97)  # the edges of its bins of records a day
_BANDS, _NOVELTY = 16, 0.1  # its people had about a dozen places in a month


def from_first_format(schema: Schema, written: dict[str, Any]) -> RoutineModel:
    sites, places, rhythm, late_homes = (
        np.array(written[name]) for name in ("sites", "places", "rhythm", "late_homes")
    )
    roles, edges, widths = rhythm.sum(axis=0), move_edges(Box.of(schema), _BANDS), np.diff(_DAILY_COUNTS)
    tilt = np.ones((len(roles), len(sites)))
    tilt[:SMALL_HOURS] += (roles[:, [HOME]] * (late_homes - places[HOME]) / (roles @ places))[:SMALL_HOURS]
    roaming = edges[1:] ** 2 / (1 + edges[1:] / (written["reach"] * METRES_A_MILE)) ** 4
    return RoutineModel(
        schema=schema,
        people=written["people"],
        sites=sites,
        places=places,
        rhythm=rhythm,
        tiers=np.arange(len(sites)),
        tilt=tilt,
        days_seen=np.array([len(period_days(schema))]),
        days_cuts=np.empty(0),
        daily_counts=np.repeat(written["daily_counts"] / widths, widths)[None],
        gap_cuts=np.empty(0),
        step_edges=edges,
        steps=np.zeros((2, 1, len(edges))),
        roaming=roaming / roaming.sum(),
        novelty_cuts=np.empty(0),
        novelty=np.array([_NOVELTY]),
        trip_areas=np.zeros(1, np.int64),
        trip_cuts=np.empty(0),
        trip_flows=np.ones((1, 1, 1)),
        working=written["working"],
        commute_cuts=np.array(written["commute_cuts"]),
        commute_shares=np.array(written["commute_shares"]),
        commute_areas=np.zeros(1, np.int64),
        commute_flows=np.ones((1, 1)),
    )
