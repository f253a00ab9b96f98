"""retrytrap serve beside nginx, haproxy and mitmproxy:  scripts/speed/proxy.py RETRYTRAP [PART...]

Parts: peers, unpinned, start, episode, growth, tls, mcp, stream (default: all). It reads Linux's
/proc. Each proxy is one process, pinned to one core except in `unpinned`; wrk and the nginx
upstream share another. Rounds are interleaved in shuffled order and ratios are taken within a
round, because machines are noisy.
"""

import contextlib
import json
import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROUNDS, SECONDS = int(os.environ.get("ROUNDS", 15)), 1
CORES = sorted(os.sched_getaffinity(0))
PROXY_CORE, LOAD_CORE, ALL_CORES = str(CORES[0]), str(CORES[-1]), ",".join(map(str, CORES))
FILLER = "x" * 160

# A 200-byte JSON body with a new idempotency key each time; or the same as an MCP tool call.
WRITE = """
math.randomseed(os.time() + os.clock() * 1e6)
request = function()
  local key = string.format("%08x%08x", math.random(0, 2^31), math.random(0, 2^31))
  return wrk.format("POST", "PATH", {["Content-Type"] = "application/json",
                                     ["Idempotency-Key"] = key}, BODY)
end
"""
JSON_BODY = f"""'{{"title":"' .. key .. '","body":"{FILLER}"}}'"""
MCP_BODY = f"""'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"create",' ..
  '"arguments":' .. {JSON_BODY} .. '}}}}'"""

NGINX = """
daemon off; master_process off; pid {name}.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 100000000; client_body_temp_path .; proxy_temp_path .;
  {rest}
}}
"""
UPSTREAM = """server {{
  listen 127.0.0.1:{port}; listen 127.0.0.1:{secure} ssl; default_type application/json;
  ssl_certificate cert.pem; ssl_certificate_key key.pem;
  location / {{ return 200 '{{"id":"$request_id","body":"{filler}"}}'; }}
  location /mcp {{
    return 200 '{{"jsonrpc":"2.0","id":1,"result":{{"structuredContent":{{"id":"$request_id"}}}}}}';
  }}
  location /big {{ root {folder}; sendfile on; }}
}}"""
NGINX_PROXY = """
upstream tool {{ server 127.0.0.1:{to}; keepalive 64; keepalive_requests 100000000; }}
server {{
  listen 127.0.0.1:{port};
  location / {{
    proxy_pass {scheme}://tool; proxy_http_version 1.1; proxy_set_header Connection "";
    proxy_max_temp_file_size 0;
  }}
}}"""
HAPROXY = """global
  nbthread 1
defaults
  mode http
  timeout connect 5s
  timeout client 60s
  timeout server 60s
listen tool
  bind 127.0.0.1:{port}
  server one 127.0.0.1:{to}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@dataclass
class Proxy:
    process: "subprocess.Popen[bytes]"
    url: str
    load_cores: str = LOAD_CORE

    def cpu(self) -> float:
        """Seconds on a processor so far."""
        return sum(int(task.read_text().split()[0]) for task in
                   Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")) / 1e9

    def heap(self) -> float:
        """MiB, not counting mapped files."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1024

    def load(self, kind: str, seconds: int = SECONDS) -> tuple[int, float]:
        """The requests answered, and the microseconds of CPU for each."""
        script = [] if kind == "read" else ["-s", f"{kind}.lua"]
        before = self.cpu()
        text = subprocess.run(["taskset", "-c", self.load_cores, "wrk", "-t1", "-c32",
                               f"-d{seconds}s", *script, f"{self.url}/status"],
                              check=True, capture_output=True, text=True).stdout
        if "Non-2xx" in text:
            sys.exit(f"some requests failed:\n{text}")
        count = int(re.findall(r"(\d+) requests in", text)[0])
        return count, (self.cpu() - before) / count * 1e6


class Bench:
    def __init__(self, binary: str, stack: contextlib.ExitStack) -> None:
        self.binary, self.stack = binary, stack
        self.port, self.secure = free_port(), free_port()
        subprocess.run("openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt "
                       "ec_paramgen_curve:prime256v1 -subj /CN=bench -addext "
                       "subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem".split(),
                       check=True, capture_output=True)
        Path("write.lua").write_text(WRITE.replace("PATH", "/notes").replace("BODY", JSON_BODY))
        Path("mcp.lua").write_text(WRITE.replace("PATH", "/mcp").replace("BODY", MCP_BODY))
        with open("big", "wb") as big:
            big.truncate(1 << 30)
        self.upstream = self.start(self.nginx(UPSTREAM.format(
            port=self.port, secure=self.secure, filler=FILLER, folder=Path.cwd())), self.port,
            LOAD_CORE)

    def nginx(self, rest: str) -> list[str]:
        name = f"nginx{free_port()}"
        Path(name).write_text(NGINX.format(name=name, rest=rest))
        return ["nginx", "-p", str(Path.cwd()), "-c", name]

    def start(self, command: list[str], port: int, core: str = PROXY_CORE) -> Proxy:
        process = subprocess.Popen(["taskset", "-c", core, *command], stdout=subprocess.DEVNULL,
                                   env={**os.environ, "SSL_CERT_FILE": "cert.pem"})
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return Proxy(process, f"http://127.0.0.1:{port}")
            time.sleep(0.0002)
        sys.exit(f"{command[0]} did not start")

    def proxy(self, name: str, tls: bool = False) -> Proxy:
        port, to, scheme = free_port(), self.secure if tls else self.port, "http" + "s" * tls
        Path("haproxy").write_text(HAPROXY.format(port=port, to=to))
        Path("mcp.yaml").write_text("contract: 1\ntools: {create: {mcp: create}}\n")
        return self.start({
            "nginx": self.nginx(NGINX_PROXY.format(port=port, to=to, scheme=scheme)),
            "haproxy": ["haproxy", "-db", "-f", "haproxy"],
            "mitmproxy": ["mitmdump", "-q", "--set", "confdir=mitm", "--listen-host", "127.0.0.1",
                          "-p", str(port), "--mode", f"reverse:http://127.0.0.1:{to}"],
            "retrytrap": [self.binary, "serve", "--listen", f"127.0.0.1:{port}", "--out",
                          f"out{port}", "--contract", "mcp.yaml", "--upstream",
                          f"{scheme}://127.0.0.1:{to}"],
        }[name], port)


def spread(values: list[float]) -> str:
    low, median, high = statistics.quantiles(values, n=4)
    return f"{median:.2f} ({low:.2f} to {high:.2f})"


def compare(title: str, kind: str, proxies: dict[str, Proxy]) -> None:
    results: dict[str, list[tuple[int, float]]] = {name: [] for name in proxies}
    for _ in range(ROUNDS):
        for name in random.sample(list(proxies), len(proxies)):
            results[name].append(proxies[name].load(kind))
    print(f"\n{title}: median (quartiles) of {ROUNDS} rounds\n"
          f"{'':10} {'per second':>10} {'CPU us':>7}  {'retrytrap CPU / its':22} "
          "retrytrap rate / its")
    for name, rounds in results.items():
        pairs = list(zip(results["retrytrap"], rounds))
        print(f"{name:10} {statistics.median(n for n, _ in rounds) / SECONDS:10.0f} "
              f"{statistics.median(cpu for _, cpu in rounds):7.1f}  "
              f"{spread([ours[1] / its[1] for ours, its in pairs]):22} "
              f"{spread([ours[0] / its[0] for ours, its in pairs])}")


def peers(bench: Bench) -> None:
    proxies = {name: bench.proxy(name) for name in ("retrytrap", "nginx", "haproxy", "mitmproxy")}
    compare("Plain reads", "read", proxies)
    compare("Recorded writes", "write", proxies)
    print(f"retrytrap's heap afterwards: {proxies['retrytrap'].heap():.1f} MiB")


def pair(bench: Bench, tls: bool = False) -> dict[str, Proxy]:
    return {name: bench.proxy(name, tls) for name in ("retrytrap", "nginx")}


def unpinned(bench: Bench) -> None:
    proxies = pair(bench)
    for proxy in (bench.upstream, *proxies.values()):
        os.sched_setaffinity(proxy.process.pid, CORES)
        proxy.load_cores = ALL_CORES
    compare("Plain reads, unpinned", "read", proxies)
    compare("Recorded writes, unpinned", "write", proxies)


def tls(bench: Bench) -> None:
    compare("Recorded writes to an https upstream", "write", pair(bench, tls=True))


def mcp(bench: Bench) -> None:
    compare("Recorded MCP calls", "mcp", pair(bench))


def start(bench: Bench) -> None:
    times = []
    for number in range(21):
        began = time.perf_counter()
        with subprocess.Popen([bench.binary, "serve", "--out", f"start{number}", "--upstream",
                               f"http://127.0.0.1:{bench.port}"], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as server:
            assert server.stdout
            urllib.request.urlopen(json.loads(server.stdout.readline())["url"], b"{}").close()
            times.append((time.perf_counter() - began) * 1e3)
            server.terminate()
            server.communicate()
    print(f"\nStart to the first recorded write's answer: {spread(times)} ms")


def episode(bench: Bench) -> None:
    """A sweep of curl, beside as many runs of the same curl straight to the upstream."""
    url, curl = f"http://127.0.0.1:{bench.port}", ["curl", "-s", "--noproxy", "*", "-d", "a=1"]
    added = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        report = subprocess.run([bench.binary, "run", "--json", "--upstream", url, "--symptom",
                                 "reset", "--repeat", "25", "-j", "1", "--", *curl, "{url}/notes"],
                                capture_output=True).stdout
        swept = time.perf_counter()
        runs = 1 + len(json.loads(report)["episodes"])
        subprocess.run(["xargs", "-n", "1", *curl], input=f"{url}/notes\n" * runs, text=True,
                       stdout=subprocess.DEVNULL, check=True)
        added.append(((swept - began) - (time.perf_counter() - swept)) / runs * 1e3)
    print(f"\nAdded to each episode of `run`, with its report: {spread(added)} ms")


def fill(proxy: Proxy, goal: int) -> int:
    stored = 0
    while stored < goal:
        stored += proxy.load("write")[0]
    return stored


def judging(proxy: Proxy, calls: int) -> float:
    """Stops the proxy, and gives the microseconds of CPU that its report took for each call."""
    before = proxy.cpu()
    proxy.process.terminate()
    usage = os.wait4(proxy.process.pid, 0)[2]
    return float(usage.ru_utime + usage.ru_stime - before) / calls * 1e6


def growth(bench: Bench) -> None:
    large = bench.proxy("retrytrap")
    many, ratios, judged = fill(large, 1_000_000), [], []
    for _ in range(ROUNDS):
        small = bench.proxy("retrytrap")
        few = fill(small, 100_000)
        (more_few, cheap), (more_many, dear) = small.load("write"), large.load("write")
        many += more_many
        ratios.append(dear / cheap)
        judged.append(judging(small, few + more_few))
    print(f"\nCPU per write with 1,000,000 stored, against 100,000: {spread(ratios)}; "
          f"heap {large.heap():.1f} MiB\n"
          f"Judging: {statistics.median(judged):.1f} us a call for {few + more_few} calls, "
          f"{judging(large, many):.1f} for {many}")


def stream(bench: Bench) -> None:
    proxies = pair(bench)
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in proxies}
    for _ in range(ROUNDS):
        for name, proxy in proxies.items():
            began, before = time.perf_counter(), proxy.cpu()
            subprocess.run(["taskset", "-c", LOAD_CORE, "curl", "-fsS", "--noproxy", "*", "-o",
                            os.devnull, f"{proxy.url}/big"], check=True)
            times[name].append((time.perf_counter() - began, proxy.cpu() - before))
    print(f"\nA streamed reply of 1 GiB: median of {ROUNDS} rounds")
    for name, proxy in proxies.items():
        wall, cpu = map(statistics.median, zip(*times[name]))
        print(f"{name:10} {wall:.2f} s, CPU {cpu:.2f} s, heap {proxy.heap():.1f} MiB")


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def main(binary: str, *names: str) -> None:
    parts = {part.__name__: part
             for part in (peers, unpinned, start, episode, growth, tls, mcp, stream)}
    binary = str(Path(binary).resolve())
    for name in names or parts:
        with scratch_folder(), contextlib.ExitStack() as stack:
            parts[name](Bench(binary, stack))


if __name__ == "__main__":
    main(*sys.argv[1:])
