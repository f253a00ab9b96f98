"""Python's official server, which counts its effects in the file that it is given. It abandons a
call when it sees a cancel or the end of its input, so the tool yields before it commits."""

import sys
from pathlib import Path

import anyio
from mcp.server.fastmcp import FastMCP

server, ledger = FastMCP("tracker", log_level="ERROR"), Path(sys.argv[1])


@server.tool()
async def create_issue(title: str) -> dict[str, int]:
    await anyio.sleep(0.05)
    with ledger.open("a") as file:
        file.write(f"effect {title}\n")
    return {"id": len(ledger.read_text().splitlines())}


server.run()
