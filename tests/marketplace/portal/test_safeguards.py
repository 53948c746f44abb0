from django.urls import reverse

from marketplace.accounts.services import issue_token, user_for_token
from marketplace.datasets import drafts
from tests.support import factories


def test_a_first_row_that_looks_like_data_is_not_listed_unasked(client, provider):
    file = factories.csv_file("47,HIV positive\n" + "".join(f"{row % 60},negative\n" for row in range(2000)))
    draft = factories.dataset(provider, file, schema=None)
    drafts.review(provider, draft, draft.uploads.get().advice["schema"])
    factories.run_jobs()
    client.force_login(provider)
    form = client.get(reverse("portal:review", args=[draft.pk])).context["form"]
    assert "HIV positive" in form["names_are_public"].label


def test_only_an_admin_removes_a_member_and_that_ends_their_tokens(client, admin, provider, buyer):
    secret, address = issue_token(buyer, "laptop")[1], reverse("portal:deactivate", args=[buyer.membership.pk])
    client.force_login(provider)
    assert client.post(address).status_code == 403
    client.force_login(admin)
    assert client.get(address).status_code == 200
    assert user_for_token(secret) == buyer
    client.post(address)
    assert user_for_token(secret) is None


def test_columns_named_like_a_schemas_own_parts_do_not_change_its_pages(db, client, short_simulations):
    both, domain = factories.member(provider=True, buyer=True), {"constraints": {"enum": ["a", "b"]}}
    schema = {"fields": [{"name": name} | domain for name in ("person", "mobility")]}
    file = factories.csv_file("person,mobility\n" + "a,b\n" * 300)
    dataset = factories.dataset(both, file, schema=schema, base_price=0, price_per_epsilon=0)
    release = factories.release(both, dataset)
    client.force_login(both)
    for page, pk, expected, wrong in (
        ("manage", dataset.pk, "Add a version", "Gateway"),
        ("withdraw", dataset.pk, "Buyers keep", "Your gateway"),
        ("release", release.pk, "Other relations", "drawn independently"),
    ):
        text = client.get(reverse(f"portal:{page}", args=[pk])).text
        assert (expected in text, wrong in text) == (True, False), page
