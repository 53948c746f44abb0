from django.urls import include, path

from marketplace.api.views.operations import Metrics

handler500 = "marketplace.api.error_handling.server_error"

urlpatterns = [
    path("metrics", Metrics.as_view({"get": "retrieve"})),
    path("api/", include("marketplace.api.urls")),
    path("federation/v1/", include("marketplace.federation.peers.urls")),
    path("", include("marketplace.accounts.urls")),
    path("", include("marketplace.portal.urls")),
]
