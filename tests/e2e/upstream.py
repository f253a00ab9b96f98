"""A real HTTP service that counts its own effects, so that no test takes retrytrap's word for them.

POST /COLLECTION     makes an item; a payload with the text "" gets 400
POST /COLLECTION/batch   the same for each of "items", with "results" in their order
PUT /COLLECTION/ID   stores an item, which is an effect only if it changes something
GET /COLLECTION      lists items, filtered by the query; /orders wraps the list and gzips it
GET /COLLECTION/ID   one item, or 404
GET /receipts/KEY    whether a write with that idempotency key has committed
POST /_reset         forgets the items and starts a new count

Only the collections in KEYED honour Idempotency-Key; in /jobs, the key is an item's "token".
A test adds its own behaviour in `routes`.
"""

import gzip
import itertools
import json
import ssl
import subprocess
import sys
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# What each does when a known key comes with another payload.
KEYED = {"/payments": "reject", "/v1/charges": "reject", "/mails": "replay", "/jobs": "replay"}

Request = namedtuple("Request", "method target headers body peer")
Certificate = namedtuple("Certificate", "path key")


def certificate(folder, name, subject="IP:127.0.0.1"):
    """A new self-signed certificate."""
    made = Certificate(folder / f"{name}.pem", folder / f"{name}.key")
    subprocess.run(
        ["openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "ec",
         "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", f"/CN={name}",
         "-addext", f"subjectAltName={subject}", "-out", made.path, "-keyout", made.key],
        check=True, capture_output=True)
    return made


def fields_of(body):
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = dict(parse_qsl(body.decode("latin-1")))
    return value if isinstance(value, dict) else {}


class Upstream(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.reset_command = f"curl -fsS -X POST {self.url}/_reset"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False)
            self.reset_command += f" --cacert '{tls.path}'"
        self.routes = {}  # "METHOD /path": a function of the Handler, which writes the reply
        self.requests = []  # all but resets
        self.counts = [0]  # effects before the first reset, then after each
        self._items, self._keys = {}, {}
        self._serials = itertools.count(1)
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # peers are meant to vanish here
            super().handle_error(request, client_address)

    def received(self, method, path):
        return [request for request in self.requests
                if (request.method, urlsplit(request.target).path) == (method, path)]

    def answer(self, request):
        """Runs a request and gives its status and JSON reply."""
        target = urlsplit(request.target)
        with self._lock:
            if target.path == "/_reset":
                self._items, self._keys = {}, {}
                self.counts.append(0)
                return 200, {}
            if request.method == "GET":
                return self._find(target.path, parse_qsl(target.query))
            if request.method == "PUT":
                return self._store(target.path, fields_of(request.body))
            create = self._create_all if target.path.endswith("/batch") else self._create
            return create(target.path.removesuffix("/batch"), fields_of(request.body),
                          request.headers.get("Idempotency-Key"))

    def _store(self, path, fields):
        item = {**fields, "id": path.rpartition("/")[2]}
        self.counts[-1] += self._items.get(path) != item
        self._items[path] = item
        return 200, item

    def _create_all(self, collection, fields, key):
        key = (collection, key) if key and collection in KEYED else object()
        if key not in self._keys:
            items = [item if isinstance(item, dict) else {"text": item} for item in fields["items"]]
            self._keys[key] = fields, [self._create(collection, item, None)[1] for item in items]
        elif fields != self._keys[key][0] and KEYED[collection] == "reject":
            return 422, {"error": {"message": "this key was used with another payload"}}
        return 200, {"results": self._keys[key][1]}

    def _create(self, collection, fields, key):
        key = fields.get("token") if collection == "/jobs" else key
        if fields.get("text") == "":
            return 400, {"error": {"message": "text is empty"}}
        keyed = key and collection in KEYED
        if keyed and key in self._keys:
            first, item = self._keys[key]
            if fields != first and KEYED[collection] == "reject":
                return 422, {"error": {"message": "this key was used with another payload"}}
            return 201, item
        _, item = self._store(f"{collection}/it_{next(self._serials):06}", fields)
        if keyed:
            self._keys[key] = fields, item
        return 201, item

    def _find(self, path, filters):
        collection, _, name = path.rpartition("/")
        if collection == "/receipts":
            return 200, {"status": "settled" if name in self._keys else "none"}
        if collection:
            return (200, self._items[path]) if path in self._items else (404, {"error": {}})
        found = [item for where, item in self._items.items() if where.startswith(path + "/")
                 and all(str(item.get(field)) == value for field, value in filters)]
        return 200, {"total": len(found), "data": found} if path == "/orders" else found


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def serve(self):
        if "Transfer-Encoding" in self.headers:
            body = b"".join(self.chunks())
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.received = Request(self.command, self.path, self.headers, body, self.client_address)
        if self.path != "/_reset":
            self.server.requests.append(self.received)
        route = self.server.routes.get(f"{self.command} {urlsplit(self.path).path}")
        if route:
            route(self)
        else:
            self.reply(*self.execute())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def execute(self):
        return self.server.answer(self.received)

    def reply(self, status, value, headers=(), body_delay=0):
        body = json.dumps(value).encode()
        headers = {"Content-Type": "application/json", **dict(headers)}
        if self.path.startswith("/orders") and "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        self.begin(status, {**headers, "Content-Length": len(body)})
        time.sleep(body_delay)
        self.wfile.write(body)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, data):
        """Empty data ends the reply."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
