"""A stand-in for a schema registry: the part of Confluent's REST API that clients here use."""

import json
import threading
import uuid
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.servers.support import free_port


class Registry:
    """It keeps its port and schemas while it is stopped. `answer` overrides every response."""

    def __init__(self, login=None):
        self.schemas, self.subjects, self.requests, self.answer = {}, {}, [], None
        self._port, self._server = free_port(), None
        self.url = f"http://127.0.0.1:{self._port}"
        self._authorization = login and f"Basic {b64encode(login.encode()).decode()}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, answer = registry._respond(self.path, self.headers["Authorization"], body)
                text = json.dumps(answer).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject, **schema):
        """Returns what the API says of that version."""
        number = next((n for n, each in self.schemas.items() if each == schema), None)
        number = number or max(self.schemas, default=0) + 1
        self.schemas[number], versions = schema, self.subjects.setdefault(subject, [])
        if number not in versions:
            versions.append(number)
        place = {"subject": subject, "version": versions.index(number) + 1}
        return schema | place | {"id": number, "guid": str(uuid.UUID(int=number))}

    def _respond(self, target, authorization, body):
        self.requests.append(target)
        if self.answer:
            return self.answer
        if authorization != self._authorization and self._authorization:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        match list(map(unquote, urlsplit(target).path.strip("/").split("/"))):
            case ["subjects", subject] | ["subjects", subject, "versions"] if body:
                return 200, self.register(subject, **json.loads(body))
            case ["subjects", subject, "versions", version] if subject in self.subjects:
                return 200, self.register(
                    subject, **self.schemas[self.subjects[subject][int(version) - 1]]
                )
            case ["schemas", kind, name]:
                number = int(name) if kind == "ids" else uuid.UUID(name).int
                if number in self.schemas:
                    return 200, self.schemas[number]
                return 404, {"error_code": 40403, "message": "Schema not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
