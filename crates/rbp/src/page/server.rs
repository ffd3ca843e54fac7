//! Serves the page on loopback. Nothing that it is asked can change the project.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use oxhttp::model::{Body, Method, Request, Response, StatusCode};
use oxhttp::{ListeningServer, Server};
use percent_encoding::percent_decode_str;
use rbp_core::{Error, Reporter, Result};

use super::document;
use crate::output;

const USUAL_PORT: u16 = 7427;
const TEXT: &str = "text/plain; charset=utf-8";

/// Prints the page's address, and serves until a signal or, if `tethered`, the end of stdin.
pub fn serve(reporter: Reporter, port: Option<u16>, tethered: bool, json: bool) -> Result<()> {
    let reporter = Arc::new(Mutex::new(reporter));
    let listening = match port {
        Some(port) => listen(&reporter, port),
        None => listen(&reporter, USUAL_PORT).or_else(|_| listen(&reporter, 0)),
    };
    let (server, port) = listening.map_err(|cause| {
        Error::new(format!("cannot serve on port {}: {cause}", port.unwrap_or(USUAL_PORT)))
            .help("give another port, or `--serve 0` for any free one")
    })?;
    let url = format!("http://127.0.0.1:{port}/");
    if json {
        output::json(&serde_json::json!({ "url": url }));
    } else {
        output::line(&url);
    }
    let ended = if tethered {
        io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
    } else {
        server.join()
    };
    ended.map_err(|cause| Error::new(format!("the page's server stopped: {cause}")))
}

fn listen(reporter: &Arc<Mutex<Reporter>>, port: u16) -> io::Result<(ListeningServer, u16)> {
    // The server does not tell which port it got for 0, so one is found for it first.
    let port = match port {
        0 => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port(),
        given => given,
    };
    let reporter = Arc::clone(reporter);
    let server = Server::new(move |request| answer(&reporter, request));
    Ok((server.bind((Ipv4Addr::LOCALHOST, port)).spawn()?, port))
}

fn answer(reporter: &Mutex<Reporter>, request: &Request<Body>) -> Response<Body> {
    if !names_loopback(request) {
        return reply(
            StatusCode::FORBIDDEN,
            TEXT,
            "ask for this page as 127.0.0.1 or localhost\n".into(),
        );
    }
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return reply(StatusCode::METHOD_NOT_ALLOWED, TEXT, "this page is read-only\n".into());
    }
    let mut reporter = reporter.lock().unwrap_or_else(PoisonError::into_inner);
    let found = match request.uri().path() {
        "/" => Some(("text/html; charset=utf-8", document::html(&reporter.overview()))),
        "/overview" => Some(("application/json", document::json(&reporter.overview()))),
        path => path
            .strip_prefix("/task/")
            .and_then(|id| reporter.task(&percent_decode_str(id).decode_utf8_lossy()))
            .map(|task| ("application/json", document::json(&task))),
    };
    match found {
        Some((kind, _)) if request.method() == Method::HEAD => {
            reply(StatusCode::OK, kind, String::new())
        }
        Some((kind, body)) => reply(StatusCode::OK, kind, body),
        None => reply(StatusCode::NOT_FOUND, TEXT, "not found\n".into()),
    }
}

/// A web site that points its own name at 127.0.0.1 must not read the project. Any port will do,
/// since a tunnel may change it.
fn names_loopback(request: &Request<Body>) -> bool {
    let host =
        request.headers().get("host").and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = name.map_or(host, |(name, _)| name).to_ascii_lowercase();
    ["127.0.0.1", "localhost", "[::1]"].contains(&name.as_str())
}

fn reply(status: StatusCode, kind: &str, body: String) -> Response<Body> {
    let response = Response::builder()
        .status(status)
        .header("allow", "GET, HEAD")
        .header("cache-control", "no-store")
        .header("content-type", kind)
        .header(
            "content-security-policy",
            format!("{}; frame-ancestors 'none'", document::policy()),
        )
        .header("cross-origin-resource-policy", "same-origin")
        .header("x-content-type-options", "nosniff");
    response.body(body.into()).unwrap_or_else(|_| Response::new(Body::empty()))
}
