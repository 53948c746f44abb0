"""Fills STOA_HOME with one of each thing that users store. Run it in a checkout of a release, and pack the folder:

STOA_HOME=home python make_home.py && tar -czf homes/COMMIT.tar.gz -C home stoa.sqlite3 files tokens.json
"""

import json

from marketplace.cli.node import set_up_django

set_up_django()

from django.conf import settings  # noqa: E402
from django.db import connection  # noqa: E402

from marketplace.accounts.services import issue_token  # noqa: E402
from tests.market import calls, factories  # noqa: E402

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
factories.order(buyer, table)  # it is left in the queue
users = {"provider": provider, "buyer": buyer, "admin": factories.admin()}
tokens = {role: issue_token(user, "upgrade")[1] for role, user in users.items()}
(settings.STOA_HOME / "tokens.json").write_text(json.dumps(tokens))
connection.cursor().execute("VACUUM")
connection.close()
