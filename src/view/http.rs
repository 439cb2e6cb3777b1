//! One request and its answer.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::Duration,
};

use crate::error::Error;

const MOST_HEAD_BYTES: usize = 32 << 10;
const PATIENCE: Duration = Duration::from_secs(20);
/// The page loads nothing from elsewhere, and no other page can load anything of it.
const RULES: &str = "Content-Security-Policy: default-src 'self'; img-src data:; frame-ancestors 'none'\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close";

pub struct Response {
    pub kind: &'static str,
    pub body: Vec<u8>,
}

pub struct Refusal {
    status: &'static str,
    reason: String,
}

impl Response {
    pub fn json(value: &serde_json::Value) -> Self {
        Self {
            kind: "application/json",
            body: value.to_string().into(),
        }
    }

    pub fn bytes(body: Vec<u8>) -> Self {
        Self {
            kind: "application/octet-stream",
            body,
        }
    }
}

impl Refusal {
    fn new(status: &'static str, reason: &str) -> Self {
        Self {
            status,
            reason: reason.to_owned(),
        }
    }

    pub fn not_found() -> Self {
        Self::new("404 Not Found", "there is no such thing in this shot")
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new("500 Internal Server Error", &error.to_string())
    }
}

/// Another site can point its own name at this machine, but its requests then carry that name.
/// Any port will do, since it may be forwarded.
fn is_loopback(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host).to_lowercase();
    let is_port = |rest: &str| {
        rest.is_empty()
            || rest
                .strip_prefix(':')
                .is_some_and(|port| port.parse::<u16>().is_ok())
    };
    ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .any(|name| host.strip_prefix(name).is_some_and(is_port))
}

/// Without its query.
pub fn read_path(mut stream: &TcpStream) -> Result<String, Refusal> {
    let malformed = || {
        Refusal::new(
            "400 Bad Request",
            "this is no HTTP request that the viewer takes",
        )
    };
    stream
        .set_read_timeout(Some(PATIENCE))
        .map_err(|_| malformed())?;
    let (mut head, mut filled) = (vec![0; MOST_HEAD_BYTES], 0);
    loop {
        filled += stream
            .read(&mut head[filled..])
            .ok()
            .filter(|&count| count > 0)
            .ok_or_else(malformed)?;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        if request
            .parse(&head[..filled])
            .map_err(|_| malformed())?
            .is_partial()
        {
            continue;
        }
        let hosts = Vec::from_iter(
            request
                .headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case("host")),
        );
        return match (request.method, request.path, &hosts[..]) {
            (Some("GET"), Some(path), [host]) if is_loopback(host.value) => {
                Ok(path.split('?').next().unwrap_or(path).to_owned())
            }
            (Some("GET"), ..) => Err(Refusal::new(
                "403 Forbidden",
                "open the viewer as 127.0.0.1 or localhost",
            )),
            _ => Err(Refusal::new(
                "405 Method Not Allowed",
                "the viewer only answers GET",
            )),
        };
    }
}

pub fn send(mut stream: &TcpStream, response: Result<Response, Refusal>) -> io::Result<()> {
    let (status, Response { kind, body }) = match response {
        Ok(response) => ("200 OK", response),
        Err(Refusal { status, reason }) => (
            status,
            Response {
                kind: "text/plain",
                body: reason.into(),
            },
        ),
    };
    stream.set_write_timeout(Some(PATIENCE))?;
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\n{RULES}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes())?;
    stream.write_all(&body)
}
