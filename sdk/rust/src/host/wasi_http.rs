//! One request and its reply over `wasi:http`.

use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme, http_error_code,
};
use wasip2::io::poll::{Pollable, poll};
use wasip2::io::streams::StreamError;

use crate::http::{Request, Response};
use crate::{Error, Result};

const READ_SIZE: u64 = 64 * 1024;

pub fn exchange(request: &Request) -> Result<Response> {
    let outgoing = outgoing(request)?;
    let nanoseconds = request.timeout.map(|timeout| u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX));
    let deadline = Deadline(nanoseconds.map(monotonic_clock::subscribe_duration));
    transfer(request, outgoing, &deadline).map_err(|code| explain(&request.url.origin(), code))
}

fn outgoing(request: &Request) -> Result<OutgoingRequest> {
    let headers = Fields::new();
    let has_length = !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH");
    let length = has_length.then(|| ("content-length".to_owned(), request.body.len().to_string()));
    for (name, value) in request.headers.iter().filter(|(name, _)| name != "content-length").chain(&length) {
        headers
            .append(name, value.as_bytes())
            .map_err(|_| Error::failed(format_args!("the header `{name}` is malformed or not allowed")))?;
    }
    let method = match request.method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        other => Method::Other(other.to_owned()),
    };
    let url = &request.url;
    let outgoing = OutgoingRequest::new(headers);
    outgoing
        .set_method(&method)
        .and(outgoing.set_scheme(Some(if url.scheme() == "https" { &Scheme::Https } else { &Scheme::Http })))
        .and(outgoing.set_authority(Some(url.authority())))
        .and(outgoing.set_path_with_query(Some(url.path_and_query())))
        .map_err(|()| Error::failed(format_args!("the request to {} has a malformed method or URL", url.origin())))?;
    Ok(outgoing)
}

fn transfer(request: &Request, outgoing: OutgoingRequest, deadline: &Deadline) -> Result<Response, ErrorCode> {
    let body = (!request.body.is_empty()).then(|| outgoing.body().expect("the body is taken once"));
    let reply = outgoing_handler::handle(outgoing, None)?;
    // A server may answer without reading the body. Whatever else goes wrong here, the reply reports too.
    if let Some(body) = body.filter(|body| write_body(body, &request.body, deadline).is_some()) {
        OutgoingBody::finish(body, None).ok();
    }
    deadline.wait(&reply.subscribe())?;
    let incoming = reply.get().expect("the reply is ready").expect("the reply is taken once")?;

    let mut response = Response::new(request, incoming.status(), read_body(&incoming, deadline)?);
    let headers = incoming.headers().entries().into_iter();
    response.headers = headers.map(|(name, value)| (name, String::from_utf8_lossy_owned(value))).collect();
    Ok(response)
}

fn write_body(body: &OutgoingBody, mut rest: &[u8], deadline: &Deadline) -> Option<()> {
    let stream = body.write().expect("the stream is taken once");
    let writable = stream.subscribe();
    while !rest.is_empty() {
        deadline.wait(&writable).ok()?;
        let room = stream.check_write().ok()?.min(rest.len() as u64);
        stream.write(rest.split_off(..room as usize)?).ok()?;
    }
    Some(())
}

fn read_body(incoming: &IncomingResponse, deadline: &Deadline) -> Result<Vec<u8>, ErrorCode> {
    let body = incoming.consume().expect("the body is taken once");
    let stream = body.stream().expect("the stream is taken once");
    let readable = stream.subscribe();
    let mut bytes = Vec::new();
    loop {
        deadline.wait(&readable)?;
        match stream.read(READ_SIZE) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete));
            }
        }
    }
}

struct Deadline(Option<Pollable>);

impl Deadline {
    fn wait(&self, event: &Pollable) -> Result<(), ErrorCode> {
        match &self.0 {
            Some(expired) if poll(&[expired, event]).contains(&0) => return Err(ErrorCode::HttpResponseTimeout),
            Some(_) => {}
            None => event.block(),
        }
        Ok(())
    }
}

fn explain(origin: &str, code: ErrorCode) -> Error {
    use ErrorCode::*;
    let transient = |what: &str| Error::transient(format_args!("{origin} {what}"));
    let failed = |what: &str| Error::failed(format_args!("{origin} {what}"));
    match code {
        HttpRequestDenied | DestinationIpProhibited => failed("is not allowed for this plugin"),
        DnsError(_) | DestinationNotFound => failed("was not found"),
        TlsCertificateError => failed("has a certificate that is not trusted"),
        TlsProtocolError | TlsAlertReceived(_) => failed("could not set up TLS"),
        HttpResponseBodySize(_) => failed("sent a reply that is too large"),
        DnsTimeout | ConnectionTimeout | ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout => {
            transient("did not answer in time")
        }
        ConnectionRefused | ConnectionLimitReached | DestinationUnavailable | DestinationIpUnroutable => {
            transient("could not be reached")
        }
        ConnectionTerminated | HttpResponseIncomplete | HttpProtocolError => transient("broke off its reply"),
        InternalError(Some(why)) => failed(&format!("could not be asked: {why}")),
        other => failed(&format!("could not be asked: {other:?}")),
    }
}
