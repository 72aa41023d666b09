"""Importing click without five modules that take a sixth of a command's time.

click needs `uuid` and `datetime` only to define two types of parameter that no command of ours has,
`gettext` only to translate, while gitmesh speaks English, `inspect` mostly to tidy help texts, and
`threading` for one class that is built in.
"""

import _thread
import sys
from importlib import import_module
from types import ModuleType


def _singular_or_plural(singular: str, plural: str, count: int) -> str:
    return singular if count == 1 else plural


def _cleandoc(text: str) -> str:
    if text.isprintable() and not text.startswith(" "):
        return text  # one line, with nothing to tidy
    import inspect

    return inspect.cleandoc(text)


# What click takes from each of them.
_STAND_INS: dict[str, dict[str, object]] = {
    "uuid": {"UUID": object},
    "datetime": {"datetime": object},
    "gettext": {"gettext": str, "ngettext": _singular_or_plural},
    "inspect": {"cleandoc": _cleandoc},
    "threading": {"local": _thread._local},
}


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        """Get from the real module whatever else click wants."""
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def load() -> None:
    """Import click with the stand-ins. Whoever imports those modules later gets the real ones."""
    stand_ins = [_StandIn(name) for name in _STAND_INS]
    for stand_in in stand_ins:
        vars(stand_in).update(_STAND_INS[stand_in.__name__])
        sys.modules.setdefault(stand_in.__name__, stand_in)
    import_module("click")
    for stand_in in stand_ins:
        stand_in.withdraw()
