"""A tool is a model of its arguments, and a table from its actions to `Mesh` operations."""

import inspect
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gitmesh.errors import Invalid
from gitmesh.mesh import OPERATIONS, Mesh
from gitmesh.records.envelope import Json


class Tool(BaseModel):
    # A misspelt argument must not be dropped in silence: it may hold what the agent wrote.
    model_config = ConfigDict(extra="forbid")

    NAME: ClassVar[str]
    # Action to operation. A tool with one operation lists it under "", and has no `action`.
    ACTIONS: ClassVar[dict[str, str]]
    READ_ONLY: ClassVar[bool] = False

    session: str = Field("", description="Leave out, unless your brief gave you a session id.")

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
        """Without titles and defaults, which would cost tokens in every request."""
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if key not in ("title", "default")}
            for name, field in schema["properties"].items()
        }
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}

    def operation(self) -> str:
        return self.ACTIONS[getattr(self, "action", "")]

    def arguments(self) -> dict[str, Any]:
        """What was given, under the names of the operation's parameters."""
        return self.model_dump(exclude_defaults=True, exclude={"action", "session", "sync"})

    def run(self, mesh: Mesh) -> Json:
        name, arguments = self.operation(), self.arguments()
        _, *parameters = inspect.signature(OPERATIONS[name].find()).parameters.values()
        taken = [p.name for p in parameters if p.name in type(self).model_fields]
        what = " ".join(filter(None, (self.NAME, getattr(self, "action", ""))))
        hint = f"`{what}` takes {', '.join(taken) or 'no other argument'}"
        if extra := arguments.keys() - {p.name for p in parameters}:
            raise Invalid(f"{', '.join(sorted(extra))} cannot be used here", hint)
        if missing := [
            p.name for p in parameters if p.default is p.empty and p.name not in arguments
        ]:
            raise Invalid(f"{', '.join(missing)} must be given", hint)
        result: Json = getattr(mesh, name)(**arguments)
        return result


class Writing(Tool):
    key: str = Field(
        "", description="When making something: a retry with this key makes no second."
    )
    sync: bool = Field(
        False, description="Fetch from the remote before a write, and publish after."
    )
