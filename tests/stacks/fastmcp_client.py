"""Python's official client, through the shim to the server that it is given. It reconnects and
calls again after any failure."""

import sys
from datetime import timedelta

import anyio
from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client

SERVER = StdioServerParameters(command="retrytrap", args=["mcp", "--", *sys.argv[1:]])


async def file_issue():
    async with stdio_client(SERVER) as streams, ClientSession(*streams) as session:
        await session.initialize()
        try:
            result = await session.call_tool("create_issue", {"title": "Fix race"},
                                             read_timeout_seconds=timedelta(seconds=2))
        except McpError:
            return False
        return not result.isError


sys.exit(0 if anyio.run(file_issue) or anyio.run(file_issue) else 1)
