"""Which conversation makes an MCP call. It is never the person."""

from collections.abc import Mapping
from typing import Any

from gitmesh import clients
from gitmesh.clients.shared import optional
from gitmesh.errors import Refused
from gitmesh.events import Caller


def identify(
    announced: str, meta: dict[str, Any], session: str, agent: str | None, env: Mapping[str, str]
) -> Caller:
    """`announced` is the name that the client gave, and `session` the tool's argument.

    The name outranks the marks in the environment, which may be an outer client's.
    """
    name = next((name for name in clients.NAMES if name in announced.lower()), None)
    caller = clients.adapter(name).identify(env) if name else clients.identify(env)
    if caller.client and (conversation := optional(meta, "sessionId")):
        thread = optional(meta, "threadId")
        subagent = None if thread == conversation else thread
        caller = caller._replace(session=conversation, subagent=subagent)
    elif caller.client and session and not caller.session:
        # The model may have made it up, so it can pick a conversation but never start one.
        caller = caller._replace(session=session, certain=False)
    caller = caller._replace(agent=agent or env.get("MESH_AGENT") or None)
    if not (caller.client or caller.agent):
        raise Refused(
            "the mesh does not know this MCP client, and cannot tell which agent is calling",
            "a person runs `mesh agent add NAME`, and starts this server as `mesh mcp --as NAME`",
        )
    return caller
