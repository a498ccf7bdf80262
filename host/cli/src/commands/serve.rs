//! `toolcell serve`

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use toolcell_server::{HttpOptions, Identity, Server};

use crate::signals::Signals;
use crate::{Exit, Setup, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Serve Streamable HTTP at /mcp instead of stdio. A port alone is on 127.0.0.1; other addresses need [[tokens]]
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8080", value_parser = address)]
    http: Option<SocketAddr>,
    /// Answer to this name in a request's Host, as behind a proxy. It needs [[tokens]]
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
}

impl Args {
    /// One client's pipe is fastest on one thread, but many connections can use every core.
    pub fn wants_many_threads(&self) -> bool {
        self.http.is_some()
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.trim_prefix(':').parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let addresses = text.to_socket_addrs().map_err(|error| format!("expected PORT or HOST:PORT ({error})"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that name has no address".to_owned())
}

pub async fn run(args: Args, setup: Setup) -> anyhow::Result<Exit> {
    let host = setup.builder().watch(true).start()?;
    let (toolset, context) = (setup.toolset_name().map(str::to_owned), setup.caller(&host)?.context);
    let identity = Identity { name: String::new(), toolset, context, approver: args.http.is_none() };
    let mut server = Server::new(host.clone());
    if let Some(cluster) = setup.cluster() {
        server = cluster.join(server);
    }
    let stopping = stop_on(Signals::listen()?, server.clone());
    let hint = async {
        host.loaded().await;
        if host.tools(&Default::default()).is_empty() {
            terminal::note(format_args!("There are no tools yet. {}", setup.where_plugins_go()));
        }
        std::future::pending::<()>().await;
    };

    let serving = async {
        let Some(address) = args.http else {
            if std::io::stdin().is_terminal() {
                terminal::note("Serving MCP on stdin and stdout. An MCP client normally starts this command.");
            }
            return server.serve_stdio(identity).await;
        };
        let listening = server.bind(HttpOptions { address, allowed_hosts: args.allow_host, identity }).await?;
        terminal::note(format_args!("Serving MCP at http://{}/mcp", listening.address()));
        listening.serve().await
    };
    tokio::select! {
        served = serving => Ok(served.map(|()| Exit::Done)?),
        () = stopping => Ok(Exit::Failed),
        () = hint => unreachable!("it never ends"),
    }
}

/// The first signal shuts the server down. The future ends at the second.
async fn stop_on(mut signals: Signals, server: Server) {
    signals.next().await;
    terminal::note("Stopping once the running calls have ended. Another signal stops them too.");
    server.shut_down();
    signals.next().await;
}
