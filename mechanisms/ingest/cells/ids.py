"""The one spelling under which a person's id is stored. A person who is taken for two loses twice the privacy."""

import pyarrow as pa
import pyarrow.compute as pc

_PADDED = r"^(\D*)0+(\d+)$|^0+(\d)"
_THOUSANDS_MARK = "[,.'’ \u202f]"
_GROUPED = rf"^[1-9]\d{{0,2}}({_THOUSANDS_MARK}\d{{3}})+$"


def plain_ids(ids: pa.Array) -> pa.Array:
    """007 is 7, P007 is p7, and 1,234 is 1234. A second pass changes nothing."""
    plain = pc.replace_substring_regex(pc.utf8_lower(ids), _PADDED, r"\1\2\3", max_replacements=1)
    is_grouped = pc.match_substring_regex(plain, _GROUPED)
    if not pc.any(is_grouped).as_py():
        return plain
    return pc.if_else(is_grouped, pc.replace_substring_regex(plain, _THOUSANDS_MARK, ""), plain)
