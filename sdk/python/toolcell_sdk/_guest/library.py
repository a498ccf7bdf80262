"""Keeps Python's library, the project and its dependencies importable after the snapshot, where they are no files.

What was imported before the snapshot costs a call nothing. The rest is compiled from this archive when it is asked for.
"""

import codecs
import importlib.machinery
import importlib.util
import io
import os
import sys
import traceback
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.resources.abc import TraversableResources
from pathlib import Path
from types import ModuleType

from . import randomness

# Where componentize-py mounts the standard library, the project and its dependencies.
_ROOTS = _STANDARD, _PROJECT, _ = "/python", "/0", "/1"
# Large, and of no use without a terminal, a screen or processes.
_LEFT_OUT = {"_pyrepl", "curses", "ensurepip", "idlelib", "pydoc_data", "tkinter", "turtle.py", "turtledemo", "venv"}

# What these import lazily is of no use in a plugin.
_STAY_LAZY = {"site", "concurrent.futures"}


def _pack() -> zipfile.ZipFile:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for root in _ROOTS:
            for folder, subfolders, files in os.walk(root):
                left_out = _LEFT_OUT if folder == _STANDARD else ()
                subfolders[:] = [name for name in subfolders if name != "__pycache__" and name not in left_out]
                for name in files:
                    if name not in left_out and (root != _STANDARD or name.endswith(".py")):
                        # Not `write`, which would keep the file's time and mode.
                        archive.writestr(f"{folder[1:]}/{name}", Path(folder, name).read_bytes())
    return zipfile.ZipFile(packed)


_archive = _pack()


def _holds(path: str) -> bool:
    """The path of a folder ends with a slash."""
    return zipfile.Path(_archive, path[1:]).exists()


def _mend(name: str) -> None:
    """Adapts a module that has just been imported to a plugin's world."""
    if name == "asyncio":
        from . import loop

        loop.install()
    elif name == "sqlite3":
        randomness.mend_sqlite(sys.modules[name])


class _Loader(Loader, TraversableResources):
    def __init__(self, path: str) -> None:
        self._path = path

    def get_source(self, fullname: str) -> str:
        return importlib.util.decode_source(self.get_data(self._path))

    def get_data(self, path: str) -> bytes:
        if path[1:] not in _archive.NameToInfo:
            raise FileNotFoundError(path)
        return _archive.read(path[1:])

    def get_resource_reader(self, fullname: str) -> TraversableResources:
        return self

    def files(self) -> zipfile.Path:
        return zipfile.Path(_archive, os.path.dirname(self._path)[1:] + "/")

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.get_data(self._path), self._path, "exec", dont_inherit=True), vars(module))
        _mend(module.__name__)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        stems = [f"{folder}/{name.rpartition('.')[2]}" for folder in path or _ROOTS]
        for stem in stems:
            for file in (f"{stem}/__init__.py", f"{stem}.py"):
                if file[1:] in _archive.NameToInfo:
                    spec = ModuleSpec(name, _Loader(file), origin=file)
                    spec.has_location = True
                    spec.submodule_search_locations = None if file == f"{stem}.py" else [stem]
                    return spec
        # A namespace package.
        if portions := [stem for stem in stems if _holds(f"{stem}/")]:
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = portions
            return spec
        return None


def install() -> None:
    # Reading the archive needs this codec, so it cannot come from there.
    codecs.lookup("cp437")
    # Makes the index now, and not in each call.
    _holds(_PROJECT)
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _Finder())
    for name in list(sys.modules):
        _mend(name)


def finish_lazy_imports() -> None:
    """Each would otherwise be compiled in every call that needs it, such as one that prints a traceback."""
    done = set(_STAY_LAZY)
    while waiting := sorted(sys.modules.keys() - done):
        done.update(waiting)
        for module in map(sys.modules.get, waiting):
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if type(value).__name__ == "lazy_import":
                    with suppress(ImportError):
                        getattr(module, name)


def seal() -> None:
    """Forgets the places that only the build could see, so that no granted directory is taken for one."""
    sys.path.clear()
    sys.path_importer_cache.clear()
    # With no path, this search for a hint raises while a missing module's error is printed.
    vars(traceback)["_find_incompatible_extension_module"] = lambda name: None
