from decimal import Decimal

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, connection, transaction

from marketplace.accounts import services as accounts
from marketplace.billing.models import Transfer, Wallet
from marketplace.care import cap_changes
from marketplace.core.errors import BudgetExceeded, Conflict, Forbidden
from marketplace.ledger import caps, spending
from marketplace.ledger.models import Answer, Entry, Ledger
from marketplace.operations.verification import verify
from tests.support import factories as make


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("model", [Entry, Transfer, Answer])
def test_the_database_refuses_to_rewrite_history(model):
    make.dataset()
    make.buyer()
    for statement in ("UPDATE {} SET created_at = created_at", "DELETE FROM {}"):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement.format(model._meta.db_table))


def test_ten_tenths_fit_a_pure_budget_of_one(provider, buyer):
    ledger, limits = caps.open_ledger(provider, 1, 0), spending.Limits(Decimal(1), Decimal(1))
    for _ in range(10):
        assert spending.charge(spending.hold_for_order(buyer, ledger, buyer.organisation, Decimal("0.1"), limits, ""))
    with pytest.raises(BudgetExceeded):
        spending.hold_for_order(buyer, ledger, buyer.organisation, Decimal("0.001"), limits, "")


def test_a_cap_rises_only_with_an_admins_recorded_consent(admin, provider):
    ledger = caps.open_ledger(provider, 2)
    withdrawn = cap_changes.change_cap(provider, ledger, 9)
    request = cap_changes.change_cap(provider, ledger, 3)
    with pytest.raises(Forbidden):
        caps.consent(provider, request)
    with pytest.raises(Conflict):
        caps.consent(admin, withdrawn)
    assert Ledger.objects.get().epsilon_cap == 2
    caps.consent(admin, request)
    assert (Ledger.objects.get().epsilon_cap, ledger.entries.first().consented_by, verify()) == (3, admin, [])


def test_verify_notices_altered_totals_and_files(buyer):
    file = make.release(buyer, make.dataset()).files.get(name="data.csv")
    Ledger.objects.update(spent_units=0)
    Wallet.objects.update(available_cents=1)
    default_storage.delete(file.key)
    default_storage.save(file.key, ContentFile(b"altered"))
    for problem, cause in zip(verify(), ["spent_units", "available", "checksum"], strict=True):
        assert cause in problem


def test_a_token_is_stored_hashed_and_stops_working_once_revoked(provider, buyer):
    token, secret = accounts.issue_token(buyer, "laptop")
    assert secret not in str(list(buyer.tokens.values()))
    assert (accounts.user_for_token(secret), accounts.user_for_token(token.digest)) == (buyer, None)
    with pytest.raises(Forbidden):
        accounts.revoke_token(provider, token)
    accounts.revoke_token(buyer, token)
    assert accounts.user_for_token(secret) is None
