"""A query whose person and position are easy to find wherever they leak."""

from tests.marketplace.gateway import town

PERSON, LATITUDE, LONGITUDE = "planted-person", 40.7654321, -73.9123456
PLANTED = town.ask(id=PERSON, position={"latitude": LATITUDE, "longitude": LONGITUDE})


def traces_in(content):
    return [value for value in (PERSON, LATITUDE, LONGITUDE) if str(value).encode() in content]
