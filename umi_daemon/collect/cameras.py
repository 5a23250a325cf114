"""A source episode's pictures as live MJPEG cameras, on loopback."""

import os
import queue
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryFile

import cv2

from umi_daemon.collect.lerobot.pictures import Pictures
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.robot_limits import MAX_FPS

LOOPBACK = "127.0.0.1"
JPEG_QUALITY = 90
VIEWER_BACKLOG = 60 * MAX_FPS  # frames; a viewer that is further behind misses some
POLL_S = 0.05
PART = (
    b"Content-Type: image/jpeg\r\nContent-Length: %d\r\nX-Timestamp: %d.%09d\r\n\r\n%b\r\n--f\r\n"
)


class ReplayCamera:
    """One camera's pictures as JPEG, kept on disk so that a long episode needs no memory."""

    def __init__(self, pictures: Pictures, cleanup: ExitStack) -> None:
        self.viewers: set[queue.Queue[tuple[int, int]]] = set()  # of rows and their stamps
        self._jpegs = cleanup.enter_context(TemporaryFile())  # noqa: SIM115
        self._spans: dict[int, tuple[int, int]] = {}  # by row
        for row, picture in pictures:
            _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            self._spans[row] = (len(jpeg), self._jpegs.tell())
            self._jpegs.write(jpeg.tobytes())
        self._jpegs.flush()

    def show(self, row: int, stamp_ns: int) -> None:
        for viewer in list(self.viewers):
            with suppress(queue.Full):
                viewer.put_nowait((row, stamp_ns))

    def part(self, row: int, stamp_ns: int) -> bytes:
        jpeg = os.pread(self._jpegs.fileno(), *self._spans[row])
        # A comment makes each frame unique, as a live sensor's noise would. Else it is `frozen`.
        jpeg = jpeg[:2] + b"\xff\xfe\x00\x16%020d" % stamp_ns + jpeg[2:]
        return PART % (len(jpeg), *divmod(stamp_ns, SECOND_NS), jpeg)


def addresses(cameras: Iterable[str], port: int) -> dict[str, str]:
    return {name: f"http://{LOOPBACK}:{port}{path}" for name, path in _paths(cameras).items()}


def _paths(cameras: Iterable[str]) -> dict[str, str]:
    """Numbers, since the daemon would take a long name with digits for a secret key."""
    return {name: f"/{number}" for number, name in enumerate(sorted(cameras))}


def serve_cameras(cameras: dict[str, ReplayCamera], port: int, cleanup: ExitStack) -> int:
    """Returns the port, which is a free one for 0."""
    by_path = {path: cameras[name] for name, path in _paths(cameras).items()}
    closed = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if (camera := by_path.get(self.path)) is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=f")
            self.end_headers()
            camera.viewers.add(shown := queue.Queue[tuple[int, int]](VIEWER_BACKLOG))
            with suppress(OSError, ValueError):  # the viewer has left, or the replay is over
                self.wfile.write(b"--f\r\n")
                while not closed.is_set():
                    with suppress(queue.Empty):
                        self.wfile.write(camera.part(*shown.get(timeout=POLL_S)))
            camera.viewers.remove(shown)

        def log_message(self, format: str, *args: object) -> None:
            """Keeps the terminal for the progress bar."""

    try:
        server = cleanup.enter_context(ThreadingHTTPServer((LOOPBACK, port), Handler))
    except OSError as error:
        message = f"cannot serve the replay's cameras on {LOOPBACK}:{port}: {error.strerror}"
        raise ConflictError("cannot_listen", message) from None
    threading.Thread(target=server.serve_forever, args=[POLL_S], daemon=True).start()
    cleanup.callback(server.shutdown)
    cleanup.callback(closed.set)
    return server.server_port
