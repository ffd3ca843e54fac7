//! As much HTTP as the agent CLIs need: one request and one response a connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::Request;

pub(super) struct Response {
    status: u16,
    headers: String,
    body: String,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        let response = Self { status, headers: String::new(), body: body.to_string() };
        response.header("content-type", "application/json")
    }

    /// Server-sent events, each named for its `type` if it has one.
    pub fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let body = events.iter().map(frame).collect();
        Self { status: 200, headers: String::new(), body }
            .header("content-type", "text/event-stream")
    }

    pub fn header(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

pub(super) fn exchange(
    mut connection: &TcpStream,
    answer: impl FnOnce(Request) -> Response,
) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let Response { status, headers, body } = answer(Request { path: path.to_owned(), body });
    let length = body.len();
    let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}content-length: {length}\r\n");
    connection.write_all(format!("{head}connection: close\r\n\r\n{body}").as_bytes())
}
