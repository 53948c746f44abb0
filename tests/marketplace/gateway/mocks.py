"""Small location servers on loopback."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def feature(place):
    point = {"type": "Point", "coordinates": [place["longitude"], place["latitude"]]}
    properties = {"name": place["name"], "category": place["category"]}
    return {"type": "Feature", "id": place["id"], "geometry": point, "properties": properties}


def page(places, following=None, **more):
    links = [{"rel": "next", "href": following}] if following else []
    return 200, {}, {"type": "FeatureCollection", "features": list(map(feature, places)), "links": links} | more


@contextmanager
def serving(respond):
    """A collection's address, and the paths that it was asked for. `respond` gives a status, headers and a body."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, headers, body = respond(self.path)
            with suppress(ConnectionError):
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/collections/places", asked
        finally:
            server.shutdown()
