//! Outbound HTTP reaches granted origins alone. Every address here is a server of the test's own.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::ConnectInfo;
use axum::response::Redirect;
use axum::routing::{any, get};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer};
use toolcell_runtime::ErrorKind::*;
use toolcell_tests::{Mock, Sandbox};

use crate::{assert_has, assert_lacks, call, failed, value};

fn service() -> Mock {
    let endless = || futures::stream::repeat_with(|| Ok::<_, std::io::Error>(vec![b'a'; 16384]));
    Mock::start(
        Router::new()
            .route("/size", any(async |body: Bytes| body.len().to_string()))
            .route("/peer", get(async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.to_string()))
            .route("/away", get(async || Redirect::temporary("/size")))
            .route("/endless", get(async move || Body::from_stream(endless())))
            .route("/never", get(std::future::pending::<()>)),
    )
}

/// A server that must stay unvisited.
fn tripwire() -> (Mock, Arc<AtomicUsize>) {
    let visits = Arc::new(AtomicUsize::new(0));
    let counted = visits.clone();
    (Mock::start(Router::new().fallback(async move || counted.fetch_add(1, Ordering::Relaxed).to_string())), visits)
}

fn granting(origin: &str, more: &str) -> Sandbox {
    Sandbox::with(&["probe"]).config(&format!("[plugins.probe]\nhttp = ['{origin}']\n{more}"))
}

#[test]
fn the_line_in_the_log_is_the_one_that_allows_the_request() {
    let (server, visits) = tripwire();
    let home = Sandbox::with(&["probe"]);
    let arguments = json!({"url": format!("{}/private-path", server.origin)});
    let (outcome, log) = home.call_logged("request", arguments.clone());
    let message = failed(outcome, Denied);
    assert_has(&message, &format!("denied a request to {}.", server.origin));
    assert_lacks(&message, "http = ");
    assert_eq!(visits.load(Ordering::Relaxed), 0);

    let (table, line) = log.trim().split_once("merge into ").unwrap().1.split_once(": ").unwrap();
    home.set_config(&format!("{table}\n{line}"));
    assert_eq!(value(home.call("request", arguments))["status"], 200);
}

#[tokio::test]
async fn there_is_no_retry_sooner_than_the_server_asks() {
    for (wait, expected, says) in [("0", 2, "429"), ("3600", 1, "a wait of 3600 s")] {
        let visits = Arc::new(AtomicUsize::new(0));
        let counted = visits.clone();
        let server = Mock::start(Router::new().fallback(async move || {
            counted.fetch_add(1, Ordering::Relaxed);
            (axum::http::StatusCode::TOO_MANY_REQUESTS, [("retry-after", wait)])
        }));
        let grant = format!("[plugins.fetch]\nhttp = ['{}']\nlimits.retries = 1", server.origin);
        let home = Sandbox::with(&["fetch"]).config(&grant);
        assert_has(call(&home.host().await, "fetch", json!({"url": server.origin})).await.text(), says);
        assert_eq!(visits.load(Ordering::Relaxed), expected);
    }
}

#[tokio::test]
async fn what_is_not_exactly_granted_is_not_reached() {
    let (server, (other, visits)) = (service(), tripwire());
    let home = granting(&server.origin, "");
    let host = home.host().await;
    let granted = server.origin.trim_start_matches("http://");
    failed(call(&host, "request", json!({"url": format!("{}/", other.origin)})).await, Denied);
    // Wasmtime does not let a guest put a user in a request at all.
    for url in [format!("http://{granted}@127.0.0.1:{}/", other.port), format!("http://u@{granted}/")] {
        assert_has(failed(call(&host, "request", json!({"url": url})).await, Failed), "was refused");
    }
    for method in ["CONNECT", "TRACE", "trace"] {
        let outcome = call(&host, "request", json!({"url": format!("{}/size", server.origin), "method": method})).await;
        assert_has(failed(outcome, Denied), "the method");
    }
    for kind in ["tcp", "udp", "name"] {
        assert_has(
            failed(call(&host, "socket", json!({"kind": kind, "port": other.port})).await, Denied),
            "raw socket",
        );
    }
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[test]
fn loopback_needs_a_literal_grant_or_a_network() {
    let (server, visits) = tripwire();
    let (any_host, local) = (format!("http://*:{}", server.port), format!("http://localhost:{}", server.port));
    let get = |home: Sandbox, origin: &str| home.call("request", json!({"url": format!("{origin}/")}));
    for origin in [&server.origin, &local] {
        assert_has(failed(get(granting(&any_host, ""), origin), Denied), "not a public address");
    }
    assert_eq!(visits.load(Ordering::Relaxed), 0);

    assert!(get(granting(&local, ""), &local).success);
    assert!(get(granting(&any_host, "private_networks = ['127.0.0.0/8']"), &server.origin).success);
}

#[test]
fn redirects_are_the_guests_to_follow_and_proxies_are_not_used() {
    let (server, (proxy, visits)) = (service(), tripwire());
    let home = granting(&server.origin, "").env("http_proxy", &proxy.origin).env("ALL_PROXY", &proxy.origin);
    assert_eq!(value(home.call("request", json!({"url": format!("{}/away", server.origin)})))["status"], 307);
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn calls_of_one_plugin_share_connections_and_no_other_does() {
    let server = service();
    let home = granting(&server.origin, &format!("[plugins.twin]\nhttp = ['{}']", server.origin));
    home.install("twin", std::fs::read(toolcell_tests::built("probe")).unwrap());
    let host = home.host().await;
    let peer =
        async |tool| value(call(&host, tool, json!({"url": format!("{}/peer", server.origin)})).await)["body"].clone();

    let mut peers = Vec::new();
    for _ in 0..10 {
        peers.push(peer("probe__request").await.to_string());
    }
    assert!(!peers.contains(&peer("twin__request").await.to_string()));
    peers.dedup();
    assert!(peers.len() < 10, "{peers:?}");
}

#[tokio::test]
async fn requests_bytes_and_time_are_bounded() {
    let server = service();
    let home = granting(&server.origin, "limits = { requests = 3, network = '200 KiB' }");
    let host = home.host().await;
    let url = |path: &str| format!("{}/{path}", server.origin);
    let post = |blocks: u32| json!({"url": url("size"), "method": "POST", "body_blocks": blocks});

    assert_eq!(value(call(&host, "request", post(40)).await)["body"], "163840");
    assert!(call(&host, "request", json!({"url": url("size"), "times": 3})).await.success);
    for (arguments, says) in [
        (json!({"url": url("size"), "times": 4}), "more than 3 requests"),
        (json!({"url": url("endless")}), "more than 200 KiB"),
        (post(60), "more than 200 KiB"),
    ] {
        assert_has(failed(call(&host, "request", arguments).await, Denied), says);
    }
    failed(granting(&server.origin, "limits.timeout = '200ms'").call("request", json!({"url": url("never")})), Timeout);
}

#[tokio::test(flavor = "multi_thread")]
async fn tls_trusts_the_systems_roots_alone() {
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = PrivateKeyDer::try_from(signing_key.serialize_der()).unwrap();
    let tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![cert.der().clone()], key)
        .unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    tokio::spawn(async move {
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(mut stream) = acceptor.accept(socket).await {
                assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi").await.unwrap();
                stream.shutdown().await.unwrap();
            }
        }
    });

    let home = granting(&origin, "").env("SSL_CERT_FILE", "roots.pem");
    let get = || home.call("request", json!({"url": format!("{origin}/")}));
    home.write("roots.pem", rcgen::generate_simple_self_signed(["other.test".into()]).unwrap().cert.pem());
    assert_has(failed(get(), Failed), "TlsCertificateError");
    home.write("roots.pem", cert.pem());
    assert_eq!(value(get())["body"], "hi");
}
