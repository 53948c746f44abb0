"""Settings of django-allauth, which signs users up and in."""

import environ

STOA_OPEN_SIGN_UP = environ.Env.parse_value(environ.Env().str("STOA_OPEN_SIGN_UP", "") or "true", bool)

# Django's own backend stays the only one: allauth's would shut out accounts whose names differ only in case.
ACCOUNT_ADAPTER = "marketplace.accounts.adapter.Adapter"
ACCOUNT_FORMS = {"login": "marketplace.accounts.forms.SignInForm", "signup": "marketplace.accounts.forms.SignUpForm"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "mandatory"
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True  # only in the browser that signed up
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_EMAIL_NOTIFICATIONS = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "Stoa: "
ACCOUNT_RATE_LIMITS = {"login_failed": "10/m/ip,5/5m/key", "signup": "20/h/ip"}
PASSWORD_RESET_TIMEOUT = 3600

MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Stoa"
MFA_TOTP_TOLERANCE = 1
# Otherwise a user with two factors could never add an address. An unverified sign-up cannot sign in to set them up.
MFA_ALLOW_UNVERIFIED_EMAIL = True

# Rate limits and spent codes, where every web process sees them. A small cache could be flushed by trying many names.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "stoa_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
