"""What a later version's file was read as, and what would go wrong if it went on sale. For the provider alone."""

import json
from enum import StrEnum
from typing import Any, Self

import pydantic


class Kind(StrEnum):
    LATE = "late"
    GAP = "gap"
    EARLY_END = "early_end"
    OUTSIDE = "outside"
    NEW_CATEGORIES = "new_categories"
    MISSING = "missing"
    HELD_ROWS = "held_rows"
    SHRUNK = "shrunk"
    OTHER_PEOPLE = "other_people"
    REPEATING_IDS = "repeating_ids"
    """In a table with no person column. It is a question of privacy, so it cannot be accepted unseen."""
    SAME_PEOPLE = "same_people"
    """As those of a data set on another ledger. Only a fresh budget lets it through."""
    UNREAD = "unread"
    """The file could not be read with this encoding or sheet, so the review has nothing else."""


class Concern(pydantic.BaseModel):
    kind: Kind
    column: str = ""
    problem: str
    period_end: str = ""
    domain: dict[str, Any] = {}
    """A suggestion from the file, rounded or widely shared. It is public only once the provider declares it."""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.column}"

    @property
    def remedy(self) -> str:
        """In the words of the API."""
        if self.period_end:
            return f"Extend the period with period_end={self.period_end}."
        if self.domain:
            return f"Widen it with domains={json.dumps({self.column: self.domain}, ensure_ascii=False)}."
        return {
            Kind.GAP: "Send the missing file first, and then resume this one.",
            Kind.EARLY_END: "Accept it if these rows were missing from that period, or correct period_end.",
            Kind.HELD_ROWS: "Add the others with only_new=true, or use mode=replace.",
            Kind.SHRUNK: "To add these rows, use mode=append.",
            Kind.OTHER_PEOPLE: "To add these people, use mode=append.",
            Kind.REPEATING_IDS: "A listed schema stays as it is, so that takes a new data set on the same ledger.",
            Kind.SAME_PEOPLE: "Add the file to a data set on that ledger, or ask for a fresh budget (fresh_budget).",
        }.get(self.kind, "Check the file.")


class KeptOut(pydantic.BaseModel):
    """Those in the file whose ids were erased. It is no concern, since nothing but readmitting lets them in."""

    rows: int
    people: int
    some_ids: list[str]


class Review(pydantic.BaseModel):
    rows: int
    people: int
    notes: list[str]
    some_rows: list[list[str]]
    """As they were read, in the order of the schema's fields. Missing is empty."""
    concerns: list[Concern]
    kept_out: KeptOut | None = None

    @classmethod
    def of_unread(cls, cause: str) -> Self:
        return cls(rows=0, people=0, notes=[], some_rows=[], concerns=[Concern(kind=Kind.UNREAD, problem=cause)])
