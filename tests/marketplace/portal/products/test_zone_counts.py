from types import SimpleNamespace

from marketplace.portal.products.zone_counts.page import context
from tests.marketplace.portal.pages import signed_in, url
from tests.support import call_records, factories

FILES = {
    "zones.csv": ["A,50,40,60", "B,30,20,40", "(outside),9,1,20"],
    "presence.csv": ["A,weekdays,00:00-12:00,20,10,30", "A,weekdays,12:00-24:00,45,35,55"],
    "trips.csv": [
        "A,B,weekdays,00:00-12:00,10,5,15",
        "A,B,weekdays,12:00-24:00,20,15,25",
        "A,B,weekends,all,4,0,9",
        "B,A,weekdays,all,40,30,50",
        "B,(outside),all,all,6,0,12",
    ],
}


def found():
    told = {"outside": "(outside)", "trips": 100}
    files = SimpleNamespace(release=SimpleNamespace(manifest={"zone_counts": told}))
    files.rows = lambda name, most: [[], *(line.split(",") for line in FILES[name])]
    return context(files)


def test_each_time_has_the_trips_within_it_and_counts_those_pooled_over_longer():
    assert [(time["name"], time["flows"], time["pooled"]) for time in found()["times"]] == [
        ("All time", [[1, 0, 40, 30, 50], [0, 1, 34, 20, 49], [1, 2, 6, 0, 12]], 0),
        ("Weekdays, all day", [[1, 0, 40, 30, 50], [0, 1, 30, 20, 40]], 6),
        ("Weekdays, 00:00–12:00", [[0, 1, 10, 5, 15]], 46),
        ("Weekdays, 12:00–24:00", [[0, 1, 20, 15, 25]], 46),
        ("Weekends, all day", [[0, 1, 4, 0, 9]], 6),
    ]


def test_people_are_never_added_over_hours():
    always, weekdays, morning, *_ = (time["people"] for time in found()["times"])
    assert (always[0], weekdays, morning) == ([50, 40, 60], {}, {0: [20, 10, 30]})


def test_what_is_in_no_zone_is_told():
    outside = found()["outside"]
    assert (str(outside["people"]), outside["share_of_trips"]) == ("9 (1 to 20)", 0.06)


def test_a_release_of_few_people_says_how_many_zones_have_no_hours(buyer):
    listed = factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    release = factories.release(buyer, listed, product="zone-counts", options={"zones": 4})
    page = signed_in(buyer).get(url("release", release.pk)).text
    assert f"{release.manifest['zone_counts']['zones_without_hours']} zones have too few people to split" in page
    assert "H3 resolution 4" in page
