"""An SMTP server on loopback, with TLS and a login, that can be told to misbehave."""

import socket
import ssl
from contextlib import contextmanager
from email import message_from_bytes, policy

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

PASSWORD = "correct horse battery"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Post:
    def __init__(self, port):
        self.port, self.password = port, PASSWORD
        self.messages, self.recipients = [], []
        self.refusals = {}
        self.replies_to_data = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.replies_to_data:
            return self.replies_to_data.pop(0)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"reports", self.password.encode()), handled=False)


@contextmanager
def serving(folder, *, security="starttls", name="127.0.0.1"):
    """Its authority's certificate is written to `folder` as ca.pem."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    post = Post(free_port())
    if security == "tls":  # aiosmtpd counts only STARTTLS as TLS.
        options = {"ssl_context": tls, "auth_require_tls": False}
    else:
        options = {"tls_context": tls, "require_starttls": True, "auth_required": True}
    server = Controller(post, "127.0.0.1", post.port, authenticator=post.authenticate, **options)
    server.start()
    try:
        yield post
    finally:
        server.stop()
