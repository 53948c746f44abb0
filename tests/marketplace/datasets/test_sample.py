import io

import pandas
import pytest
from django.urls import reverse

from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

TRACES = {
    "fields": [
        {"name": "x", "type": "number", "constraints": {"minimum": -0.3, "maximum": 0.1}},
        {"name": "y", "type": "number", "constraints": {"minimum": 51.4, "maximum": 51.6}},
        {
            "name": "seen",
            "type": "datetime",
            "constraints": {"minimum": "2024-06-01T00:00:00", "maximum": "2024-06-07T00:00:00"},
        },
        {"name": "phone"},
    ],
    "privacy": {"person": "phone"},
    "mobility": {"time": "seen", "latitude": "y", "longitude": "x", "timezone": "Europe/London"},
}


def traces():
    rows = "".join(f"0.0{at % 10},51.5{at % 7},2024-06-0{at % 5 + 1}T1{at % 9}:00:00,p{at // 4}\n" for at in range(800))
    return factories.dataset(file=factories.csv_file(f"x,y,seen,phone\n{rows}"), schema=TRACES)


@pytest.mark.usefixtures("short_simulations")
@pytest.mark.parametrize(
    ("listed", "product", "options"),
    [(traces, "synthetic-mobility", {"people": 30, "days": 3}), (factories.dataset, "synthetic-table", {})],
)
def test_code_written_for_the_sample_reads_the_release(listed, product, options, buyer):
    dataset, api = listed(), Api(buyer)
    release = factories.release(buyer, dataset, product=product, options=options)
    text = api.get(f"datasets/{dataset.pk}/sample/").content
    assert signed_in(buyer).get(url("sample", dataset.pk)).content == text
    sample = pandas.read_csv(io.BytesIO(text))
    bought = pandas.read_csv(io.BytesIO(api.get(f"releases/{release.pk}/files/data.csv").getvalue()))
    assert list(sample.dtypes.items()) == list(bought.dtypes.items())
    described = api.read(reverse("api:dcat"))["dcat:dataset"][0]["adms:sample"]["csvw:tableSchema"]["csvw:column"]
    assert [column["csvw:title"] for column in described] == list(bought)
    if "time" in bought:
        assert {time[19:] for time in sample.time} == {"+01:00"} >= {time[19:] for time in bought.time}
        assert (sample.latitude.between(51.4, 51.6) & sample.longitude.between(-0.3, 0.1)).all()
