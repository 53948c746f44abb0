"""Settings. Each STOA_ variable has a default that runs one node on loopback with no other server."""

import hmac
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from marketplace.accounts.settings import *  # noqa: F403
from marketplace.api.settings import *  # noqa: F403
from marketplace.core.home import open_home, secret_key
from marketplace.core.tiles import chosen_tiles

env = environ.Env()
_TEMPLATES = Path(__file__).resolve().parent.parent / "templates"
_PORTAL = Path(__file__).resolve().parent / "portal"  # each product's page is in products/NAME

STOA_HOME = open_home()
STOA_URL = (env.str("STOA_URL", "") or "http://127.0.0.1:8000").rstrip("/")
STOA_BROKER_URL = env.str("STOA_BROKER_URL", f"sqla+sqlite:///{STOA_HOME / 'broker.sqlite3'}")
STOA_MAX_UPLOAD_BYTES = env.int("STOA_MAX_UPLOAD_BYTES", 10 * 2**30)
STOA_APPROVAL_DAYS = env.int("STOA_APPROVAL_DAYS", 7)
STOA_DERIVATIONS_PER_HOUR = env.int("STOA_DERIVATIONS_PER_HOUR", 30)
STOA_CALLS_PER_MINUTE = env.int("STOA_CALLS_PER_MINUTE", 3000)
STOA_HARVEST_SECONDS = env.float("STOA_HARVEST_SECONDS", 60)
STOA_GATEWAY_PORT = env.int("STOA_GATEWAY_PORT", 8100)
STOA_TILES = chosen_tiles(env.ENVIRON)

DEBUG = False
SECRET_KEY = env.str("STOA_SECRET_KEY", "") or secret_key(STOA_HOME)
ALLOWED_HOSTS = env.list("STOA_ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])
CSRF_TRUSTED_ORIGINS = env.list("STOA_TRUSTED_ORIGINS", default=[])

# Browsers keep cookies by host and not by port, so two nodes on one host need different names for them.
_node = hmac.digest(SECRET_KEY.encode(), b"cookie names", "sha256").hex()[:8]
SESSION_COOKIE_NAME = f"stoa-{_node}-session"
CSRF_COOKIE_NAME = f"stoa-{_node}-csrf"
STOA_MESSAGES_COOKIE_NAME = f"stoa-{_node}-messages"
MESSAGE_STORAGE = "marketplace.core.cookies.Messages"

if env.bool("STOA_BEHIND_HTTPS_PROXY", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health/$"]  # a load balancer asks in plain HTTP
    ALLAUTH_TRUSTED_PROXY_COUNT = 1  # or else all visitors would share the proxy's rate limit
    REST_FRAMEWORK["NUM_PROXIES"] = 1  # noqa: F405
    SECURE_HSTS_SECONDS = 365 * 86_400
    # HSTS for subdomains and for browsers' preload lists binds other sites, so it is for the domain's owner to send.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "marketplace.accounts",
    "marketplace.billing",
    "marketplace.datasets",
    "marketplace.federation.peers",
    "marketplace.gateway",
    "marketplace.jobs",
    "marketplace.federation.joint",
    "marketplace.ledger",
    "marketplace.orders",
    "marketplace.operations",
    "marketplace.portal",
    "marketplace.federation.remote",
    "marketplace.subscriptions",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "marketplace.core.safeguards.content_security_policy",
    "marketplace.core.safeguards.delete_uploads_in_transit",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "marketplace.urls"
WSGI_APPLICATION = "marketplace.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES, _PORTAL],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

_database: dict[str, Any] = (
    env.db_url("STOA_DATABASE_URL")
    if env.str("STOA_DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": STOA_HOME / "stoa.sqlite3"}
)
if _database["ENGINE"] == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # Without recursive triggers, REPLACE would slip past the append-only tables' guard.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA recursive_triggers=ON",
    }
elif _database["ENGINE"] == "django.db.backends.postgresql":
    # Without these, a request waits minutes for a server that has dropped off the network. The URL can set others.
    _patience = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
    _plans = {"prepare_threshold": 1}  # for `core.prepared`
    _database["OPTIONS"] = _patience | _plans | _database.get("OPTIONS", {})
DATABASES = {"default": {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True} | _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "/"

vars().update(env.email_url_config(env.str("STOA_EMAIL_URL", "") or "consolemail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("STOA_EMAIL_FROM", "") or "Stoa <stoa@localhost>"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("STOA_STORAGE_BUCKET", ""):
    from botocore.config import Config

    # Without keys boto would look for others, and without one secret each machine would make its own.
    for _name in ("STOA_STORAGE_ACCESS_KEY", "STOA_STORAGE_SECRET_KEY", "STOA_SECRET_KEY"):
        if not env.str(_name, ""):
            raise ImproperlyConfigured(f"STOA_STORAGE_BUCKET needs {_name}. Set it to the same value on every machine.")
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "endpoint_url": env.str("STOA_STORAGE_ENDPOINT", "") or None,
            "region_name": env.str("STOA_STORAGE_REGION", "us-east-1"),
            "access_key": env.str("STOA_STORAGE_ACCESS_KEY"),
            "secret_key": env.str("STOA_STORAGE_SECRET_KEY"),
            "file_overwrite": False,  # as on a file system
            "max_memory_size": 32 * 2**20,  # by default, an open file of any size stays in memory
            # By default, a request waits five minutes for a server that has dropped off the network.
            "client_config": Config(connect_timeout=5, retries={"mode": "standard", "total_max_attempts": 3}),
        },
    }
MEDIA_ROOT = STOA_HOME / "files"  # private: no URL serves it
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
DATA_UPLOAD_MAX_NUMBER_FIELDS = 15_000  # the schema form has several inputs for each column and each line of a rule
STATIC_URL = "/static/"
_PRODUCTS_STATIC = [(f"products/{each.parent.name}", each) for each in sorted(_PORTAL.glob("products/*/static"))]
STATICFILES_DIRS = [_TEMPLATES / "static", *_PRODUCTS_STATIC]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "filters": {"without_messages": {"()": "marketplace.core.safeguards.WithoutMessages"}},
    "loggers": {
        "django.request": {"filters": ["without_messages"]},
        "marketplace.api.error_handling": {"filters": ["without_messages"]},
        # They would log each region that a gateway fetches.
        "httpx": {"level": "WARNING"},
        "httpcore": {"level": "WARNING"},
    },
    "root": {"handlers": ["console"], "level": env.str("STOA_LOG_LEVEL", "WARNING")},
}
