"""A page of the catalogue as DCAT 3 in JSON-LD. It reads only what a listing shows to everyone."""

from typing import Any

from django.core.paginator import Page
from django.http import HttpRequest
from django.urls import reverse
from rest_framework.utils.urls import replace_query_param

from marketplace.datasets.models import Column, Dataset
from mechanisms.releases.free_sample import sample_columns
from mechanisms.schema.model import Schema

MEDIA_TYPE = "application/ld+json"

_LINKS = [
    *("dcat:accessService", "dcat:accessURL", "dcat:downloadURL", "dcat:endpointDescription", "dcat:endpointURL"),
    *("dcat:landingPage", "dcat:mediaType", "dct:accessRights", "dct:conformsTo", "dct:source"),
    "dct:accrualPeriodicity",
    *("hydra:first", "hydra:last", "hydra:next", "hydra:previous"),
]
_CONTEXT = {
    "adms": "http://www.w3.org/ns/adms#",
    "csvw": "http://www.w3.org/ns/csvw#",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "geo": "http://www.opengis.net/ont/geosparql#",
    "hydra": "http://www.w3.org/ns/hydra/core#",
    "schema": "https://schema.org/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    **{link: {"@type": "@id"} for link in _LINKS},
    **{day: {"@type": "xsd:date"} for day in ("dct:issued", "dct:modified", "dcat:startDate", "dcat:endDate")},
    "dcat:bbox": {"@type": "geo:wktLiteral"},
    "csvw:column": {"@container": "@list"},
}
_RESTRICTED = "http://publications.europa.eu/resource/authority/access-right/RESTRICTED"
_FREQUENCY = "http://publications.europa.eu/resource/authority/frequency/"
_FREQUENCY_CODES = {"yearly": "ANNUAL", "irregular": "IRREG"}  # the others are spelt as here
_CSV = "https://www.iana.org/assignments/media-types/text/csv"


def catalogue_page(request: HttpRequest, page: "Page[Dataset]") -> dict[str, Any]:
    """Every page describes the same catalogue, so the pages add up to one graph."""
    address = _address(request, "api:dcat")
    service = {
        "@id": f"{address}#api",
        "@type": "dcat:DataService",
        "dct:title": "Stoa's REST API",
        "dcat:endpointURL": address.rpartition("/")[0] + "/",
        "dcat:endpointDescription": _address(request, "api:schema"),
    }
    return {
        "@context": _CONTEXT,
        "@id": address,
        "@type": "dcat:Catalog",
        "dct:title": f"Stoa at {request.get_host()}",
        "dct:description": "Data sets from which differentially private releases can be ordered.",
        "dct:conformsTo": "https://www.w3.org/TR/vocab-dcat-3/",
        "dcat:service": service,
        "dcat:dataset": [_dataset(request, dataset, service["@id"]) for dataset in page],
        "hydra:totalItems": page.paginator.count,
        "hydra:view": _view(request, page),
    }


def _view(request: HttpRequest, page: "Page[Dataset]") -> dict[str, str]:
    numbers = {"@id": page.number, "hydra:first": 1, "hydra:last": page.paginator.num_pages}
    if page.has_previous():
        numbers["hydra:previous"] = page.number - 1
    if page.has_next():
        numbers["hydra:next"] = page.number + 1
    links = {link: replace_query_param(request.build_absolute_uri(), "page", at) for link, at in numbers.items()}
    return {"@type": "hydra:PartialCollectionView", **links}


def _dataset(request: HttpRequest, dataset: Dataset, service: str) -> dict[str, Any]:
    assert dataset.latest
    address, schema = _address(request, "api:dataset-detail", dataset.pk), dataset.latest.schema
    sample = _address(request, "api:dataset-sample", dataset.pk)
    columns = {column.name: column for column in dataset.columns}
    described = {
        "@id": address,
        "@type": "dcat:Dataset",
        "dct:identifier": str(dataset.pk),
        "dct:title": dataset.title,
        "dct:description": dataset.description or dataset.title,
        "dct:publisher": {
            "@id": f"urn:uuid:{dataset.provider_id}",
            "@type": "foaf:Organization",
            "foaf:name": dataset.provider.name,
        },
        "dct:issued": dataset.created_at.date().isoformat(),
        "dct:modified": dataset.latest.created_at.date().isoformat(),
        "dct:accessRights": _RESTRICTED,
        "dcat:version": str(dataset.latest.number),
        "dcat:keyword": [*dict.fromkeys([schema.kind, "differential privacy", *dataset.tags])],
        "dcat:landingPage": _address(request, "portal:listing", dataset.pk),
        "dcat:distribution": {
            "@id": f"{address}#releases",
            "@type": "dcat:Distribution",
            "dct:title": "Differentially private releases, made to order",
            "dct:description": f"An order costs {dataset.base_price} credits + {dataset.price_per_epsilon} for each ε.",
            "dct:license": {"@type": "dct:LicenseDocument", "dct:description": dataset.licence},
            "dcat:accessURL": _address(request, "portal:listing", dataset.pk),
            "dcat:accessService": service,
        },
        "adms:sample": {
            "@id": f"{address}#sample",
            "@type": "dcat:Distribution",
            "dct:title": "Dummy rows, made from the public schema alone",
            "dcat:accessURL": sample,
            "dcat:downloadURL": sample,
            "dcat:mediaType": _CSV,
            "csvw:tableSchema": {
                "@type": "csvw:Schema",
                "csvw:column": [_column(name, columns.get(name)) for name in sample_columns(schema)],
            },
        },
        **_box(schema),
    }
    period = zip(("dcat:startDate", "dcat:endDate"), dataset.period, strict=True)
    if days := {end: str(day) for end, day in period if day}:
        described["dct:temporal"] = {"@type": "dct:PeriodOfTime", **days}
    if frequency := dataset.update_frequency:
        described["dct:accrualPeriodicity"] = _FREQUENCY + _FREQUENCY_CODES.get(frequency, frequency.upper())
    if peer := dataset.provider.peer:
        described["dct:source"] = f"{peer.address.rstrip('/')}{reverse('api:dataset-detail', args=[dataset.remote_id])}"
    return described


def _column(name: str, column: Column | None) -> dict[str, str]:
    notes = {"dct:description": column.description, "schema:unitText": column.unit} if column else {}
    return {"@type": "csvw:Column", "csvw:title": name} | {term: text for term, text in notes.items() if text}


def _box(schema: Schema) -> dict[str, Any]:
    """Of mobility data."""
    if not (roles := schema.mobility):
        return {}
    (west, east), (south, north) = schema.limits(roles.longitude), schema.limits(roles.latitude)
    corners = ((west, south), (east, south), (east, north), (west, north), (west, south))
    return {
        "dct:spatial": {
            "@type": "dct:Location",
            "dcat:bbox": f"POLYGON(({', '.join(f'{x} {y}' for x, y in corners)}))",
        },
    }


def _address(request: HttpRequest, name: str, *args: object) -> str:
    return request.build_absolute_uri(reverse(name, args=args))
