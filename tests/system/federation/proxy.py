"""A real nginx on loopback, with the server block that the docs give."""

import re
import shutil
import socket
from contextlib import contextmanager, suppress

from tests.support.machine import CHECKOUT, need
from tests.system.e2e.market import free_port, started, wait_for

_DOCS = CHECKOUT / "docs/reference/federation.md"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


class Proxy:
    def __init__(self, folder):
        self.folder, self._blocks = folder, {}
        self._program = need(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")

    def front(self, port, certificate, without=None):
        """The address at which it will serve the node on `port`. `without` leaves out a line of the block."""
        while (own := free_port()) in self._blocks:
            pass
        pem = self.folder / f"{own}.pem"
        certificate.private_key_and_cert_chain_pem.write_to_path(pem)
        (block,) = re.findall(r"```nginx\n(.*?)```", _DOCS.read_text(), re.DOTALL)
        block = block.replace(":8000", f":{port}").replace("listen 443", f"listen 127.0.0.1:{own}")
        lines = re.sub(r"/etc/stoa/\w+\.pem", str(pem), block).splitlines()
        self._blocks[own] = "\n".join(line for line in lines if not (without and without in line))
        return f"https://127.0.0.1:{own}"

    @contextmanager
    def running(self):
        """As one process, so that it stays the user who can read the folder."""
        paths = "".join(f"{name}_temp_path {self.folder / name};" for name in _TEMPORARY)
        servers, config, log = "\n".join(self._blocks.values()), self.folder / "nginx.conf", self.folder / "nginx.log"
        config.write_text(
            f"daemon off; master_process off; pid {self.folder / 'nginx.pid'}; events {{}}\n"
            f"http {{ access_log {self.folder / 'access.log'}; gzip on; gzip_types *; {paths}\n{servers}\n}}"
        )

        def is_listening():
            assert process.poll() is None, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", list(self._blocks)[-1])):
                return True

        with started([self._program, "-p", self.folder, "-c", config, "-e", "stderr"], log) as process:
            wait_for(is_listening, "nginx")
            yield
