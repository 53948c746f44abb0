"""Showing users' text as text, in a terminal and in a notebook."""

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # these move a cursor, or reverse a line


def plain(value: object) -> str:
    return _CONTROLS.sub(" ", str(value))


def card_text(heading: str, facts: Mapping[str, object]) -> str:
    return "\n".join([plain(heading), *(f"  {name}: {plain(value)}" for name, value in _stated(facts))])


def card_html(heading: str, facts: Mapping[str, object]) -> str:
    rows = "".join(f"<tr>{_cell('th', name)}{_cell('td', value)}</tr>" for name, value in _stated(facts))
    return _table(f"<thead><tr>{_cell('th', heading, span=2)}</tr></thead><tbody>{rows}</tbody>")


def table_html(rows: Sequence[Mapping[str, object]]) -> str:
    if not rows:
        return ""
    head = "".join(_cell("th", name) for name in rows[0])
    body = "".join(f"<tr>{''.join(_cell('td', value) for value in row.values())}</tr>" for row in rows)
    return _table(f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>")


def brief(values: Iterable[object], most: int = 200) -> str:
    text = ", ".join(map(str, values))
    return text if len(text) <= most else f"{text[:most]}…"


def options(chosen: Mapping[str, object]) -> str:
    return brief(f"{name}={value!r}" for name, value in chosen.items() if value not in (None, [], {}))


def size(count: int) -> str:
    for unit, name in ((10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if count >= unit:
            return f"{count / unit:.1f} {name}"
    return f"{count} bytes"


def _stated(facts: Mapping[str, object]) -> list[tuple[str, object]]:
    return [(name, value) for name, value in facts.items() if value not in (None, "")]


def _cell(tag: str, value: object, span: int = 1) -> str:
    text = "" if value is None else escape(plain(value))
    return f'<{tag} colspan="{span}" style="text-align: left; vertical-align: top">{text}</{tag}>'


def _table(content: str) -> str:
    """The classes keep Jupyter from typesetting what stands between two dollar signs."""
    return f'<table class="tex2jax_ignore mathjax_ignore">{content}</table>'
