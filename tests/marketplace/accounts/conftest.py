import pytest
from django.core.cache import cache


@pytest.fixture(autouse=True)
def _own_site(db, settings):
    settings.STOA_URL = "https://stoa.example"
    cache.clear()
