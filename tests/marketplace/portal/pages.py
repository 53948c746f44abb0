"""Using the portal as a browser would, through Django's client."""

import random

from django.test import Client
from django.urls import reverse


def url(name, *arguments):
    return reverse(f"portal:{name}", args=arguments)


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def as_shown(*forms):
    """What a browser sends for forms that were left as they came."""
    return {field.html_name: field.value() for form in forms for field in form if field.value() not in (None, False)}


def small_table(seed=0):
    """800 generated people. One has a town and an income like no other's."""
    draw = random.Random(seed)
    rows = [
        f"{draw.randint(18, 87)},Town {draw.randint(1, 12)},{draw.choice(['basic', 'plus'])},"
        f"{draw.randint(15_000, 90_000)},2023-{draw.randint(2, 11):02}-{draw.randint(1, 28):02}"
        for _ in range(799)
    ]
    return "\n".join(["age,town,plan,income,joined", *rows, "40,Hermitage,plus,123457,2023-05-05\n"])
