//! The transport that rmcp runs on: a message a line.

use std::sync::Arc;
use std::{future, io};

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::calls::Calls;
use super::outbox::Outbox;
use super::{BUFFER_BYTES, Input};
use crate::Server;
use crate::mcp::message::{Outline, ToolCall};

/// Answers go out after this many calls even if more are waiting, so that the client works while the server does.
const CALLS_PER_WRITE: u8 = 8;

/// rmcp's own transport parses a call's arguments, which loses what the host must see, and writes each message alone.
pub(super) struct Lines {
    server: Server,
    input: BufReader<Input>,
    /// The line so far. It is kept here because rmcp drops a read whenever it has something else to do.
    line: Vec<u8>,
    /// Stands in for `line` once that is too long.
    oversized: Option<Outline>,
    outbox: Arc<Outbox>,
    calls: Arc<Calls>,
    calls_since_write: u8,
    has_asked: bool,
}

impl Lines {
    pub fn new(server: Server, input: Input, outbox: Arc<Outbox>, calls: Arc<Calls>) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { server, input, line: Vec::new(), oversized: None, outbox, calls, calls_since_write: 0, has_asked: false }
    }

    /// Completes `line`. False when there is no more input.
    async fn read_line(&mut self) -> bool {
        loop {
            while self.outbox.is_full() {
                if self.server.closing.run_until_cancelled(self.outbox.emptied()).await.is_none() {
                    return false;
                }
            }
            if self.input.buffer().is_empty() {
                let Some(Ok(_)) = self.server.closing.run_until_cancelled(self.input.fill_buf()).await else {
                    return false;
                };
            }
            let mut buffered = self.input.buffer();
            let at_end = buffered.is_empty();
            let read = io::BufRead::read_until(&mut buffered, b'\n', &mut self.line).unwrap_or_default();
            self.input.consume(read);
            let is_complete = at_end || self.line.ends_with(b"\n");

            if self.oversized.is_some()
                || self.line.len() > BUFFER_BYTES && self.line.len() > self.server.largest_message()
            {
                self.oversized.get_or_insert_default().feed(&std::mem::take(&mut self.line));
            }
            match self.oversized.take_if(|_| is_complete) {
                Some(outline) => self.outbox.push(&outline.too_large(self.server.largest_message())),
                None if is_complete => return !self.line.is_empty(),
                None => {}
            }
        }
    }

    /// None for a line that needs no more than the error that this sends.
    fn parse_line(&self) -> Option<ClientJsonRpcMessage> {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
        if line.is_empty() {
            return None;
        }
        let error = match ToolCall::parse(line).map_or_else(|| serde_json::from_slice(line), |it| Ok(it.into_message()))
        {
            // Before the handshake, rmcp would take a stray response for the end of the connection.
            Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) if !self.has_asked => return None,
            Ok(message) => return Some(message),
            Err(error) if error.is_data() => ErrorData::invalid_request("this is not one JSON-RPC 2.0 message", None),
            Err(error) => ErrorData::parse_error(format!("this is not JSON: {error}"), None),
        };
        self.outbox.push(&Outline::of(line).refuse(error));
        None
    }
}

impl Transport<RoleServer> for Lines {
    type Error = !;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), !>> + Send + 'static {
        self.has_asked |= matches!(message, ServerJsonRpcMessage::Request(_));
        self.outbox.push(&message);
        future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.read_line().await {
            let message = self.parse_line();
            self.line.clear();
            self.line.shrink_to(BUFFER_BYTES);
            let Some(mut message) = message.and_then(|message| self.calls.intercept(message)) else {
                self.calls_since_write = (self.calls_since_write + 1) % CALLS_PER_WRITE;
                if self.calls_since_write == 0 {
                    tokio::task::yield_now().await;
                }
                continue;
            };
            if let ClientJsonRpcMessage::Request(message) = &mut message
                && matches!(message.request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_))
            {
                // From now, and not from when its handler starts, so that the end of input cannot overtake it.
                message.request.extensions_mut().insert(self.server.running.token());
            }
            return Some(message);
        }
        // rmcp gives running calls only five seconds once it hears of the end.
        self.server.shut_down();
        self.server.drained().await;
        None
    }

    async fn close(&mut self) -> Result<(), !> {
        Ok(())
    }
}
