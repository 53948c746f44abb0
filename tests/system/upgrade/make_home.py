"""Fills STOA_HOME with one of each thing that users store. Run it with a release's checkout, and pack the folder:

PYTHONPATH=RELEASE STOA_HOME=home python make_home.py
tar -czf homes/COMMIT.tar.gz --owner 0 --group 0 -C home stoa.sqlite3 files tokens.json
"""

import json

from marketplace.cli.node import set_up_django

set_up_django()

import members
from django.conf import settings
from django.db import connection
from tests.market import calls, factories

from marketplace.accounts.services import issue_token
from marketplace.datasets import drafts, erasure, services

provider, buyer = factories.provider(), factories.buyer()
terms = {"epsilon_cap": 10, "buyer_share": 1}
table = factories.dataset(provider, **terms)
traces = factories.dataset(
    provider, calls.records(), towers=calls.towers(), schema=calls.SCHEMA, title="Calls", **terms
)
factories.dataset(provider, factories.csv_file(rows=200), schema=None, title="Draft")
for dataset, product, options in [
    (table, "synthetic-table", {"rows": 50}),
    (table, "clusters", {"k": 2}),
    (table, "decision-tree", {"label": "plan"}),
    (table, "attribute-ranking", {"label": "plan"}),
    (traces, "synthetic-mobility", {"people": 10, "days": 1}),
    (traces, "lbs-cache", {}),
]:
    assert factories.release(buyer, dataset, product=product, options=options)

gym = factories.provider()
visits = factories.dataset(gym, members.visits(1), schema=members.SCHEMA, title="Members", **terms)
services.add_version(gym, visits, members.visits(2), "append")
erasure.erase_people(gym, visits, ["GYM0005"])
factories.dataset(gym, members.visits(1, gym=1), schema=None, title="Proposed")
drafts.review(gym, factories.dataset(gym, members.visits(1, gym=2), schema=None, title="Profiled"), members.SCHEMA)
assert factories.release(factories.buyer(), visits, options={"rows": 50})

factories.order(buyer, table)  # it is left in the queue
users = {"provider": provider, "buyer": buyer, "admin": factories.admin(), "gym": gym}
tokens = {role: issue_token(user, "upgrade")[1] for role, user in users.items()}
(settings.STOA_HOME / "tokens.json").write_text(json.dumps(tokens))
connection.cursor().execute("VACUUM")
connection.close()
