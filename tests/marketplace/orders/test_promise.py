"""The parts of the promise that no other test holds."""

import json

from marketplace.ledger import spending
from marketplace.ledger.models import Answer
from mechanisms.privacy import mapping
from mechanisms.privacy.samplers import ExactNoise
from tests.support import factories as make


def test_an_order_is_charged_before_its_first_read(buyer, monkeypatch):
    order, sums, ends = make.order(buyer, make.dataset(), product="clusters"), mapping.ThreadMapper.sums, []

    def watched(mapper, queries):
        ends.append(getattr(spending.settlement_of(order.budget_hold), "kind", None))
        return sums(mapper, queries)

    monkeypatch.setattr(mapping.ThreadMapper, "sums", watched)
    assert (make.finished(order).status, set(ends)) == ("delivered", {"charge"})


def test_a_sale_draws_every_answer_from_the_exact_samplers(buyer, monkeypatch):
    add, drawn = ExactNoise.add, []

    def watched(source, exact, noise):
        assert noise.scale > 0
        drawn.append(add(source, exact, noise))
        return drawn[-1]

    monkeypatch.setattr(ExactNoise, "add", watched)
    assert make.release(buyer, make.dataset(), product="clusters")
    journalled = [each for answer in Answer.objects.order_by("created_at", "step") for each in json.loads(answer.json)]
    assert journalled == [each.tolist() for each in drawn] != []
