from django.urls import include, path

urlpatterns = [
    path("api/", include("marketplace.api.urls")),
    path("", include("marketplace.portal.urls")),
]
