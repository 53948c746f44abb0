from marketplace.care import availability
from marketplace.datasets.models import Dataset
from marketplace.subscriptions.models import Subscription
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import subscribers
from tests.support.subscribers import publish, state, subscribe


def change(dataset, **terms):
    Dataset.objects.filter(pk=dataset.pk).update(**terms)


def test_a_buyer_accepts_only_the_licence_that_was_shown(provider, buyer):
    shop, client = subscribers.shop(provider), signed_in(buyer)
    address = url("subscribe", shop.pk, "statistics") + "?epsilon=0.5&measures=rows&period=2024-01-15"
    sent = as_shown(client.get(address).context["form"]) | {"accept": "on"}
    change(shop, licence="New terms")
    again = client.post(address, sent)
    assert "The licence has just changed" in again.text
    sent = as_shown(again.context["form"]) | {"accept": "on"}
    assert "today's price" in client.post(address, sent | {"max_price": "59"}).context["form"].errors["max_price"][0]
    assert not Subscription.objects.exists()
    assert client.post(address, sent).url == client.post(address, sent).url
    made = Subscription.objects.get()
    assert (made.licence, made.own_period, made.max_price, "period" in made.options) == ("New terms", True, 60, False)


def test_a_buyer_resumes_on_the_new_terms_that_the_page_shows(provider, buyer):
    shop, client = subscribers.shop(provider), signed_in(buyer)
    subscription = subscribe(buyer, shop)
    change(shop, licence="New terms", base_price_cents=2_000)
    publish(shop, 2)
    page, resume = client.get(url("subscription", subscription.pk)), url("resume-subscription", subscription.pk)
    assert "New terms" in page.text
    assert "max_price." not in page.text
    sent = as_shown(page.context["form"])
    assert client.post(resume, sent).context["form"].errors.keys() == {"accept"}
    assert client.post(resume, sent | {"accept": "on"}).status_code == 302
    assert (state(subscription), subscription.max_price, subscription.licence) == ("active", 70, "New terms")


def test_a_buyer_is_warned_of_a_price_above_the_top_price_and_can_lower_epsilon(provider, buyer):
    shop, client = subscribers.shop(provider), signed_in(buyer)
    subscription = subscribe(buyer, shop)
    address, resume = url("subscription", subscription.pk), url("resume-subscription", subscription.pk)
    change(shop, base_price_cents=2_000)
    page = client.get(address)
    assert "70.00 credits is above your top price of 60.00" in page.text
    assert "top price" not in signed_in(provider).get(address).text
    sent = as_shown(page.context["form"]) | {"max_price": "60"}
    for bad in ("0.6", "much"):
        assert client.post(resume, sent | {"epsilon": bad}).context["form"].errors.keys() == {"epsilon"}
    assert "above your top price" not in client.post(resume, sent | {"epsilon": "0.25"}, follow=True).text
    assert (state(subscription), subscription.epsilon) == ("active", 0.25)


def test_the_form_starts_with_each_versions_own_period(provider, buyer):
    address = url("subscribe", subscribers.shop(provider).pk, "statistics") + "?epsilon=0.5&measures=rows"
    assert as_shown(signed_in(buyer).get(address).context["form"])["own_period"]


def test_a_provider_sees_it_waiting_but_never_its_top_price(provider, buyer):
    shop, client = subscribers.shop(provider, approval="manual"), signed_in(provider)
    address = url("subscription", subscribe(buyer, shop, max_price=777).pk)
    for page in (url("sales"), url("manage", shop.pk), url("subscriptions")):
        assert address in client.get(page).text
    assert "1 subscription awaits" in client.get(url("datasets")).text
    assert "777.00" not in client.get(address).text
    assert "777.00" in signed_in(buyer).get(address).text


def test_the_page_for_subscribing_says_why_it_cannot(provider, buyer):
    shop, client = subscribers.shop(provider), signed_in(buyer)
    address = url("subscribe", shop.pk, "statistics")
    assert client.get(address).url.startswith(url("buy", shop.pk, "statistics"))
    availability.withdraw(provider, shop)
    assert "was withdrawn" in client.get(address).text
