from django import forms

from marketplace.portal.forms.plain import number, paragraph


class CapForm(forms.Form):
    epsilon_cap = number("New cap (ε)")
    reason = paragraph("Reason", "For the admin, if you are raising the cap.")


class CeilingsForm(forms.Form):
    epsilon = number("Highest cap (ε)")
    delta = number("Highest δ")
