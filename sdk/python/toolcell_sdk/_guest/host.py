"""The real host, through the WIT's imports."""

from collections.abc import Callable
from typing import Any

from componentize_py_types import Err
from wit_world.imports.toolcell.plugin_v0_1 import context, invocation, state, store

from .._errors import Failed, Transient
from ..http import Request, Response
from . import wasi_http


def utf8(text: str) -> str:
    """The bindings trap on anything else than a `str` that has no lone surrogate."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _ask(function: Callable[..., Any], key: str, *texts: str | None) -> Any:
    try:
        return function(utf8(key), *(None if text is None else utf8(text) for text in texts))
    except Err as refusal:
        reason = refusal.value
    kind = Transient if isinstance(reason, store.Error_Unavailable) else Failed
    raise kind(reason if isinstance(reason, str) else reason.value)


class WasiHost:
    def call_id(self) -> str:
        return str(invocation.id())

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        invocation.progress(done, total, message and utf8(message))

    def context(self, key: str) -> Any:
        return _ask(context.get, key)

    def state(self, key: str) -> Any:
        return _ask(state.get, key)

    def store_get(self, key: str) -> Any:
        return _ask(store.get, key)

    def store_set(self, key: str, value: str | None) -> None:
        _ask(store.set, key, value)

    def store_swap(self, key: str, expected: str | None, value: str) -> bool:
        return bool(_ask(store.swap, key, expected, value))

    def store_keys(self, prefix: str, after: str | None) -> list[str]:
        return list(_ask(store.keys, prefix, after))

    def exchange(self, request: Request) -> Response:
        return wasi_http.exchange(request)
