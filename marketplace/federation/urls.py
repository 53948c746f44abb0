"""The calls under /federation/v1/, which only peers make."""

from django.urls import URLPattern, URLResolver

urlpatterns: list[URLPattern | URLResolver] = []
