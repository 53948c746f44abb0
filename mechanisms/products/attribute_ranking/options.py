"""What a buyer chooses."""

import math

import pydantic

from mechanisms.errors import InputError
from mechanisms.products.attribute_ranking.gains import label_tables
from mechanisms.products.shared.label_options import LabelOptions
from mechanisms.products.shared.labels import features
from mechanisms.schema.model import Schema

DEFAULT_K = 5
MAX_CELLS = 200_000


class RankingOptions(LabelOptions):
    unmeasured = ("k",)

    k: int | None = pydantic.Field(
        None, ge=1, title="K", description=f"How many attributes count as the top. By default {DEFAULT_K}, or all."
    )

    def check(self, schema: Schema) -> None:
        super().check(schema)
        attributes = len(features(schema, self.label))
        if self.top(attributes) > attributes:
            raise InputError(f"k: Choose from 1 to {attributes}, the number of columns beside the label.", "options")
        if schema.undeclared:
            return
        cells = sum(math.prod(query.shape(schema)) for query in label_tables(schema, self.label))
        if cells > MAX_CELLS:
            problem = f'Tables against "{self.label}" would have {cells:,} cells, and the limit is {MAX_CELLS:,}.'
            raise InputError(f"label: {problem} Choose a label with fewer classes.", "options")

    def top(self, attributes: int) -> int:
        return self.k or min(DEFAULT_K, attributes)
