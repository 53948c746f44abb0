"""The calls under /federation/v1/, which only peers make."""

from django.urls import include, path

from marketplace.federation.peers import listings

urlpatterns = [
    path("listings", listings.page),
    path("", include("marketplace.federation.remote.urls")),
    path("", include("marketplace.federation.joint.urls")),
]
