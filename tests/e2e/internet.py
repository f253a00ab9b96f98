"""A network namespace of the test's own, with "real" hosts in it and no way out.

    with Internet(trap) as internet:
        shop = internet.upstream("api.shop.test")  # an Upstream, over HTTPS on port 443
        trap.check(agent)
        assert {request.method for request in shop.requests} <= {"GET"}

From then on, all that the trap starts runs in there. The servers stay in the test's process, and
only their sockets are made inside. A name that was given no server does not resolve.
"""

import contextlib
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest

from e2e.upstream import Handler, Upstream, certificate

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount"]
NETWORK = "203.0.113"  # kept for documentation by RFC 5737

# Makes a listening socket for each "ADDRESS PORT" that it is sent.
KEEPER = """
import socket
line = socket.socket(fileno=0)
while words := line.recv(100).split():
    with socket.create_server((words[0].decode(), int(words[1]))) as listener:
        socket.send_fds(line, [b"."], [listener.fileno()])
"""
SETUP = f"""ip link set lo up && ip address add {NETWORK}.1/24 dev lo &&
mount --bind "$1" /etc/hosts && mount --bind "$2" /etc/resolv.conf && shift 2 && exec "$@" """


class Internet(contextlib.ExitStack):
    def __init__(self, trap):
        super().__init__()
        if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
            pytest.skip("no network namespace can be made here")
        self._trap = trap
        self._addresses = {"localhost": "127.0.0.1"}
        self._hosts = trap.file("hosts", "127.0.0.1 localhost\n")
        self._line, far = socket.socketpair()
        with far:
            keeper = trap.spawn(
                [*UNSHARE, "sh", "-c", SETUP, "-", self._hosts, trap.file("resolv.conf", ""),
                 sys.executable, "-S", "-c", KEEPER], stdin=far, stdout=None, stderr=None)
        self.enter_context(self._line)
        self.listen("localhost", 0).close()  # it is ready
        inside = ["nsenter", f"--target={keeper.pid}", "--user", "--net", "--mount",
                  "--preserve-credentials", f"--wd={trap.folder}"]
        spawn = trap.spawn
        trap.spawn = lambda command, **options: spawn([*inside, *command], **options)

    def address(self, host):
        """Gives the name an address, unless it has one."""
        if host not in self._addresses:
            self._addresses[host] = f"{NETWORK}.{len(self._addresses) + 1}"
            with self._hosts.open("a") as file:
                file.write(f"{self._addresses[host]} {host}\n")
        return self._addresses[host]

    def listen(self, host, port):
        self._line.sendall(f"{self.address(host)} {port}".encode())
        return socket.socket(fileno=socket.recv_fds(self._line, 1, 1)[1][0])

    def tls(self, host):
        """A server's settings. retrytrap and the agent trust its certificate."""
        made = certificate(self._trap.folder, host, f"DNS:{host}")
        roots = self._trap.env["SSL_CERT_FILE"] = str(self._trap.folder / "roots.pem")
        with open(roots, "a") as file:
            file.write(made.path.read_text())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*made)
        return context

    def _run(self, host, port, handler, tls):
        server = socketserver.ThreadingTCPServer(None, handler, bind_and_activate=False)
        server.daemon_threads = True
        server.socket.close()
        server.socket = self.listen(host, port)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True,
                                            do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)
        return server

    def upstream(self, host, port=443):
        """Speaks HTTPS on port 443, and else HTTP."""
        upstream = self.enter_context(Upstream())
        server = self._run(host, port, lambda peer, address, _: Handler(peer, address, upstream),
                           self.tls(host) if port == 443 else None)
        server.handle_error = upstream.handle_error
        upstream.url = f"https://{host}" if port == 443 else f"http://{host}:{port}"
        upstream.reset_command = f"curl -fsS -X POST {upstream.url}/_reset"
        return upstream

    def server(self, host, port, serve=lambda peer: peer.recv(65536), tls=None):
        """Gives each connection's socket to a function. The result lists what that returned."""
        seen = []

        def handle(peer, *_):
            seen.append(None)
            at = len(seen) - 1
            with contextlib.suppress(OSError):
                seen[at] = serve(peer)

        self._run(host, port, handle, tls)
        return seen
