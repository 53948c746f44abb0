from django.urls import include, path

from marketplace.api.views.operations import Metrics
from marketplace.federation.peers import listings

handler500 = "marketplace.api.error_handling.server_error"

urlpatterns = [
    path("metrics", Metrics.as_view({"get": "retrieve"})),
    path("api/", include("marketplace.api.urls")),
    path("federation/v1/listings", listings.page),
    path("federation/v1/", include("marketplace.federation.remote.urls")),
    path("federation/v1/", include("marketplace.federation.joint.urls")),
    path("", include("marketplace.accounts.urls")),
    path("", include("marketplace.portal.urls")),
]
