"""Telling codes from measures, where both are written in digits. This only ever advises the provider.

As a number, a code would be released as its neighbours, which mean something else or nothing.
"""

import re
from collections import Counter

from mechanisms.ingest.advice.sampled_values import common, fits
from mechanisms.ingest.cells.findings import SHORTENED
from mechanisms.ingest.cells.spellings import SHORTENED_ID
from mechanisms.ingest.names.hints import Noun, meaning, words
from mechanisms.wording import quoted

_SYSTEMS = "zip|zcta|plz|fips|geoid|icd|drg|cpt|hcpcs|ndc|naics|nace|isic|isco|puma|mcc|sku|upc|ean|gtin|isbn"
_KINDS = (
    "id|cd|cod|codigo|código|occ|occupation|ind|indp|industry|sic|soc|diag|diagnosis|dx|procedure|type|category|cat"
    "|postal|tract|ward|precinct|district|region|county|state|province|country|municipality|department|dept|branch"
    "|store|shop|site|station|route|zone|school|hospital|clinic"
)
_CODE_NAME = re.compile(
    rf"(?:.* )?(?:(?:{_SYSTEMS})(?: ?\d+)?(?: ?cm)?|\w*fips?|\w*code|{_KINDS})(?: ?(?:no|nr|num|number|\d+))?"
    rf"|(?:cod|codigo|código|code|id) .*"
)
_MEASURE_NAME = re.compile(
    r"\b(?:n|num|number|no|count|total|sum|mean|avg|age|years|months|days|hours|time|lines|per|pct|percent|share|rate"
    r"|amount|price|cost|sales|income|population|size|distance|weight|score) (?:.* )?\w"
    r"|\b(?:count|total|mean|avg|pct|percent|share|rate|amount|price|cost|income|population|size|weight|score)$"
)
_LONG_ID_NAME = re.compile(r"\b(?:\w*id|no|nr|num|number|\w*code|key|ref|card|account|phone|mobile|imei|iban|pan)\b")
_DIGITS = re.compile(r"\d+(?:\.\d{1,4})?")
_WHOLE = re.compile(r"-?\d+(?:\.0+)?")
_LETTERED = re.compile(r"[A-Z]{1,2}-?\d+(?:\.\d+)?[A-Z]?|\d+[ACDEFHJNP-UW-Z]\d*")  # 5K and 2M are amounts
_DIAGNOSES = re.compile(r"icd|diag|dx|procedure|code")
_EXCEL_DIGITS = 15


def are_codes(name: str, values: Counter[str]) -> bool:
    """Whether a column of mostly digits holds codes, by its name or by the letters in some of them."""
    if not fits(values, lambda text: _DIGITS.fullmatch(text.removeprefix("-")) or _LETTERED.fullmatch(text)):
        return False
    lettered = [text for text in values if _LETTERED.fullmatch(text) and not re.fullmatch(r"\d+E\d+", text)]
    if meaning(name).noun is Noun.MEASURE:  # there a last letter is a unit, or a flag such as H for high
        lettered = [text for text in lettered if text[0].isalpha()]
    if sum(values[text] for text in lettered) > 1 and common(values, lettered):
        return True
    said = words(name)
    if not _CODE_NAME.fullmatch(said) or _MEASURE_NAME.search(said):
        return False
    if all(re.fullmatch(r"[01](\.0+)?", text) for text in values):
        return False
    return bool(_DIAGNOSES.search(said)) or fits(values, lambda text: _WHOLE.fullmatch(text) or text in lettered)


def doubt_shortened(name: str, values: Counter[str]) -> str | None:
    """Only the name tells a shortened id from a large amount."""
    if not _LONG_ID_NAME.search(words(name)) or _MEASURE_NAME.search(words(name)):
        return None
    shortened = [text for text in values if re.fullmatch(SHORTENED_ID, text)]
    long = [text for text in values if len(text) > _EXCEL_DIGITS and text.isdecimal()]
    if len(long) >= 10 and not any(text[_EXCEL_DIGITS:].strip("0") for text in long):
        shortened += long
    return f"It has ids such as {quoted(shortened[0])} {SHORTENED}" if common(values, shortened) else None
