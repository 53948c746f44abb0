from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("marketplace.api.urls")),
    path("", include("marketplace.portal.urls")),
]
