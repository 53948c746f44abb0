"""The rules on the page of a `decision-tree` release, read from the release's own file."""

from typing import Any

from django import template

from marketplace.accounts.models import User
from marketplace.orders import queries
from marketplace.orders.models import Release
from mechanisms.trees.model import FILE, Tree
from mechanisms.trees.rules import rules, support

register = template.Library()


@register.simple_tag
def rules_of(release: Release, user: User) -> list[dict[str, Any]]:
    with queries.open_file(user, release, FILE)[1] as content:
        tree = Tree.model_validate_json(content.read())
    return [
        {"conditions": rule.conditions, "label": rule.leaf.label, "support": support(rule.leaf, tree.classes)}
        for rule in sorted(rules(tree), key=lambda rule: -sum(rule.leaf.counts))
    ]
