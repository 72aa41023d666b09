"""`mesh mcp`: the operations that an agent needs, as MCP tools over stdio."""

from gitmesh.mcp.server import serve

__all__ = ["serve"]
