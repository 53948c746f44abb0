"""Setting a gateway up, over REST and in the portal, and training its predictor."""

import sys
from importlib.util import find_spec
from uuid import uuid4

from marketplace.gateway import services
from marketplace.gateway.models import LocationService, Predictor
from marketplace.jobs import presence
from marketplace.jobs.models import Job, Worker
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.gateway.calls import listed
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories
from tests.support.machine import need

MAPS = {"name": "Maps", "url": "https://maps.example.org/collections/places"}


def test_a_worker_trains_the_predictor_and_only_its_provider_sees_figures(provider, buyer, admin):
    need(find_spec("torch"), "PyTorch")
    town, api = listed(provider), Api(provider)
    path = f"datasets/{town.pk}/gateway/"
    made = ok(api.call("PUT", path, {"k": 4}))
    assert (made["k"], made["training"], made["predictor"]) == (4, "queued", "constant-velocity")
    assert "k-anonymity" in made["guarantee"]
    problem(api.post(f"{path}train/"), 409)
    factories.run_jobs()
    trained = api.read(path)
    assert (trained["training"], trained["progress"], trained["predictor"]) == ("trained", 1, "lstm")
    assert (trained["validation"]["people_trained"], trained["validation"]["people_validated"]) == (18, 2)
    assert "weights" not in str(trained)
    assert "uses the LSTM" in signed_in(provider).get(url("gateway", town.pk)).text
    for other in (buyer, admin, factories.provider()):
        for method, end in (("GET", ""), ("PUT", ""), ("DELETE", ""), ("POST", "train/")):
            problem(Api(other).call(method, path + end, {}), 403)
        assert signed_in(other).get(url("gateway", town.pk)).status_code == 404
    assert ok(api.post(f"{path}train/"))["predictor"] == "lstm"
    assert api.call("DELETE", path).status_code == 204
    assert not Predictor.objects.exists()
    assert not Job.objects.exists()


def test_sparse_records_leave_constant_velocity_and_say_why(provider):
    need(find_spec("torch"), "PyTorch")
    town, client = listed(provider, records=1), signed_in(provider)
    assert "k-anonymity" in client.get(url("gateway", town.pk), follow=True).text
    assert "Waiting for a worker" in client.post(url("gateway-settings", town.pk), {"k": 3}, follow=True).text
    factories.run_jobs()
    shown = client.get(url("gateway", town.pk)).text
    assert "no dense tracks" in shown
    assert "uses constant velocity" in shown


def test_without_pytorch_a_gateway_is_set_up_and_training_says_what_to_install_before_any_job(provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    town, api, client = listed(provider), Api(provider), signed_in(provider)
    made = ok(api.call("PUT", path := f"datasets/{town.pk}/gateway/", {}))
    assert (made["training"], made["predictor"]) == ("failed", "constant-velocity")
    refused = client.post(url("gateway-train", town.pk))
    assert refused.status_code == 409
    shown = client.get(url("gateway", town.pk)).text
    for words in (made["error"], problem(api.post(f"{path}train/"), 409)["detail"], refused.text, shown):
        assert "stoa-market[lbs]" in words
    assert not Job.objects.exists()


def test_a_web_server_needs_no_pytorch_where_a_worker_has_it(provider, monkeypatch):
    town = listed(provider)
    presence.beat("elsewhere", Worker.Pool.JOBS)
    Worker.objects.update(can_train=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert services.set_up(provider, town).training == "queued"
    assert Job.objects.get().task == Job.Task.TRAIN


def test_settings_that_cannot_work_are_refused(provider, buyer, admin):
    town, table, api = listed(provider, places=False), factories.dataset(provider), Api(provider)
    service = str(services.allow_service(admin, **MAPS).pk)
    other_release = str(factories.release(buyer, listed(provider), product="lbs-cache").pk)
    own_release = str(factories.release(buyer, town, product="lbs-cache").pk)
    for body, field in [
        ({}, "service"),
        ({"service": str(uuid4())}, "service"),
        ({"service": MAPS["url"]}, "service"),
        ({"service": service, "k": 1}, "k"),
        ({"service": service, "cache": other_release}, "cache"),
    ]:
        assert problem(api.call("PUT", f"datasets/{town.pk}/gateway/", body), 400)["field"] == field
    problem(api.call("PUT", f"datasets/{table.pk}/gateway/", {"service": service}), 409)
    settings = ok(api.call("PUT", f"datasets/{town.pk}/gateway/", {"service": service, "cache": own_release}))
    assert (settings["service"], settings["cache"]) == (service, own_release)


def test_only_an_admin_allows_or_withdraws_a_service(provider, buyer, admin):
    form = MAPS | {"name_property": "name", "category_property": "amenity"}
    assert signed_in(provider).post(url("location-services"), form).status_code == 403
    assert "must name a collection" in signed_in(admin).post(url("location-services"), form | {"url": "maps"}).text
    assert MAPS["url"] in signed_in(admin).post(url("location-services"), form, follow=True).text
    service = LocationService.objects.get()
    assert Api(provider).rows("location-services/") == [{"id": str(service.pk), "name": "Maps"}]
    problem(Api(buyer).get("location-services/"), 403)
    assert signed_in(provider).post(url("withdraw-service", service.pk)).status_code == 403
    signed_in(admin).post(url("withdraw-service", service.pk))
    assert not LocationService.objects.exists()
