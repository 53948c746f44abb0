"""Django has no setting for the name of the cookie that holds messages."""

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from django.contrib.messages.storage.fallback import FallbackStorage
from django.contrib.messages.storage.session import SessionStorage


class _OwnCookie(CookieStorage):
    cookie_name = settings.STOA_MESSAGES_COOKIE_NAME


class Messages(FallbackStorage):
    storage_classes = (_OwnCookie, SessionStorage)
