from django.urls import include, path

urlpatterns = [
    path("api/", include("marketplace.api.urls")),
    path("federation/v1/", include("marketplace.federation.urls")),
    path("", include("marketplace.portal.urls")),
]
