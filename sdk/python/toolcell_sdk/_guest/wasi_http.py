"""One request and its reply over `wasi:http`."""

from contextlib import ExitStack, suppress
from typing import Any

from componentize_py_types import Err
from wit_world.imports.wasi.clocks_v0_2 import monotonic_clock
from wit_world.imports.wasi.http_v0_2 import outgoing_handler, types
from wit_world.imports.wasi.io_v0_2 import poll, streams

from .._errors import Failed, ToolError, Transient
from ..http import Request, Response

_READ_SIZE = 64 * 1024
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_CAUSES: list[tuple[type[ToolError], str, str]] = [
    (Failed, "is not allowed for this plugin", "HttpRequestDenied DestinationIpProhibited"),
    (Failed, "was not found", "DnsError DestinationNotFound"),
    (Failed, "has a certificate that is not trusted", "TlsCertificateError"),
    (Failed, "could not set up TLS", "TlsProtocolError TlsAlertReceived"),
    (Failed, "sent a reply that is too large", "HttpResponseBodySize"),
    (Transient, "did not answer in time", "DnsTimeout ConnectionTimeout HttpResponseTimeout"),
    (Transient, "did not answer in time", "ConnectionReadTimeout ConnectionWriteTimeout"),
    (Transient, "could not be reached", "ConnectionRefused ConnectionLimitReached"),
    (Transient, "could not be reached", "DestinationUnavailable DestinationIpUnroutable"),
    (Transient, "broke off its reply", "ConnectionTerminated HttpResponseIncomplete HttpProtocolError"),
]


def exchange(request: Request) -> Response:
    # A resource must be dropped before the one that it came from, and the stack drops them in that order.
    with ExitStack() as held:
        deadline = None
        if request.timeout is not None:
            nanoseconds = int(min(max(request.timeout, 0), 1e9) * 1e9)
            deadline = held.enter_context(monotonic_clock.subscribe_duration(nanoseconds))
        try:
            return _transfer(request, deadline, held)
        except Err as error:
            code = error.value
    name = type(code).__name__.removeprefix("ErrorCode_")
    for kind, what, names in _CAUSES:
        if name in names.split():
            raise kind(f"{request.origin} {what}")
    raise Failed(f"{request.origin} could not be asked: {getattr(code, 'value', None) or name}")


def _outgoing(request: Request) -> Any:
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = str(len(request.body))
    fields = types.Fields()
    for name, value in headers.items():
        try:
            fields.append(name.encode("ascii").decode(), value.encode())
        except (Err, UnicodeError):
            raise Failed(f"the header {name!r} is malformed or not allowed") from None
    scheme, authority = request.origin.split("://")
    known = request.method in _METHODS
    outgoing = types.OutgoingRequest(fields)
    try:
        outgoing.set_method(
            getattr(types, f"Method_{request.method.title()}")() if known else types.Method_Other(request.method)
        )
        outgoing.set_scheme(types.Scheme_Https() if scheme == "https" else types.Scheme_Http())
        outgoing.set_authority(authority)
        outgoing.set_path_with_query(request.url.removeprefix(request.origin))
    except Err:
        raise Failed(f"the request to {request.origin} has a malformed method or URL") from None
    return outgoing


def _transfer(request: Request, deadline: Any, held: ExitStack) -> Response:
    outgoing = _outgoing(request)
    body = outgoing.body() if request.body else None
    reply = held.enter_context(outgoing_handler.handle(outgoing, None))
    if body is not None:
        # A server may answer without reading the body. Whatever else goes wrong here, the reply reports too.
        with suppress(Err):
            _write(body, memoryview(request.body), deadline)
    _wait(reply, deadline)
    result = reply.get().value
    if isinstance(result, Err):
        raise result
    incoming = held.enter_context(result.value)
    headers: dict[str, str] = {}
    with incoming.headers() as fields:
        for name, value in fields.entries():
            name, text = name.lower(), value.decode(errors="replace")
            headers[name] = f"{headers[name]}, {text}" if name in headers else text
    stream = held.enter_context(held.enter_context(incoming.consume()).stream())
    return Response(request.url, incoming.status(), _read(stream, deadline), headers)


def _write(body: Any, rest: memoryview, deadline: Any) -> None:
    with body.write() as stream:
        while rest:
            _wait(stream, deadline)
            room = stream.check_write()
            stream.write(bytes(rest[:room]))
            rest = rest[room:]
    types.OutgoingBody.finish(body, None)


def _read(stream: Any, deadline: Any) -> bytes:
    chunks = []
    while True:
        _wait(stream, deadline)
        try:
            chunks.append(stream.read(_READ_SIZE))
        except Err as error:
            if isinstance(error.value, streams.StreamError_Closed):
                return b"".join(chunks)
            raise Err(types.http_error_code(error.value.value) or types.ErrorCode_HttpResponseIncomplete()) from None


def _wait(source: Any, deadline: Any) -> None:
    with source.subscribe() as event:
        if deadline is None:
            event.block()
        elif 0 in poll.poll([deadline, event]):
            raise Err(types.ErrorCode_HttpResponseTimeout())
