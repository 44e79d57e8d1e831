"""Serve the labelling page, to this machine alone."""

import json
import secrets
import sys
import tempfile
import webbrowser
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from pydantic import BaseModel, ValidationError

from perception_core.camera.region import Box
from perception_core.cloth.classifier import ClothClassifier
from perception_core.cloth.labelling.marks import Mark, MarkFile
from perception_core.cloth.labelling.preview import Preview
from perception_core.cloth.labels import located
from perception_core.cloth.sequences import numbered_frames
from perception_core.cloth.states import DESCRIPTIONS
from perception_core.errors import InputError

_MOST_REQUEST_BYTES = 1 << 20
_FILES = {"": ("page.html", "text/html"), "page.js": ("page.js", "text/javascript")}


class _Edit(BaseModel):
    marks: list[Mark]
    revision: str


class _Handler(BaseHTTPRequestHandler):
    """Every path starts with a secret, so that neither other users nor other sites can see frames or write labels."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, secret: str, name: str, preview: Preview, marks: MarkFile, *request: Any) -> None:
        self._prefix, self._name, self._preview, self._marks = f"/{secret}/", name, preview, marks
        super().__init__(*request)

    def handle(self) -> None:
        with suppress(ConnectionError):  # Scrubbing abandons pictures.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each frame would bury the page's address."""

    def _answer(self) -> None:
        known = secrets.compare_digest(self.path[: len(self._prefix)].encode(), self._prefix.encode())
        try:
            found = self._find(self.path[len(self._prefix) :]) if known else None
        except (InputError, OSError) as error:
            self._send(HTTPStatus.CONFLICT, "text/plain", str(error).encode(errors="replace"))
        except ValidationError:
            self._send(HTTPStatus.BAD_REQUEST, "text/plain", b"these are not marks")
        else:
            missing = HTTPStatus.NOT_FOUND, "text/plain", b"open the address that `perception cloth label` printed"
            self._send(*((HTTPStatus.OK, *found) if found else missing))

    do_GET = do_PUT = _answer

    def _find(self, path: str) -> tuple[str, bytes] | None:
        if self.command == "PUT":
            return ("application/json", json.dumps(self._save()).encode()) if path == "marks" else None
        if path in _FILES:
            return _FILES[path][1], Path(__file__).with_name(_FILES[path][0]).read_bytes()
        if path == "marks":
            return "application/json", json.dumps(self._describe()).encode()
        number = path.removeprefix("frames/")
        if number != path and number.isdecimal() and len(number) < 12 and int(number) < len(self._preview):
            return "image/jpeg", self._preview.jpeg(int(number))
        return None

    def _describe(self) -> dict[str, Any]:
        marks, revision = self._marks.read(len(self._preview))
        names = {"recording": self._name, "table": str(self._marks.table), "states": DESCRIPTIONS}
        content = {"frames": len(self._preview), "guesses": self._preview.guesses, "marks": marks, "revision": revision}
        return names | content

    def _save(self) -> dict[str, str]:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 12 and int(length) <= _MOST_REQUEST_BYTES):
            raise InputError(f"the marks must take under {_MOST_REQUEST_BYTES >> 20} MiB")
        edit = _Edit.model_validate_json(self.rfile.read(int(length)))
        return {"revision": self._marks.write(edit.marks, len(self._preview), edit.revision)}

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8" if kind.startswith("text") else kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        if status != HTTPStatus.OK:
            self.send_header("Connection", "close")  # The request's body may be unread.
        self.end_headers()
        self.wfile.write(body)


def serve(
    recording: Path, out: Path, model: Path | None, topic: str | None, port: int, roi: Box | None, browse: bool
) -> None:
    """Run until Ctrl-C. The page's address goes to standard output. Every edit is written to `out` at once."""
    if not recording.exists():
        raise InputError(f"{recording} does not exist; give a video, a bag or a folder of frames")
    marks, secret = MarkFile(out, recording, roi, topic), secrets.token_urlsafe(16)
    for span in marks.spans[:1]:
        roi, topic = roi or span.roi, topic or span.row.get("topic") or None
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), BaseHTTPRequestHandler)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}); give another, or leave --port out") from error
    with server, tempfile.TemporaryFile() as store:
        preview = Preview(numbered_frames(recording, topic), ClothClassifier(model), roi, store)
        marks.read(len(preview))
        server.RequestHandlerClass = partial(_Handler, secret, located(recording).name, preview, marks)
        address = f"http://127.0.0.1:{server.server_port}/{secret}/"
        print(address, flush=True)
        print(f"Each edit is saved to {out}. Press Ctrl-C when you are done.", file=sys.stderr)
        if browse:
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
