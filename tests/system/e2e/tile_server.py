"""A mock server of map tiles, which keeps what it is asked."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_TILE = b"""<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">
<path d="M0 0H256V256H0Z" fill="#f2efe9"/>
<path d="M0 90H256M70 0V256M0 256L256 0" stroke="#999" stroke-width="3"/></svg>"""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml")
        self.end_headers()
        self.wfile.write(b"" if self.server.is_broken else _TILE)

    def log_message(self, *_):
        pass


@contextmanager
def running_tile_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.asked, server.is_broken, server.host = [], False, f"127.0.0.1:{server.server_port}"
        server.settings = {
            "STOA_TILE_URL": f"http://{server.host}/{{z}}/{{x}}/{{y}}.svg",
            "STOA_TILE_ATTRIBUTION": "<b>Mock</b> maps",
            "STOA_TILE_LICENCE_URL": f"http://{server.host}/licence",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
