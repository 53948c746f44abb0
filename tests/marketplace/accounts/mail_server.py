"""A real SMTP server on loopback, which demands TLS and a password."""

import email
import email.policy
import runpy
import ssl
from contextlib import contextmanager
from importlib.util import find_spec

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.system.e2e.market import free_port

AUTHORITY = trustme.CA()
LOGIN, LOGIN_IN_URL = (b"stoa@example.org", b"p@ss/word"), "stoa%40example.org:p%40ss%2Fword"


class Mailbox:
    """`to_recipient` and `to_message` are its replies. Without them it takes the mail."""

    def __init__(self):
        self.received, self.logins, self.to_recipient, self.to_message = [], [], None, None

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(tuple(given))
        return AuthResult(success=tuple(given) == LOGIN, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not self.to_recipient:
            envelope.rcpt_tos.append(address)
        return self.to_recipient or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if self.to_message:
            return self.to_message.format(quoted=" ".join(message.get_content().split()))
        self.received.append(message)
        return "250 OK"


@contextmanager
def running(scheme="smtp+tls", authority=AUTHORITY, certified_as="127.0.0.1", offers_tls=True):
    """The mailbox. Its `url` is what an operator would put in STOA_EMAIL_URL."""
    context, mailbox = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), Mailbox()
    authority.issue_cert(certified_as).configure_cert(context)
    port = free_port()
    if scheme == "smtp+ssl":
        tls = {"ssl_context": context, "auth_require_tls": False}
    else:
        tls = {"tls_context": context, "require_starttls": True} if offers_tls else {"auth_require_tls": False}
    server = Controller(
        mailbox, "127.0.0.1", port, server_hostname="mail", ready_timeout=60, authenticator=mailbox.authenticate, **tls
    )
    server.start()
    mailbox.url = f"{scheme}://{LOGIN_IN_URL}@127.0.0.1:{port}"
    try:
        yield mailbox
    finally:
        server.stop()


def configure(settings, monkeypatch, folder, url):
    """Through the node's own reading of its environment."""
    AUTHORITY.cert_pem.write_to_path(folder / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
    monkeypatch.setenv("STOA_EMAIL_URL", url)
    monkeypatch.setattr("django.core.mail.utils.DNS_NAME._fqdn", "localhost", raising=False)
    for name, value in runpy.run_path(find_spec("marketplace.settings").origin).items():
        if name.startswith("EMAIL_"):
            setattr(settings, name, value)
