"""Messages from the services, in the words of the page."""

from django import template

from marketplace.portal.wording import for_page

register = template.Library()


@register.simple_tag(takes_context=True)
def worded(context: template.Context, message: object) -> str:
    """The page's `dataset` tells whether its columns can still be changed."""
    return for_page(str(message), is_listed=bool(getattr(context.get("dataset"), "latest_id", None)))
