from django.urls import reverse

from marketplace.accounts.services import issue_token, user_for_token
from marketplace.datasets import drafts
from tests.market import factories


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
