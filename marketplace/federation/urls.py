"""The calls under /federation/v1/, which only peers make."""

from django.urls import include, path

from marketplace.federation import listings

urlpatterns = [
    path("listings", listings.page),
    path("", include("marketplace.remote.urls")),
    path("", include("marketplace.joint.urls")),
]
