"""A node with one of everything. All that users type is hostile, and every raw file holds planted values."""

import re
from types import SimpleNamespace
from unittest.mock import patch

from django.core import mail

from marketplace.accounts import addresses, invitations, member_requests, sign_ups
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Organisation, User
from marketplace.billing import services as billing
from marketplace.care import cap_changes, erasure
from marketplace.datasets import drafts
from marketplace.datasets import services as datasets
from marketplace.federation.peers import services
from marketplace.gateway import services as gateways
from marketplace.gateway.models import Gateway
from marketplace.operations import stops
from marketplace.orders import exhibits
from marketplace.orders import services as orders
from marketplace.orders.fidelity import fidelity_of
from marketplace.orders.quotes import OrderRequest
from marketplace.subscriptions import services as subscriptions
from marketplace.subscriptions.quoting import SubscriptionRequest
from tests.marketplace.federation.peers.other import public_key_of
from tests.support import call_records, factories
from tests.support.factories import csv_file, finished, run_jobs

MARKUP = "<script>hostile"
HOSTILE = f"=1+1\"'>{MARKUP};--%s{{{{7}}}}"
LINES = f"{HOSTILE}\r\nX-Hostile: 1"
NUMBER_COLUMN, CATEGORY_COLUMN = f"{HOSTILE} n", f"{HOSTILE} c"
PLANTED = "zebra-keeper", "987654321"
SCHEMA = {
    "fields": [
        {"name": "who"},
        {"name": NUMBER_COLUMN, "type": "integer", "constraints": {"minimum": 0, "maximum": 100}},
        {"name": CATEGORY_COLUMN, "constraints": {"enum": [HOSTILE, "plain"]}},
        {"name": "job"},
    ],
    "privacy": {"person": "who", "maxRowsPerPerson": 1},
}


def table():
    """One person has the planted values as id, number and categories, and another has a word for a number."""
    word, number = PLANTED
    rows = [
        ["who", NUMBER_COLUMN, CATEGORY_COLUMN, "job"],
        [word, number, word, word],
        [number, word, "plain", "nurse"],
        *([f"p{at}", str(at % 2 * 90), (HOSTILE, "plain")[at % 2], "nurse"] for at in range(1500)),
    ]
    lines = (",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    return csv_file("\n".join(lines), name=f"{HOSTILE}.csv")


def misfit():
    return csv_file("age,plan\n" + f"{PLANTED[0]},{PLANTED[1]}\n" * 50)


def cast():
    """The users, by the letters of `rules`."""
    admin = factories.admin()
    seller, customer = (accounts.create_organisation(admin, f"{HOSTILE} {name}") for name in ("seller", "customer"))
    users = {
        "P": factories.member(seller, provider=True),
        "C": factories.member(seller, buyer=True),
        "B": factories.member(customer, buyer=True),
        "p": factories.provider(),
        "b": factories.buyer(),
        "A": admin,
        "U": User.objects.create_user("newcomer", "newcomer@example.org", factories.PASSWORD),
    }
    sign_ups.found(users["U"], HOSTILE, provider=True, buyer=True)
    for letter, user in users.items():
        addresses.set_verified(user, f"{user.username}@example.org")
        if letter in "BC":
            billing.top_up(admin, user.organisation, 10_000, HOSTILE)
    return users


def build(products=("clusters", "decision-tree", "attribute-ranking")):
    """`subjects` has an id for each kind of thing that a URL can name. The provider is P, and the buyer B."""
    users = cast()
    provider, buyer, admin = users["P"], users["B"], users["A"]
    words = {"title": HOSTILE, "description": LINES, "licence": LINES}
    listed = factories.dataset(provider, table(), schema=SCHEMA, epsilon_cap=8, **words)
    draft = factories.dataset(provider, table(), schema=None, **words)
    drafts.review(provider, draft, SCHEMA)
    failed = factories.dataset(provider, misfit(), **words)
    manual = factories.dataset(provider, approval="manual", versions=2, **words)
    datasets.add_version(provider, manual, misfit(), mode="append", fresh_budget=True)
    held = datasets.add_version(provider, manual, csv_file(f"age,plan\n{PLANTED[1]},{PLANTED[0]}\n"), "replace")
    traces = factories.dataset(
        provider, call_records.records(), schema=call_records.SCHEMA, towers=call_records.towers(), **words
    )
    service = gateways.allow_service(admin, HOSTILE, "https://places.invalid/collections/cafes")
    Gateway.objects.create(dataset=traces, service=service)

    release = factories.release(buyer, listed, options={"rows": 50})
    derived = finished(orders.place(buyer, OrderRequest(from_release=release.pk, options={"rows": 50}))).release
    notes = {NUMBER_COLUMN: {"description": LINES, "unit": HOSTILE}}
    datasets.update_offer(provider, listed, notes, public=True, tags=[HOSTILE])
    exhibits.choose(provider, listed, releases=[release.pk])
    options = {"clusters": {"k": 2}}
    others = [
        factories.release(buyer, listed, product=name, options=options.get(name, {"label": CATEGORY_COLUMN}))
        for name in products
    ]
    with patch("marketplace.orders.kinds.new.release_stages", side_effect=ValueError(*PLANTED)):
        broken = finished(factories.order(buyer, listed, 0.1))
    orders.reject(provider, rejected := factories.order(buyer, manual), LINES)
    standing = SubscriptionRequest(manual.pk, "synthetic-table", 1)
    subscriptions.end(buyer, ended := subscriptions.subscribe(buyer, standing), LINES)
    erasure.erase_people(provider, listed, people=[PLANTED[1]])
    run_jobs()
    fidelity_of(provider, release)
    run_jobs()
    stops.freeze(admin, traces, HOSTILE)
    invitation = invitations.invite(buyer, "colleague@example.org", buyer=True)
    secret = re.search(r"/invitations/([\w-]+)/", mail.outbox[-1].body)[1]

    things = {
        "listed": listed,
        "draft": draft,
        "failed": failed,
        "manual": manual,
        "traces": traces,
        "upload": listed.uploads.get(),
        "held": held,
        "ledger": listed.ledger,
        "unspent": draft.ledger,
        "raise": cap_changes.change_cap(provider, listed.ledger, 9, HOSTILE),
        "order": factories.order(buyer, manual),
        "subscribed": subscriptions.subscribe(buyer, standing),
        "ended": ended,
        "broken": broken,
        "rejected": rejected,
        "delivered": release.orders.get(),
        "release": release,
        "derived": derived,
        "peer": services.add(admin, HOSTILE, "https://clinic.invalid", public_key_of("clinic")),
        "service": service,
        "sign-up": Organisation.objects.get(is_approved=False),
        "invitation": invitation,
        "token": accounts.issue_token(buyer, HOSTILE)[0],
        "app-token": gateways.issue_token(provider, traces, HOSTILE)[0],
        "top-up": billing.top_up(admin, buyer.organisation, 1, HOSTILE),
        "customer": buyer.organisation,
        "member": buyer.membership,
        "user": buyer,
        "newcomer": member_requests.add_or_ask(admin, buyer.organisation, "asked", factories.PASSWORD, buyer=True),
        "admin": accounts.create_admin("second", factories.PASSWORD),
    }
    with patch("marketplace.accounts.action_log.record"):  # U could make no token, so no event would name them
        tokens = {letter: accounts.issue_token(user, "tests")[1] for letter, user in users.items()}
    return SimpleNamespace(
        users=users,
        tokens=tokens,
        subjects={name: str(thing.pk) for name, thing in things.items()},
        releases=[release, derived, *others],
        secret=secret,
    )
