"""Any order of holds, charges, frees, changes of cap and hold-backs, against a model in plain integers."""

from decimal import Decimal

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from marketplace.care import cap_changes
from marketplace.core.errors import BudgetExceeded, Conflict
from marketplace.ledger import caps, spending
from marketplace.ledger.models import Ledger
from marketplace.operations.verification import verify
from tests.support import factories as make

LIMITS = spending.Limits(max_order_epsilon=Decimal(3), buyer_share=Decimal("0.75"))
SETTINGS = settings(
    max_examples=15,
    stateful_step_count=30,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
epsilons = st.sampled_from(["1", "2", "0.1", "1.333333", "0.001", "3", "4"]).map(Decimal)


class Books(RuleBasedStateMachine):
    def __init__(self, admin, provider, buyers):
        super().__init__()
        self.admin, self.provider, self.buyers = admin, provider, buyers
        self.holds, self.charged, self.ended, self.held_back = [], [], [], 0

    @initialize(epsilon=epsilons, delta=st.sampled_from([0, 1e-9]))
    def open(self, epsilon, delta):
        self.ledger = caps.open_ledger(self.provider, epsilon, delta)
        self.cap = self.highest = self.cost(epsilon)

    def cost(self, epsilon):
        return self.ledger.terms.cost(epsilon).units

    def taken(self, buyer=None):
        return sum(hold.units for hold in self.holds + self.charged if not buyer or hold.by == buyer)

    def spent(self):
        return sum(hold.units for hold in self.charged)

    @rule(who=st.integers(0, 1), epsilon=st.none() | epsilons)
    def hold(self, who, epsilon):
        """With no ε, the largest on offer, which must fit."""
        buyer = self.buyers[who]
        offered = spending.largest_order(self.ledger, LIMITS, buyer.organisation)[0]
        epsilon = epsilon or offered or Decimal("0.001")
        room = min(self.cap - self.taken() - self.held_back, int(self.cap * LIMITS.buyer_share) - self.taken(buyer))
        try:
            self.holds.append(spending.hold_for_order(buyer, self.ledger, buyer.organisation, epsilon, LIMITS, ""))
            granted = True
        except BudgetExceeded:
            granted = False
        assert granted == (epsilon <= offered) == (self.cost(epsilon) <= room and epsilon <= LIMITS.max_order_epsilon)

    @precondition(lambda self: self.holds)
    @rule(at=st.sampled_from([0, -1]))
    def charge(self, at):
        fits = self.spent() + self.holds[at].units <= self.cap
        assert bool(spending.charge(self.holds[at])) == fits
        if fits:
            self.ended.append(self.holds[at])
            self.charged.append(self.holds.pop(at))

    @precondition(lambda self: self.holds)
    @rule(at=st.sampled_from([0, -1]))
    def free(self, at):
        self.ended.append(self.holds.pop(at))
        spending.free(self.ended[-1])

    @precondition(lambda self: self.ended)
    @rule()
    def free_what_has_ended(self):
        with pytest.raises(IntegrityError), transaction.atomic():
            spending.free(self.ended[-1])

    @rule(epsilon=epsilons, consented=st.booleans())
    def change_cap(self, epsilon, consented):
        request = cap_changes.change_cap(self.provider, self.ledger, epsilon)
        assert bool(request) == (self.cost(epsilon) > self.cap)
        if request:
            (caps.consent if consented else caps.decline)(self.admin, request)
        if consented or not request:
            self.held_back = self.held_back * self.cost(epsilon) // self.cap
            self.cap = self.cost(epsilon)
            self.highest = max(self.highest, self.cap)

    @rule(share=st.sampled_from(["0", "0.25", "0.5", "1"]).map(Decimal))
    def hold_back(self, share):
        units = int(self.cap * share)
        if units <= max(self.held_back, self.cap - self.taken()):
            caps.hold_back(self.provider, self.ledger, share)
            self.held_back = units
        else:
            with pytest.raises(Conflict):
                caps.hold_back(self.provider, self.ledger, share)

    @invariant()
    def the_totals_are_the_models_and_within_the_guarantee(self):
        ledger = self.ledger = Ledger.objects.get(pk=self.ledger.pk)
        totals = ledger.cap_units, ledger.spent_units, ledger.held_units, ledger.reserved_units
        assert totals == (self.cap, self.spent(), self.taken() - self.spent(), self.held_back)
        assert ledger.spent_units <= self.cost(ledger.highest_epsilon_cap) == self.highest


def play(admin, provider):
    buyers = [make.buyer(0), make.buyer(0)]
    run_state_machine_as_test(lambda: Books(admin, provider, buyers), settings=SETTINGS)


def test_no_sequence_of_ledger_calls_overspends_or_refuses_a_fair_order(admin, provider):
    play(admin, provider)
    assert Ledger.objects.filter(spent_units__gt=0).exists()
    assert verify() == []


def test_without_the_guard_of_the_cap_some_sequence_overspends(admin, provider, monkeypatch):
    def unguarded(ledger, units):
        return Ledger.objects.filter(pk=ledger.pk).update(held_units=F("held_units") + units)

    monkeypatch.setattr(spending, "reserve_budget", unguarded)
    with pytest.raises(AssertionError):
        play(admin, provider)
