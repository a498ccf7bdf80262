//! The HTTP client under the provider library, which by itself would buffer a reply of any size.

use bytes::{Bytes, BytesMut};
use futures::future::ready;
use rig_core::http_client::{
    BoxedStream, Error, HttpClientExt, LazyBody, MultipartForm, Request, Response, Result, StreamingResponse,
};

/// Far above what any model writes in a turn. It ends a stream that never would.
pub(super) const REPLY_LIMIT: usize = 32 << 20;
/// The same with its framing, which can take some hundred bytes for each token.
const STREAM_LIMIT: usize = 8 * REPLY_LIMIT;

#[derive(Debug, thiserror::Error)]
#[error("the reply is over {} MiB", REPLY_LIMIT >> 20)]
pub(super) struct TooLong;

pub(super) struct Transport {
    pub client: reqwest::Client,
    /// A field of the body that the library always writes, and that this model refuses.
    pub refused_field: Option<&'static str>,
}

impl Transport {
    fn body(&self, written: Bytes) -> serde_json::Result<Bytes> {
        let Some(field) = self.refused_field else { return Ok(written) };
        let mut body: serde_json::Map<_, _> = serde_json::from_slice(&written)?;
        body.shift_remove(field);
        Ok(serde_json::to_vec(&body)?.into())
    }
}

impl HttpClientExt for Transport {
    async fn send_streaming(&self, request: Request<Bytes>) -> Result<StreamingResponse> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, self.body(body).map_err(Error::permanent)?);
        let request = request.try_into().map_err(Error::permanent)?;
        let response = self.client.execute(request).await.map_err(Error::transient)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let lines = Lines { response, unfinished: BytesMut::new(), received: 0 };
        let mut response = Response::new(Box::pin(futures::stream::try_unfold(lines, Lines::next)) as BoxedStream);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }

    fn send(&self, _: Request<Bytes>) -> impl Future<Output = Result<Response<LazyBody>>> + Send + 'static {
        ready(Err(only_streams()))
    }

    fn send_multipart(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody>>> + Send + 'static {
        ready(Err(only_streams()))
    }
}

fn only_streams() -> Error {
    Error::permanent("every reply is streamed")
}

/// A body in whole lines. The library would search an unfinished one anew with each piece.
struct Lines {
    response: reqwest::Response,
    unfinished: BytesMut,
    received: usize,
}

impl Lines {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>> {
        while let Some(piece) = self.response.chunk().await.map_err(Error::transient)? {
            self.received += piece.len();
            self.unfinished.extend_from_slice(&piece);
            if self.unfinished.len() > REPLY_LIMIT || self.received > STREAM_LIMIT {
                return Err(Error::permanent(TooLong));
            }
            if let Some(after) = piece.iter().rev().position(|byte| matches!(byte, b'\n' | b'\r')) {
                return Ok(Some((self.unfinished.split_to(self.unfinished.len() - after).freeze(), self)));
            }
        }
        Ok((!self.unfinished.is_empty()).then(|| (self.unfinished.split().freeze(), self)))
    }
}
