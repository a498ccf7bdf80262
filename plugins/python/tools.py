"""Runs a model's own Python."""

import ast
import asyncio
import contextlib
import importlib
import inspect
import io
import linecache
import sys
import traceback
import types
from typing import Annotated

from toolcell_sdk import Failed, tool

FILE = "<code>"
MOST_CHARACTERS = 100_000
# The host cuts a failure's message at 16 KiB, and the error must not be what is lost.
FAILURE_CHARACTERS = 4000

# These are in the snapshot, and cost a call nothing. Any other is compiled in the call that imports it.
PRELOADED = """
    array base64 bisect calendar cmath collections copy csv dataclasses datetime decimal difflib enum fractions
    functools gzip hashlib heapq hmac html ipaddress itertools json math operator pathlib pprint random re secrets
    sqlite3 statistics string struct textwrap time tomllib typing unicodedata urllib.parse uuid xml.etree.ElementTree
    zlib zoneinfo importlib.resources._adapters tzdata.zoneinfo
"""
for name in PRELOADED.split():
    importlib.import_module(name)

# Fuel already bounds the time that a huge number takes to print.
sys.set_int_max_str_digits(0)


class Printed(io.TextIOBase):
    """Keeps the start of what is printed, and counts the rest."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.kept, self.count = io.StringIO(), 0

    def write(self, text: str) -> int:
        self.kept.write(text[: max(0, MOST_CHARACTERS - self.count)])
        self.count += len(text)
        return len(text)

    def text(self, most: int) -> str:
        kept = self.kept.getvalue()[:most]
        return kept if self.count <= most else f"{kept}\n[{self.count - most} more characters were printed]\n"


@tool
def python(code: Annotated[str, "A program. Use print(), or end with an expression to see its value."]) -> str:
    """Runs Python 3.15 in a sandbox and returns what it printed. Nothing is kept between calls.

    The standard library is there, without threads, processes, sockets, ssl, bz2, lzma or ctypes. Other packages, such
    as numpy, are not. It sees only the files that the operator granted.
    """
    printed = Printed()
    try:
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            run(code)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code not in (None, 0):
            raise Failed(printed.text(FAILURE_CHARACTERS) + explain(error)) from None
    return printed.text(MOST_CHARACTERS) or "(Nothing was printed.)"


def run(code: str) -> None:
    """As a notebook does: `await` works at the top level, and a last expression shows its value."""
    linecache.cache[FILE] = (len(code), None, code.splitlines(keepends=True), FILE)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv, sys.stdin = [FILE], io.StringIO()
    body = ast.parse(code, FILE).body
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    parts = [
        compile(ast.Module(body, []), FILE, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),
        compile(ast.Interactive(last), FILE, "single", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),
    ]

    async def run_awaiting() -> None:
        for part in parts:
            if (awaited := eval(part, vars(main))) is not None:
                await awaited

    if any(part.co_flags & inspect.CO_COROUTINE for part in parts):
        asyncio.run(run_awaiting())
    else:
        for part in parts:
            exec(part, vars(main))


def explain(error: BaseException) -> str:
    """The traceback, from the model's own first frame."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != FILE:
        frames = frames.tb_next
    *steps, last = traceback.format_exception(type(error), error, frames)
    return ("".join(steps)[-FAILURE_CHARACTERS:] + last[:FAILURE_CHARACTERS]).rstrip()
