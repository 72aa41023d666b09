"""A tool is a model of its arguments, and a table from its actions to `Mesh` operations."""

import inspect
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gitmesh.errors import Invalid
from gitmesh.mesh import Mesh
from gitmesh.records.envelope import Json

# Bounds are left out of a schema, and still checked: an error names the one that was passed.
_SCHEMA_KEYS = ("type", "items", "enum", "description")


class Tool(BaseModel):
    # A misspelt argument must not be dropped in silence: it may have what the agent wrote.
    model_config = ConfigDict(extra="forbid")

    NAME: ClassVar[str]
    # Action to operation. A tool with one operation lists it under "", and has no `action`.
    ACTIONS: ClassVar[dict[str, str]]
    READ_ONLY: ClassVar[bool] = False

    session: str = ""  # a brief that gives the agent an id also says to pass it

    @classmethod
    def parse(cls, arguments: Json) -> "Tool":
        # Models often fill the arguments that they do not need with blanks.
        given = {name: value for name, value in arguments.items() if value not in (None, "", [])}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            hint = f"`{cls.NAME}` takes {', '.join(cls.model_fields)}"
            raise Invalid("; ".join(faults), hint) from None

    @classmethod
    def input_schema(cls) -> Json:
        """Return the schema, with only what a model needs: it is sent in every request."""
        full = cls.model_json_schema()
        properties = {}
        for name, field in full["properties"].items():
            properties[name] = {key: field[key] for key in _SCHEMA_KEYS if key in field}
        schema = {"type": "object", "properties": properties}
        if "required" in full:
            schema["required"] = full["required"]
        return schema

    def operation(self) -> str:
        return self.ACTIONS[getattr(self, "action", "")]

    def arguments(self) -> dict[str, Any]:
        """Return what was given, under the names of the operation's parameters."""
        return self.model_dump(exclude_defaults=True, exclude={"action", "session", "sync"})

    def run(self, mesh: Mesh) -> Json:
        method = getattr(mesh, self.operation())
        arguments = self.arguments()
        self._require_fit(inspect.signature(method), arguments)
        result: Json = method(**arguments)
        return result

    def _require_fit(self, signature: inspect.Signature, arguments: dict[str, Any]) -> None:
        """Refuse an argument that the action does not take, or the lack of one that it needs."""
        parameters = signature.parameters
        taken = [name for name in parameters if name in type(self).model_fields]
        action = f"{self.NAME} {getattr(self, 'action', '')}".strip()
        hint = f"`{action}` takes {', '.join(taken) or 'no other argument'}"
        if extra := arguments.keys() - parameters.keys():
            raise Invalid(f"{', '.join(sorted(extra))} cannot be used here", hint)
        required = [name for name, each in parameters.items() if each.default is each.empty]
        if missing := [name for name in required if name not in arguments]:
            raise Invalid(f"{', '.join(missing)} must be given", hint)


class Writing(Tool):
    key: str = Field("", description="For idempotency")
    sync: bool = False
