"""Migrates the STOA_HOME that `make_home.py` filled, and uses all that it holds."""

import hashlib
import json

from marketplace.cli.node import set_up_django

set_up_django()

from django.conf import settings

from marketplace.accounts.services import user_for_token
from marketplace.operations.verification import verify
from tests.marketplace.api.calls import (
    Api,
    ok,
)
from tests.marketplace.portal.pages import (
    signed_in,
    url,
)
from tests.support import (
    call_records,
    factories,
)

settings.ALLOWED_HOSTS = ["testserver"]
tokens = json.loads((settings.STOA_HOME / "tokens.json").read_text())
provider, buyer, admin = (Api(token=tokens[role]) for role in ("provider", "buyer", "admin"))
assert verify() == []
assert user_for_token(tokens["buyer"]).check_password(factories.PASSWORD)
browser = signed_in(user_for_token(tokens["buyer"]))  # after that check, which may hash the password anew
assert all(budget["epsilon_spent"] > 1 for budget in admin.rows("budgets/"))

releases = buyer.rows("releases/")
assert len(releases) == 6
for release in releases:
    for file in release["files"]:
        assert hashlib.sha256(buyer.get(file["url"]).getvalue()).hexdigest() == file["sha256"]
    assert browser.get(url("release", release["id"])).status_code == 200
    provider.read(f"releases/{release['id']}/fidelity/")
    if release["product"].startswith("synthetic"):
        ok(buyer.post("orders/", {"from_release": release["id"]}), 201)

table, traces, draft = (
    next(row["id"] for row in provider.rows(f"datasets/?q={words}") if row["title"] == title)
    for title, words in [("Customers", "plus"), ("Calls", "latitude"), ("Draft", "")]
)
ok(provider.form(f"datasets/{table}/versions/", file=factories.csv_file(rows=50), mode="append"), 201)
ok(provider.form(f"datasets/{traces}/versions/", file=call_records.records(), mode="append"), 201)
ok(provider.post(f"datasets/{draft}/confirm/", {"schema": factories.SCHEMA}))
factories.run_jobs()

assert [order["status"] for order in buyer.rows("orders/")] == ["delivered"] * 9
assert [upload["status"] for upload in provider.rows("uploads/")] == ["listed"] * 5
assert all(provider.read(f"releases/{release['id']}/fidelity/")["status"] == "ready" for release in releases)
assert verify() == []
