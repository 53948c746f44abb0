import pytest
from click.testing import CliRunner

from marketplace.cli.inspect import command as inspect
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.schema.model import Schema
from tests.support.trip_files import PLAIN, ZONE, stations_csv, trips_csv

KEYS = ("time", "endTime", "latitude", "longitude", "endLatitude", "endLongitude")
AMERICAN, EUROPEAN = ":%m/%d/%Y %I:%M:%S %p", ":%d.%m.%Y %H:%M"


def layout(header, clock="", **others):
    """The header names the columns of `KEYS`, in their order."""
    cells = (f"{{start{clock}}}", f"{{end{clock}}}", "{a[1]}", "{a[2]}", "{b[1]}", "{b[2]}")
    return others | dict(zip(header.split(","), cells, strict=True))


def roles_of(columns):
    return dict(zip(KEYS, list(columns)[-6:], strict=True)) | {"timezone": ZONE}


STATION_IDS = {"start_station_id": "{a[0]}", "end_station_id": "{b[0]}"}
CITI_BIKE = layout(
    "started_at,ended_at,start_lat,start_lng,end_lat,end_lng",
    ride_id="{token}",
    rideable_type="classic_bike",
    start_station_name="Stop {a[0]}",
    member_casual="member",
    **STATION_IDS,
)
OLD_CITI_BIKE = layout(
    "starttime,stoptime,start station latitude,start station longitude,end station latitude,end station longitude",
    **{"tripduration": "{seconds}", "start station id": "{a[0]}", "end station id": "{b[0]}", "bikeid": "{bike}"},
    **{"usertype": "Subscriber", "birth year": "{born}", "gender": "{sex}"},
)
YELLOW_TAXI = layout(
    "tpep_pickup_datetime,tpep_dropoff_datetime,pickup_latitude,pickup_longitude,dropoff_latitude,dropoff_longitude",
    VendorID="{sex}",
    passenger_count="{few}",
    RateCodeID="1",
)
CHICAGO_TAXI = layout(
    "Trip Start Timestamp,Trip End Timestamp,Pickup Centroid Latitude,Pickup Centroid Longitude,"
    "Dropoff Centroid Latitude,Dropoff Centroid Longitude",
    AMERICAN,
    **{"Trip ID": "{token}", "Taxi ID": "c0ffee{bike}ab12cd", "Pickup Census Tract": "17031{a[0]}000"},
    **{"Pickup Centroid Location": "POINT ({a[2]} {a[1]})", "Dropoff Centroid  Location": "POINT ({b[2]} {b[1]})"},
)
WITH_RIDERS = {
    "rider": PLAIN,
    "Usuario_Id": layout(
        "Inicio_del_viaje,Fin_del_viaje,Latitud_origen,Longitud_origen,Latitud_destino,Longitud_destino",
        Viaje_Id="{number}",
        Usuario_Id="{rider}",
        Origen_Id="{a[0]}",
        Destino_Id="{b[0]}",
    ),
    "Kundennummer": layout(
        "Startzeit,Endzeit,Startbreitengrad,Startlängengrad,Ziel Breite,Ziel Länge",
        EUROPEAN,
        Kundennummer="{rider}",
        Fahrrad_Nr="{bike}",
    ),
    "id_abonné": layout(
        "date_départ,date_arrivée,latitude_départ,longitude_départ,latitude_arrivée,longitude_arrivée",
        **{"id_abonné": "{rider}", "id_vélo": "{bike}"},
    ),
    "CUSTOMERID": layout("STARTTIME,ENDTIME,STARTLAT,STARTLON,ENDLAT,ENDLON", CUSTOMERID="{rider}"),
    "card_id": layout("tap_in,tap_out,lat,lon,exit_lat,exit_lon", card_id="{rider}", bus_id="{bike}"),
    "user_id": layout("t1,t2,lat1,lon1,lat2,lon2", user_id="{rider}", requested="{start}"),
    "member_id": layout("rented,docked,fromLat,fromLng,toLat,toLng", member_id="{rider}"),
}


@pytest.mark.parametrize("person", WITH_RIDERS)
def test_trips_are_proposed_and_read_with_no_question(save, person):
    columns = WITH_RIDERS[person]
    file = save(trips_csv(columns, delimiter=";" if person == "Kundennummer" else ","))
    proposal = propose(file)
    assert (proposal.suggested_mobility, proposal.suggested_person) == (roles_of(columns), person)
    assert not proposal.questions
    found = profile(file, proposal.advised())
    assert (found.rows, found.person_doubt) == (600, "")
    assert all(41.8 <= y < 42 and -87.7 <= x < -87.6 for y, x in found.points)


@pytest.mark.parametrize(
    ("columns", "vehicle"),
    [(CITI_BIKE, None), (YELLOW_TAXI, None), (OLD_CITI_BIKE, "bikeid"), (CHICAGO_TAXI, "Taxi ID")],
)
@pytest.mark.parametrize("trips", [60, 600])
def test_no_ride_station_or_vehicle_is_taken_for_the_person(save, columns, vehicle, trips):
    proposal = propose(save(trips_csv(columns, trips)))
    assert proposal.suggested_mobility == roles_of(columns)
    assert (proposal.suggested_person, proposal.candidates) == (None, [])
    (question,) = proposal.questions.values()
    assert question.startswith("No column seems to say who made each trip.")
    assert (f'"{vehicle}" seems to name a vehicle' in question) == bool(vehicle)


def read_with(person, columns, save, into):
    file = save(trips_csv(columns))
    proposal = propose(file)
    chosen = {"privacy": {"person": person}, "mobility": proposal.suggested_mobility}
    schema = Schema.parse(proposal.schema.to_dict() | chosen)
    return profile(file, schema).person_doubt, ingest(file, schema, into).notes


@pytest.mark.parametrize(
    ("person", "columns", "doubt"),
    [
        ("ride_id", CITI_BIKE, "would protect each single trip"),
        ("start_station_id", CITI_BIKE, "seems to name a place"),
        ("bikeid", OLD_CITI_BIKE, "seems to name a vehicle"),
        ("Fahrrad_Nr", WITH_RIDERS["Kundennummer"], '"Kundennummer" looks like a person'),
    ],
)
def test_a_provider_who_names_one_all_the_same_is_told_what_it_protects(save, tmp_path, person, columns, doubt):
    in_review, notes = read_with(person, columns, save, tmp_path / "out")
    assert doubt in in_review
    assert in_review in notes


def test_a_trips_id_is_refused_beside_a_riders(save, tmp_path):
    with pytest.raises(InputError, match=r'"Viaje_Id" looks like a trip.*"Usuario_Id" looks like a person'):
        read_with("Viaje_Id", WITH_RIDERS["Usuario_Id"], save, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_trips_id_is_refused_although_it_repeats(save, tmp_path):
    layout = WITH_RIDERS["Usuario_Id"]
    with pytest.raises(InputError, match="looks like a trip"):
        read_with("Viaje_Id", layout | {"Viaje_Id": "{seconds}{few}{a[0]}"}, save, tmp_path / "out")


@pytest.mark.parametrize("days", [{"day": "{start:%d/%m/%Y}"}, {"start_day": "{start:%F}", "end_day": "{end:%F}"}])
def test_each_ends_clock_is_joined_to_its_date_and_a_point_gives_its_degrees(save, days):
    points = {"origin": "POINT ({a[2]} {a[1]})", "destination": "POINT ({b[2]} {b[1]})"}
    apart = save(trips_csv({"rider": "{rider}", **days, "start": "{start:%T}", "end": "{end:%T}", **points}))
    whole = save(trips_csv())
    first, second = (profile(file, propose(file).advised()).first_rows for file in (apart, whole))
    assert first == second


def test_both_ends_are_in_utc_if_one_is(save):
    columns = layout("start_utc,end,start_lat,start_lon,end_lat,end_lon", rider="{rider}")
    schema = propose(save(trips_csv(columns))).advised()
    assert schema["start_utc"].written_in == schema["end"].written_in == "UTC"


def test_stations_take_a_table_and_the_provider_is_told_so(save):
    file = save(trips_csv({"rider": "{rider}", "start": "{start}", "end": "{end}", "to_station": "x", **STATION_IDS}))
    assert "give a table of towers too" in propose(file).remarks["start_station_id"]
    shown = CliRunner().invoke(inspect, [str(file), "--towers", str(save(stations_csv()))]).output
    assert "Kept 600 trips" in shown
    assert f'endLongitude "end lon", timezone "{ZONE}"' in shown


@pytest.mark.parametrize(
    ("others", "tower"), [({"from_id": "{rider}", "to_id": "{bike}", "mast": "{a[0]}"}, None), ({}, "from_id")]
)
def test_the_parties_of_a_call_are_no_stations(save, others, tower):
    columns = {"user_id": "{rider}", "start": "{start}", "end": "{end}", "from_id": "{a[0]}", "to_id": "{b[0]}"}
    proposal = propose(save(trips_csv(columns | others)), save(stations_csv("mast,name,lat,lon")))
    assert proposal.suggested_mobility.get("tower") == tower


def test_a_track_with_two_times_stays_records(save):
    columns = {"user_id": "{rider}", "start_time": "{start}", "end_time": "{end}", "lat": "{a[1]}", "lon": "{a[2]}"}
    roles = propose(save(trips_csv(columns))).suggested_mobility
    assert roles == {"time": "start_time", "latitude": "lat", "longitude": "lon", "timezone": ZONE}


@pytest.mark.parametrize(
    ("columns", "is_near"),
    [
        (layout("start,end,home_lat,home_lon,work_lat,work_lon"), False),
        (layout("created,seen,lat,long,merch_lat,merch_long"), False),
        (PLAIN | {"end": "2025-{end:%m-%d %T}"}, True),
        ({name: cell for name, cell in PLAIN.items() if name != "end"}, True),
        (layout("sent,received,lat,lon,dest_lat,dest_lon") | {"received": "{start}"}, True),
    ],
)
def test_two_places_alone_make_no_trips(save, columns, is_near):
    proposal = propose(save(trips_csv(columns)))
    assert proposal.suggested_mobility is None
    assert any("look like trips" in remark for remark in proposal.remarks.values()) == is_near
