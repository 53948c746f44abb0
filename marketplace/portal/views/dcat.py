from django.http import JsonResponse

from marketplace.datasets import dcat
from marketplace.datasets.queries import catalogue
from marketplace.portal.pages import Request, Response, page, paged


@page
def download(request: Request) -> Response:
    """The API takes no session, so a signed-in browser needs this address of its own."""
    return JsonResponse(dcat.catalogue_page(request, paged(request, catalogue())), content_type=dcat.MEDIA_TYPE)
