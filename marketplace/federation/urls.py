"""The calls under /federation/v1/, which only peers make."""

from django.urls import path

from marketplace.federation import listings

urlpatterns = [
    path("listings", listings.page),
]
