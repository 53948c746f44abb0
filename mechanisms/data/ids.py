"""The one spelling under which a person's id is stored. A person who is taken for two loses twice the privacy."""

import pyarrow as pa
import pyarrow.compute as pc

_PADDED = r"^(\D*)0+(\d+)$|^0+(\d)"


def plain_ids(ids: pa.Array) -> pa.Array:
    """In lower case, and without leading zeros: 007 is 7, and P007 is p7. A second pass changes nothing."""
    return pc.replace_substring_regex(pc.utf8_lower(ids), _PADDED, r"\1\2\3", max_replacements=1)
