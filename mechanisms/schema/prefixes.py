"""Groups of codes, such as `E11*`: which values a group holds, and which groups a code could be counted toward."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

STAR = "*"
LEVELS = 3  # more finds longer prefixes, and each search then needs more people
_SIGN = "[-_./ ]"
_CODE = (
    rf"^(?P<lead>(?:[A-Z]{{1,4}}{_SIGN}){{0,2}}[A-Z]{{0,3}})"
    rf"(?P<body>[0-9][0-9A-Z]{{0,13}})(?P<tail>(?:{_SIGN}[0-9A-Z]{{1,8}}){{0,3}})$"
)
_WORDS = "[A-Z]{5}| .* |^.$|^[0-9]{2}$"  # a single character has no prefix, and ward 12 is no part of ward 1


def pattern_of(group: str) -> str:
    """What `group_indices` asks of a value, as a regular expression for RE2 that matches all of it."""
    prefix = group.removesuffix(STAR)
    literal = "".join(rf"\x{{{ord(character):x}}}" for character in prefix)
    return rf"(?s){literal}(\PL.*)?" if prefix[-1].isalpha() else f"(?s){literal}.*"


def group_indices(texts: pa.Array, groups: Sequence[str]) -> np.ndarray:
    """For each text, the longest of `groups` that holds it, or -1.

    A group holds what begins with its prefix, unless that cuts a word: `E*` holds E11, and not Emergency.
    """
    found = np.full(len(texts), -1)
    prefixes = pa.array([group.removesuffix(STAR) for group in groups], pa.string())
    for length in sorted({len(group) - 1 for group in groups}):
        at = np.asarray(pc.index_in(_head(texts, length), prefixes).fill_null(-1))
        found = np.where(at >= 0, at, found)
    return found


def category_indices(texts: pa.Array, categories: Sequence[str], groups: Sequence[str]) -> np.ndarray:
    """For each text, the category of that name, or else the longest group that holds it, or else -1."""
    named = np.asarray(pc.index_in(texts, pa.array(categories, pa.string())).fill_null(-1))
    if not groups:
        return named
    place = {name: at for at, name in enumerate(categories)}
    grouped = np.array([*(place[group] for group in groups), -1], named.dtype)[group_indices(texts, groups)]
    return np.where(named >= 0, named, grouped)


def held_by(group: str, names: Collection[str]) -> list[str]:
    """Those of `names` that lie under `group`, whether values or groups."""
    is_held = group_indices(pa.array(list(names), pa.string()), [group]) >= 0
    return [name for name, held in zip(names, is_held, strict=True) if held]


def is_code(texts: pa.Array) -> np.ndarray:
    """By a fixed rule on each text: it is short, has a digit, and has no small letter and no long run of capitals."""
    found = pc.and_not(pc.match_substring_regex(texts, _CODE), pc.match_substring_regex(texts, _WORDS))
    return np.asarray(found.fill_null(False))


def groups_at(texts: pa.Array, level: int) -> pa.Array:
    """The group that each code counts toward at a level, narrowest first. It is null for other texts.

    250.01 gives `250.*`, `25*` and `2*`; 94110 gives `941*`, `94*` and `9*`; and SW1A 1AA gives `SW1A *`, `SW1*` and
    `SW*`. The leading letters count as one character.
    """
    parts = pc.extract_regex(pc.if_else(is_code(texts), texts, None), _CODE)
    lead, body, tail = (np.asarray(pc.utf8_length(part).fill_null(0)) for part in parts.flatten())
    tail = np.where(np.asarray(pc.match_substring_regex(texts, r"^[0-9]{4,}\.0$")), 0, tail)  # saved as a float
    size, stem = body + (lead > 0), lead + body + 1
    kept = np.maximum([3 * size // 4, size // 2 + (size == 3), size // 4][level], 1)
    lengths = kept + np.maximum(lead - 1, 0)
    is_in_tail = (size <= 2) & (tail > 3)  # as in 15-1252, most of the code follows the sign
    if level == 0:
        lengths = np.where(tail > 0, stem + is_in_tail * ((tail - 1) // 2), lengths)
    elif level == 1:
        lengths = np.where(is_in_tail, stem, lengths)
    prefixes = pa.nulls(len(texts), pa.string())
    for length in np.unique(lengths[body > 0]).tolist():
        prefixes = pc.if_else((lengths == length) & (body > 0), _head(texts, length), prefixes)
    return pc.binary_join_element_wise(prefixes, STAR, "")


def _head(texts: pa.Array, length: int) -> pa.Array:
    """Null where the cut falls between two letters."""
    cuts_a_word = pc.match_substring_regex(pc.utf8_slice_codeunits(texts, length - 1, length + 1), r"^\pL\pL$")
    return pc.if_else(cuts_a_word, None, pc.utf8_slice_codeunits(texts, 0, length))
