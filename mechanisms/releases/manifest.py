"""`release.json`: what a release is, and its guarantee. The keys are written in the order of the fields here."""

import json
from pathlib import Path
from typing import Any, Literal

import pydantic

from mechanisms.errors import InputError, explain
from mechanisms.format_versions import Format
from mechanisms.privacy.budget import Currency
from mechanisms.schema.model import Schema

FORMAT = Format(version=1)
MANIFEST = "release.json"


class _Part(pydantic.BaseModel):
    # A peer with a later Stoa may state more, and a derived release passes that on.
    model_config = pydantic.ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, serialize_by_alias=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Paid(_Part):
    currency: Currency
    units: int


class Spent(_Part):
    """One step's budget, in the currency that was paid."""

    step: str
    epsilon: float = 0
    rho: float = 0
    shared: bool = False
    """It was measured for an earlier order, and this release rests on the same noisy answer."""


class Bounding(_Part):
    rows_a_person: int
    share_of_people_scaled_down: float
    share_of_rows_cut_off: float
    share_of_people_at_row_limit: float


class GroundFacts(_Part):
    """What the provider had made public about the land, and this release was written with."""

    points: int
    places: int
    outline: bool
    edition: str = ""


class Named(_Part):
    id: str = ""
    title: str


class JointDataset(Named):
    provider: str = ""
    node: str | None = None
    version: int = 1
    epsilon: float
    delta: float
    budget: Paid


class Composed(_Part):
    person_in: int
    epsilon: float
    delta: float
    budget: Paid


class JointGuarantee(_Part):
    datasets: list[JointDataset]
    composed: list[Composed]


class Manifest(_Part):
    id: str | None = None
    trial: bool = False
    dataset: Named | None = None
    version: int | None = None
    created_at: str | None = None
    derived_from: str | None = None
    people: int | None = None
    """A trial's noisy head count. A sale's is on its listing."""
    people_error: int | None = None
    product: str
    options: dict[str, Any]
    period: str | None = None
    """The days that it covers, if not all. A derived release keeps its source's."""
    format: int = 1
    unit: Literal["person"]
    person: str
    epsilon: float
    """Of a joint release, this is for a person in only one of the data sets."""
    delta: float
    budget: Paid
    steps: list[Spent]
    from_listing: list[str] | None = None
    """What it took from the public listing, beside the schema."""
    bounding: Bounding | None = None
    shares_cut_off: dict[str, float] | None = None
    """By measure, how much of what people add the bound cut off. The estimates and intervals allow for it."""
    error_reached: float | None = None
    """Of a period: the error in its quote's measure, as the noisy answers show it. Later periods' quotes go by it."""
    ground: GroundFacts | None = None
    declared_domains: list[str] | None = None
    written_schema: dict[str, Any] = pydantic.Field(alias="schema")
    joint: JointGuarantee | None = None
    derived: bool = False

    @property
    def public_schema(self) -> Schema:
        return Schema.parse(self.written_schema)


def read_manifest(release: Path) -> Manifest:
    try:
        return Manifest.model_validate(FORMAT.parse((release / MANIFEST).read_bytes(), MANIFEST))
    except pydantic.ValidationError as error:
        raise InputError(f"{MANIFEST} is not as Stoa wrote it. {explain(error)} Download it again.") from None


def write_manifest(manifest: Manifest, out: Path) -> None:
    (out / MANIFEST).write_text(json.dumps(manifest.to_json(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
