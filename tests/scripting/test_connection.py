import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from umi_daemon.client.connection import Connection
from umi_daemon.model.errors import UmiError


@pytest.mark.parametrize(
    ("status", "content_type", "body"),
    [
        (200, "text/html", b"<p>It works</p>"),
        (404, "text/html", b"<p>Not found</p>"),
        (404, "application/json", b'{"detail": "Not Found"}'),
    ],
)
def test_another_program_on_the_port_is_named_as_such(status, content_type, body):
    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Stranger) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(UmiError, match="is not a umi daemon"):
            Connection(f"http://127.0.0.1:{server.server_port}").get("/status")
