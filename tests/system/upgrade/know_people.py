"""Migrates the STOA_HOME that `make_home.py` filled, and checks that it still knows the gym's members."""

import json

from marketplace.cli.node import set_up_django

set_up_django()

from django.conf import settings

from marketplace.accounts.services import user_for_token
from marketplace.datasets.models import Dataset
from marketplace.operations.verification import verify
from tests.marketplace.api.calls import (
    Api,
    ok,
)
from tests.marketplace.portal.pages import (
    signed_in,
    url,
)
from tests.support import factories
from tests.support.shops import stored
from tests.system.upgrade.members import (
    SCHEMA,
    visits,
)

settings.ALLOWED_HOSTS = ["testserver"]
tokens = json.loads((settings.STOA_HOME / "tokens.json").read_text())
gym, browser = Api(token=tokens["gym"]), signed_in(user_for_token(tokens["gym"]))
members, proposed, profiled = (Dataset.objects.get(title=title) for title in ("Members", "Proposed", "Profiled"))
path = f"datasets/{members.pk}/"


def outcome(response, place):
    made = ok(response, 201)
    factories.run_jobs()
    return gym.read(f"{place}/{made['id']}/")


def people_by_version():
    return [len({row["member"] for row in stored(version)}) for version in members.versions.all()]


assert "Found and erased 1 of 1" in browser.get(url("manage", members.pk)).text
assert "minutes" in browser.get(url("columns", proposed.pk), follow=True).text
assert "List the data set" in browser.get(url("review", profiled.pk), follow=True).text
assert gym.read(f"datasets/{proposed.pk}/draft/")["proposal"]["schema"]["privacy"]["person"] == "member"
assert members.latest.lineage() == [version.pk for version in members.versions.all()]
assert "GYM0007" in {row["member"] for row in stored(members.latest)}

resaved = visits(1, range(120, 0, -1), "gym{}", ";")
again = outcome(gym.upload(file=resaved, schema=json.dumps(SCHEMA), fresh_budget=False), "datasets")
assert (again["status"], '"Members"' in again["error"]) == ("failed", True)
twice = outcome(gym.form(f"{path}versions/", file=visits(2, spelling="Gym{:02}"), mode="append"), "uploads")
assert "already holds 238 of" in twice["error"]

march = outcome(gym.form(f"{path}versions/", file=visits(3, range(6, 121), "gym{}"), mode="append"), "uploads")
assert (march["version"], people_by_version()) == (3, [119, 119, 119])
ok(gym.post(f"{path}erasures/", {"people": ["gym7", "GYM00008"]}), 202)
factories.run_jobs()
assert (gym.rows(f"{path}erasures/")[0]["people_found"], people_by_version()) == (2, [117, 117, 117])
outcome(gym.form(f"{path}versions/", file=visits(4, range(6, 121)), mode="append"), "uploads")
assert people_by_version() == [117] * 4

ok(gym.post(f"datasets/{profiled.pk}/confirm/", {"schema": gym.read(f"datasets/{profiled.pk}/draft/")["schema"]}))
factories.run_jobs()
assert gym.read(f"datasets/{profiled.pk}/")["status"] == "listed"
assert factories.release(user_for_token(tokens["buyer"]), members, version=1)
assert verify() == []
