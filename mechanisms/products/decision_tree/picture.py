"""`tree.svg`. It grows to the right from the top corner, so the root is in view however large the tree is."""

import textwrap
from html import escape

from mechanisms.products.decision_tree.model import Branch, Leaf, Tree
from mechanisms.products.decision_tree.rules import condition, support

_WIDTH, _ACROSS, _DOWN, _LINE, _PADDING, _MARGIN = 170, 40, 10, 16, 7, 12
_LETTERS, _MOST_LINES = 23, 7
_STYLE = 'font-family="system-ui, sans-serif" font-size="12" fill="#1c2430"'


def to_svg(tree: Tree) -> str:
    parts: list[str] = []

    def draw(node: Branch | Leaf, x: int, y: int) -> tuple[int, int]:
        """Gives the right and the bottom edge of all that it drew."""
        if isinstance(node, Leaf):
            hue = (210 + 137 * tree.classes.index(node.label)) % 360
            box, height = _box(x, y, node.label, f"hsl({hue}, 70%, 88%)", support(node, tree.classes))
            parts.append(box)
            return x + _WIDTH, y + height
        box, height = _box(x, y, f"{condition(tree.public_schema, [(node, True)])}?", "#fff")
        edge, middle = x + _WIDTH, _PADDING + _LINE // 2
        yes_right, yes_bottom = draw(node.left, edge + _ACROSS, y)
        lower = yes_bottom + _DOWN
        no_right, no_bottom = draw(node.right, edge + _ACROSS, lower)
        parts.append(
            f'{box}<path d="M{edge} {y + middle}h{_ACROSS}M{edge + 10} {y + middle}V{lower + middle}h{_ACROSS - 10}" '
            f'fill="none" stroke="#7b8494"/><text x="{edge + 15}" y="{y + middle - 4}">yes</text>'
            f'<text x="{edge + 15}" y="{lower + middle - 4}">no</text>'
        )
        return max(yes_right, no_right), max(no_bottom, y + height)

    width, height = (edge + _MARGIN for edge in draw(tree.root, _MARGIN, _MARGIN))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f"{_STYLE}><title>A decision tree that predicts {escape(_printable(tree.label))}</title>\n"
        f'<rect width="{width}" height="{height}" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def _box(x: int, y: int, text: str, fill: str, note: str = "") -> tuple[str, int]:
    text = _printable(text)
    letters = _LETTERS if max(text, default="") < "\u2e80" else _LETTERS // 2  # East Asian letters are twice as wide
    lines = textwrap.wrap(text, letters, max_lines=_MOST_LINES, placeholder=" …")
    styled = [(line, ' font-weight="600"' if note else "") for line in lines] + [(note, ' font-size="11"')] * bool(note)
    height = len(styled) * _LINE + 2 * _PADDING
    written = "".join(
        f'<text x="{x + _PADDING}" y="{y + _PADDING + 12 + at * _LINE}"{style}>{escape(line)}</text>'
        for at, (line, style) in enumerate(styled)
    )
    frame = f'<rect x="{x}" y="{y}" width="{_WIDTH}" height="{height}" rx="5" fill="{fill}" stroke="#7b8494"/>'
    return f"<g><title>{escape(text)}</title>{frame}{written}</g>", height


def _printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
