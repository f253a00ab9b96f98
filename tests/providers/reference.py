"""Calls a reference MCP server, and after a failure tries once more:  reference.py CASE [SERVER...]

The server's files are in the episode's own folder. What they hold at the end is added to `held`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

folder = Path(os.environ["RETRYTRAP_SCRATCH"])
file = folder / "file"
case = sys.argv[1]
is_memory = case in ("entity", "more", "same", "observation")
package = "server-memory" if is_memory else "server-filesystem"
script = Path(__file__).parent / "node_modules/@modelcontextprotocol" / package / "dist/index.js"
server = subprocess.Popen(["retrytrap", "mcp", "--", "node", *(sys.argv[2:] or [script]), folder],
                          env=os.environ | {"MEMORY_FILE_PATH": str(file)}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE)
numbers = iter(range(99))


def ask(method, **params):
    request = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]


def call(name, **arguments):
    result = ask("tools/call", name=name, arguments=arguments)
    return None if result.get("isError") else result["structuredContent"]


def entity(name, *observations):
    return {"name": name, "entityType": "person", "observations": observations}


def add_to_own_copy(line):
    own_copy.append(line)
    return "".join(own_copy)


def write(content):
    return call("write_file", path=path, content=content)


path, own_copy = str(file), []
STEPS = {
    "reword": lambda word: call("write_file", path=path, content=f"{word} tea\n"),
    "append": lambda _: call("write_file", path=path,
                             content=call("read_text_file", path=path)["content"] + "tea\n"),
    "grow": lambda word: write(f"as of {next(numbers)}\n" + add_to_own_copy(f"{word} tea\n")),
    "double": lambda word: write(f"Ada {word}:\n" + add_to_own_copy("a cup of tea\n")),
    "steps": lambda _: all(write(text) or write(text) for text in ("tea\n", "tea\nmilk\n")),
    "more": lambda word: call("create_entities",
                              entities=[entity("Bo", add_to_own_copy(f"{word} tea "))]),
    "edit": lambda _: call("edit_file", path=path, edits=[{"oldText": "#", "newText": "# tea"}]),
    "entity": lambda word: call("create_entities", entities=[entity("Bo", f"{word} tea")]),
    "same": lambda _: call("add_observations",
                           observations=[{"entityName": "Ada", "contents": ["likes tea"]}]),
    "observation": lambda word: call(
        "add_observations", observations=[{"entityName": "Ada", "contents": [f"{word} tea"]}]),
}
file.write_text(json.dumps(entity("Ada") | {"type": "entity"}) if is_memory else "#\n")
ask("initialize", protocolVersion="2025-06-18", capabilities={},
    clientInfo={"name": "test", "version": "1"})
done = any(STEPS[case](word) for word in ("likes", "enjoys"))
with Path("held").open("a") as held:
    print(file.read_text().count("tea"), file=held)
server.stdin.close()
server.wait()
sys.exit(not done)
