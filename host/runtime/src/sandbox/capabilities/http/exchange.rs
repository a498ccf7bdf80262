//! One request and its reply: checked, counted, and screened for secrets.

use std::error::Error as StdError;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{HeaderMap, Method, Request, Response};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use tracing::Instrument;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody};

use super::grant::check_destination;
use super::mask::{Mask, MaskedStream};
use crate::HttpStandIn;
use crate::sandbox::{Denial, Invocation};

pub(super) async fn send(
    call: Arc<Invocation>,
    request: Request<WasiBody>,
    options: RequestOptions,
) -> Result<Response<WasiBody>, Error> {
    let request = prepare(&call, request)?;
    // The rest of the URL may hold a secret.
    let span = tracing::debug_span!("http", method = %request.method(), host = request.url().host_str());
    let reply = match &call.http {
        Some(stand_in) => ask_stand_in(&call, stand_in, request).await?,
        None => ask_server(&call, request, &options).instrument(span).await?,
    };

    let (mut head, body) = reply.into_parts();
    // They hold the URL, which may hold a secret.
    head.extensions.clear();
    spend(&call, size_of_headers(&head.headers))?;
    if let Some(wait) = crate::retry_after(&head.headers).filter(|_| !head.status.is_success()) {
        call.asked_wait.fetch_max(wait.as_millis().try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
    }
    let secrets = &call.grants.http.secrets;
    secrets.screen(&mut head).map_err(|denial| denied(&call, denial))?;

    let mask = secrets.mask.as_ref().map(Mask::stream);
    let reader = ReplyBody { call, body, mask, patience: options.between_bytes_timeout };
    Ok(Response::from_parts(
        head,
        StreamBody::new(stream::try_unfold(Some(reader), ReplyBody::next).fuse()).boxed_unsync(),
    ))
}

async fn ask_server(
    call: &Invocation,
    request: reqwest::Request,
    options: &RequestOptions,
) -> Result<Response<reqwest::Body>, Error> {
    let client = call.grants.http.client(&call.grants.config).await.map_err(|error| failed(call, error))?;
    let patience =
        options.first_byte_timeout.map(|wait| wait.saturating_add(options.connect_timeout.unwrap_or_default()));
    Ok(within(patience, client.execute(request)).await?.map_err(|error| failed(call, error))?.into())
}

async fn ask_stand_in(
    call: &Invocation,
    stand_in: &HttpStandIn,
    request: reqwest::Request,
) -> Result<Response<reqwest::Body>, Error> {
    let (head, body) = Request::<reqwest::Body>::try_from(request).map_err(|error| failed(call, error))?.into_parts();
    let body = body.collect().await.map_err(|error| failed(call, error))?.to_bytes();
    Ok(stand_in(Request::from_parts(head, body.into())).ok_or(Error::ConnectionRefused)?.map(Into::into))
}

fn prepare(call: &Arc<Invocation>, request: Request<WasiBody>) -> Result<reqwest::Request, Error> {
    let (mut head, body) = request.into_parts();
    let mut url = url::Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
    let origin = check_destination(&url, &call.grants.config).map_err(|denial| denied(call, denial))?;
    // One opens a tunnel, and the others echo the request.
    if [Method::CONNECT.as_str(), Method::TRACE.as_str(), "TRACK"]
        .iter()
        .any(|no| no.eq_ignore_ascii_case(head.method.as_str()))
    {
        return Err(denied(call, Denial::new(format!("the method {}", head.method))));
    }
    let limit = u64::from(call.limits().requests);
    if !call.requests.spend(1, limit) {
        let denial = Denial::new(format!("more than {limit} requests in one call"));
        return Err(denied(call, denial.allowed_by(format!("limits.requests = {}", (2 * limit).max(1)))));
    }
    spend(call, url.as_str().len() + size_of_headers(&head.headers))?;
    call.grants.http.secrets.add_to(&origin, &mut url, &mut head.headers);

    let mut request = reqwest::Request::new(head.method, url);
    *request.headers_mut() = head.headers;
    if !body.is_end_stream() {
        let call = call.clone();
        let counted =
            body.into_data_stream().map(move |chunk| chunk.and_then(|bytes| spend(&call, bytes.len()).map(|()| bytes)));
        *request.body_mut() = Some(reqwest::Body::wrap_stream(counted));
    }
    Ok(request)
}

struct ReplyBody {
    call: Arc<Invocation>,
    body: reqwest::Body,
    mask: Option<MaskedStream>,
    patience: Option<Duration>,
}

impl ReplyBody {
    /// The next frame, and what is left to read after it.
    async fn next(reader: Option<Self>) -> Result<Option<(Frame<Bytes>, Option<Self>)>, Error> {
        let Some(mut reader) = reader else { return Ok(None) };
        while let Some(frame) = within(reader.patience, reader.body.frame()).await? {
            let frame = frame.map_err(|error| failed(&reader.call, error))?;
            spend(&reader.call, frame.data_ref().map_or(0, Bytes::len))?;
            let frame = match (&mut reader.mask, frame.data_ref()) {
                (None, _) => frame,
                (Some(mask), Some(chunk)) => Frame::data(mask.push(chunk)),
                // Trailers are rare enough to drop rather than mask.
                (Some(_), None) => break,
            };
            if frame.data_ref().is_none_or(|chunk| !chunk.is_empty()) {
                return Ok(Some((frame, Some(reader))));
            }
        }
        Ok(reader.mask.map(|mask| (Frame::data(mask.finish()), None)))
    }
}

/// A guest's own timeout. The call's deadline holds whatever it says.
async fn within<T>(patience: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Error> {
    match patience {
        Some(patience) => tokio::time::timeout(patience, work).await.map_err(|_| Error::ConnectionReadTimeout),
        None => Ok(work.await),
    }
}

fn size_of_headers(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum()
}

fn spend(call: &Invocation, bytes: usize) -> Result<(), Error> {
    let limit = call.limits().network;
    if call.network.spend(bytes as u64, limit.0) {
        return Ok(());
    }
    let denial = Denial::new(format!("more than {limit} of HTTP traffic in one call"));
    Err(denied(call, denial.allowed_by(format!(r#"limits.network = "{}""#, limit.doubled()))))
}

fn denied(call: &Invocation, denial: Denial) -> Error {
    call.deny(denial);
    Error::HttpRequestDenied
}

fn failed(call: &Invocation, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = || std::iter::successors(Some(&error as &dyn StdError), |cause| (*cause).source());
    if let Some(denial) = causes().find_map(|cause| cause.downcast_ref::<Denial>()) {
        return denied(call, denial.clone());
    }
    let cause = causes().last().map(ToString::to_string).unwrap_or_default();
    tracing::info!("a request of `{}` failed: {}", call.grants.plugin, crate::one_line(&cause));
    match () {
        () if causes().any(|cause| cause.to_string().starts_with("dns error")) => {
            Error::DnsError { rcode: None, info_code: None }
        }
        () if cause.contains("certificate") => Error::TlsCertificateError,
        () if error.is_connect() => Error::ConnectionRefused,
        () if error.is_timeout() => Error::ConnectionTimeout,
        () if error.is_builder() => Error::ConfigurationError,
        () => Error::ConnectionTerminated,
    }
}
