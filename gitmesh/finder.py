"""A short way for Python to find our own modules, of which a hook imports about seventy.

The usual way tries three finders and several suffixes for each, lists each package's folder, and
works out each .pyc file's name and validity in many small steps.
"""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec  # importlib's public names would take more imports
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader
from collections.abc import Sequence
from types import CodeType, ModuleType

_COMPILED = f".{sys.implementation.cache_tag}.pyc"
_LARGEST = 100_000  # bytes of a .pyc file that are read the short way


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Find a module of gitmesh. For any other, None sends Python on to its usual finders."""
        if not path or not name.startswith("gitmesh."):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        if module := _spec(name, f"{stem}.py"):
            return module
        if package := _spec(name, f"{stem}/__init__.py"):
            package.submodule_search_locations = [stem]
        return package


class _Loader(SourceFileLoader):
    source: os.stat_result

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        """Set `__file__` here. With `has_location`, Python would also work out `__cached__`."""
        module = ModuleType(spec.name)
        module.__file__ = self.path
        return module

    def get_code(self, fullname: str) -> CodeType | None:
        """Read the usual .pyc file, if it is of this very source. Python deals with all else."""
        folder, _, file = self.path.rpartition("/")
        try:
            descriptor = os.open(f"{folder}/__pycache__/{file[:-3]}{_COMPILED}", os.O_RDONLY)
        except OSError:
            return super().get_code(fullname)
        compiled = os.read(descriptor, _LARGEST)
        os.close(descriptor)
        # As PEP 552 has it: the magic number, no flags, and the source's time and size.
        seconds = int(self.source.st_mtime) & 0xFFFFFFFF
        stamp = seconds.to_bytes(4, "little") + self.source.st_size.to_bytes(4, "little")
        header = MAGIC_NUMBER + bytes(4) + stamp
        if not compiled.startswith(header) or len(compiled) == _LARGEST:
            return super().get_code(fullname)
        code: CodeType = marshal.loads(compiled[len(header) :])
        return code


def _spec(name: str, file: str) -> ModuleSpec | None:
    loader = _Loader(name, file)
    try:
        loader.source = os.stat(file)
    except OSError:
        return None
    return ModuleSpec(name, loader, origin=file)


def install() -> None:
    """Use the short way in this process. Only our own programs do so, and the library does not."""
    sys.meta_path.insert(0, _Finder())


def is_installed() -> bool:
    """Say whether this process is one of our own programs."""
    return any(isinstance(each, _Finder) for each in sys.meta_path)
