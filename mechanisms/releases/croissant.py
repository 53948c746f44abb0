"""Croissant 1.0 metadata for a release. It opens no file, so it holds only what the release's owner already has."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from mechanisms.releases.contract import Product
from mechanisms.releases.manifest import Manifest
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

FILE = "croissant.json"

_TERMS = [
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty", "fileSet", "format"),
    *("includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet", "references"),
    *("regex", "repeated", "replace", "samplingRate", "separator", "source", "subField", "transform"),
]
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _TERMS},
}
_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".geojson": "application/geo+json",
    ".json": "application/json",
    ".parquet": "application/x-parquet",
    ".svg": "image/svg+xml",
}
_DATA_TYPES = {
    "string": "sc:Text",
    "integer": "sc:Integer",
    "number": "sc:Float",
    "boolean": "sc:Boolean",
    "date": "sc:Date",
    "datetime": "sc:DateTime",
    "time": "sc:Time",
}


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Publication:
    """What is known of a release besides its files."""

    product: Product[Any, Any]
    options: Mapping[str, Any]
    schema: Schema
    titles: Sequence[str]
    """Of the data sets that it was made from."""
    providers: Sequence[str]
    licence: str
    version: int
    day: date
    keywords: Sequence[str] = ()
    notes: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The provider's description and unit, by the name of a data set's column."""


def describe(release: Publication, manifest: Manifest, files: Sequence[File]) -> bytes:
    """Files are named by relative addresses, so the result loads from whichever folder holds them."""
    name = f"{release.product.name} release of {', '.join(release.titles)}"
    guarantee = {"unit": manifest.unit, "epsilon": manifest.epsilon, "delta": manifest.delta}
    if manifest.joint and len(release.titles) > 1:
        for composed in manifest.joint.composed:
            where = f"for a person in {composed.person_in} data sets"
            guarantee |= {f"epsilon {where}": composed.epsilon, f"delta {where}": composed.delta}
    stated = ", ".join(f"{key} = {value}" for key, value in guarantee.items())
    tables = release.product.tables(release.schema, release.options)
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": name,
        "description": f"A differentially private release ({stated}). release.json states the whole guarantee.",
        "additionalProperty": [
            {"@type": "sc:PropertyValue", "name": key, "value": value} for key, value in guarantee.items()
        ],
        "creator": [{"@type": "sc:Organization", "name": provider} for provider in release.providers],
        "license": {"@type": "sc:CreativeWork", "name": "Licence", "description": release.licence},
        **({"keywords": [*release.keywords]} if release.keywords else {}),
        "url": "release.json",
        "version": f"{release.version}.0.0",
        "datePublished": release.day.isoformat(),
        **({"temporalCoverage": manifest.period.rpartition("=")[2]} if manifest.period else {}),
        "citeAs": f"{name}, version {release.version}, {release.day.isoformat()}.",
        "distribution": [_file_object(file) for file in files],
        "recordSet": [_record_set(file.name, tables[file.name], release) for file in files if file.name in tables],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def _file_object(file: File) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": file.name,
        "name": file.name,
        "contentUrl": file.name,
        "contentSize": f"{file.size} B",
        "encodingFormat": _MEDIA_TYPES.get(PurePath(file.name).suffix, "application/octet-stream"),
        "sha256": file.sha256,
    }


def _record_set(file: str, columns: Iterable[Field], release: Publication) -> dict[str, Any]:
    name = PurePath(file).stem
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{_segment(column.name)}",
            "name": column.name,
            **_described(column, release),
            "dataType": _DATA_TYPES[column.type],
            "source": {"fileObject": {"@id": file}, "extract": {"column": column.name}},
        }
        for column in columns
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _described(column: Field, release: Publication) -> dict[str, str]:
    """A product's own column may share a name with one of the data set's, and has its own description then."""
    is_theirs = any(
        (each.name, each.description) == (column.name, column.description) for each in release.schema.fields
    )
    description, unit = (is_theirs and release.notes.get(column.name)) or (column.description, "")
    return {"description": description or column.title or column.name} | ({"unitText": unit} if unit else {})


def _segment(name: str) -> str:
    """An id is an IRI, in which a space is not allowed, and a slash or ".." would lead to another id."""
    return re.sub(r"[^\w.-]", lambda found: quote(found[0], safe=""), name) if name.strip(".") else "%2E" * len(name)
