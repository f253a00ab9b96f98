"""A charges API that ignores idempotency keys:  server.py PORT"""

import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer


class Charges(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        charge = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({**charge, "id": f"ch_{uuid.uuid4().hex}"}).encode()
        self.send_response(201)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Charges)
print(f"listening on port {server.server_port}", flush=True)
server.serve_forever()
