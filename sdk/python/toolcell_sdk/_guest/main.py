"""The component's exports. Importing this imports the author's tools, and the snapshot is taken after that."""

import gc
import importlib
import inspect
import sys
import traceback

from componentize_py_types import Err, Ok
from wit_world.exports.toolcell.plugin_v0_1 import tools as wit

from .. import _host, _tool
from .._errors import InvalidArguments, ToolError, Transient
from .._json import dumps
from .._output import Json, Media
from . import library, randomness, rehearsal
from .host import WasiHost, utf8

_EFFECTS = {"read-only": wit.Effect.READ_ONLY, "idempotent": wit.Effect.IDEMPOTENT, "mutating": wit.Effect.MUTATING}
_HOST = WasiHost()


@wit.guest
class Tools:
    def describe(self) -> wit.Manifest:
        return _MANIFEST

    def call(self, name: str, arguments: str) -> wit.Output:
        _host.current = _HOST
        randomness.reseed()
        try:
            output = _tool.find(name).run(arguments)
            update = utf8(dumps(output.changes)) if output.changes else None
            return wit.Output([_content(item) for item in output.content], update, None)
        except BaseException as error:
            raise Err(_failure(error)) from None


def _content(item: str | Json | Media) -> wit.Content:
    if isinstance(item, Media):
        return wit.Content_Media(wit.Media(utf8(item.mime_type), item.data, item.uri and utf8(item.uri)))
    return wit.Content_Json(utf8(item.text)) if isinstance(item, Json) else wit.Content_Text(utf8(item))


def _failure(error: BaseException) -> wit.Failure:
    if isinstance(error, InvalidArguments):
        return wit.Failure_InvalidArguments(utf8(str(error)))
    if isinstance(error, Transient):
        return wit.Failure_Transient(utf8(str(error)))
    if isinstance(error, ToolError):
        return wit.Failure_Failed(utf8(str(error)))
    traceback.print_exception(error, file=sys.__stderr__)
    return wit.Failure_Failed(utf8(f"{type(error).__name__}: {error}".removesuffix(": ")))


def _describe(tool: _tool.Tool) -> wit.Tool:
    description, input_schema, output_schema, _ = tool.interface
    output_text = None if output_schema is None else dumps(output_schema)
    return wit.Tool(tool.name, description, dumps(input_schema), output_text, _EFFECTS[tool.effect], None)


def _load() -> wit.Manifest:
    library.install()
    with randomness.watch():
        importlib.import_module("tools")
        library.finish_lazy_imports()
    manifest = wit.Manifest([_describe(tool) for tool in _tool.TOOLS.values()], dumps(_tool.NEEDS))
    # `traceback` and `datetime` import these when they are first used, which would be in every call.
    for name in ("ast", "tokenize", "unicodedata", "_suggestions", "_strptime"):
        importlib.import_module(name)
    if any(inspect.iscoroutinefunction(tool.function) for tool in _tool.TOOLS.values()):
        importlib.import_module("asyncio")
    library.seal()
    # A collection during a call would otherwise write to, and so copy, every page of the snapshot.
    gc.collect()
    rehearsal.rehearse(lambda name, arguments: Ok(Tools().call(name, arguments)))
    _host.current = None
    gc.freeze()
    return manifest


_MANIFEST = _load()
