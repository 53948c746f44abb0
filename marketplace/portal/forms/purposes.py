from django import forms

from marketplace.orders.purposes import MAX_PURPOSE


def purpose_field(is_required: bool, initial: str = "") -> forms.CharField:
    seen = "The provider requires this, and keeps it on record." if is_required else "Optional. The provider sees it."
    return forms.CharField(
        label="Purpose",
        help_text=f"What will you use it for? {seen}",
        required=is_required,
        initial=initial,
        widget=forms.Textarea({"rows": 2, "maxlength": MAX_PURPOSE}),
        error_messages={"required": "The provider requires a purpose. Say what you will use the release for."},
    )
