//! Reads one HTTP request and sends its response.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    time::Duration,
};

use crate::base::{digest::Digest, error::Error};

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_BODY_BYTES: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(20);
/// Headers by which the page loads nothing from elsewhere, and no other page can load anything of
/// it.
const SECURITY_HEADERS: &str = "Content-Security-Policy: default-src 'self'; img-src data:; frame-ancestors 'none'\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\nX-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close";

pub struct Request {
    /// The path, without its query.
    pub path: String,
    /// The body of a POST.
    pub body: Option<Vec<u8>>,
}

pub struct Response {
    pub content_type: &'static str,
    pub body: Vec<u8>,
    /// The take that the body comes from. It is sent as the header `Spalt-Take`.
    pub take: Option<Digest>,
}

pub struct HttpError {
    status: &'static str,
    reason: String,
}

impl Response {
    pub fn json(value: &serde_json::Value) -> Self {
        Self {
            content_type: "application/json",
            body: value.to_string().into(),
            take: None,
        }
    }

    pub fn bytes(body: Vec<u8>) -> Self {
        Self {
            content_type: "application/octet-stream",
            body,
            take: None,
        }
    }
}

impl HttpError {
    fn new(status: &'static str, reason: &str) -> Self {
        Self {
            status,
            reason: reason.to_owned(),
        }
    }

    pub fn not_found() -> Self {
        Self::new("404 Not Found", "there is no such thing here")
    }

    pub fn malformed(reason: &str) -> Self {
        Self::new("400 Bad Request", reason)
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Self::new("500 Internal Server Error", &error.to_string())
    }
}

/// Guards against DNS rebinding: another site can point its own name at this machine, but its
/// requests then carry that name. Any port will do, since it may be forwarded.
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

pub fn read(mut stream: &TcpStream, allows_post: bool) -> Result<Request, HttpError> {
    let malformed = || HttpError::malformed("this is no HTTP request that the viewer takes");
    stream
        .set_read_timeout(Some(TIMEOUT))
        .map_err(|_| malformed())?;
    let (mut head, mut filled) = (vec![0; MAX_HEAD_BYTES], 0);
    loop {
        filled += stream
            .read(&mut head[filled..])
            .ok()
            .filter(|&count| count > 0)
            .ok_or_else(malformed)?;
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(end) =
            request.parse(&head[..filled]).map_err(|_| malformed())?
        else {
            continue;
        };
        let body = body_length(&request, allows_post)?.map(|length| {
            let mut body = Vec::new();
            head[end..filled]
                .chain(stream)
                .take(length as u64)
                .read_to_end(&mut body)
                .map(|_| body)
        });
        let path = request
            .path
            .and_then(|path| path.split('?').next())
            .unwrap_or_default();
        return Ok(Request {
            path: path.to_owned(),
            body: body.transpose().map_err(|_| malformed())?,
        });
    }
}

/// The length of a POST's body, or `None` for a GET. Refuses what another site's page could have
/// sent.
fn body_length(request: &httparse::Request, allows_post: bool) -> Result<Option<usize>, HttpError> {
    let values = |name: &str| {
        Vec::from_iter(
            request
                .headers
                .iter()
                .filter(|header| header.name.eq_ignore_ascii_case(name))
                .map(|header| header.value),
        )
    };
    let is_post = allows_post && request.method == Some("POST");
    if !is_post && request.method != Some("GET") {
        return Err(HttpError::new(
            "405 Method Not Allowed",
            "the viewer only answers GET",
        ));
    }
    let hosts = values("host");
    if !matches!(hosts[..], [host] if is_loopback(host)) {
        return Err(HttpError::new(
            "403 Forbidden",
            "open the viewer as 127.0.0.1 or localhost",
        ));
    }
    if !is_post {
        return Ok(None);
    }
    let is_json = values("content-type")
        .iter()
        .any(|kind| kind.starts_with(b"application/json"));
    if !is_json
        || values("origin")
            .iter()
            .any(|origin| origin.strip_prefix(b"http://") != Some(hosts[0]))
    {
        return Err(HttpError::new(
            "403 Forbidden",
            "the editor takes only JSON from its own page",
        ));
    }
    let length = values("content-length")
        .first()
        .and_then(|text| str::from_utf8(text).ok()?.parse().ok());
    length
        .filter(|&length| length <= MAX_BODY_BYTES)
        .map(Some)
        .ok_or_else(|| HttpError::malformed("send a Content-Length of at most 64 MiB"))
}

pub fn send(mut stream: &TcpStream, response: Result<Response, HttpError>) -> io::Result<()> {
    let (
        status,
        Response {
            content_type,
            body,
            take,
        },
    ) = match response {
        Ok(response) => ("200 OK", response),
        Err(HttpError { status, reason }) => (
            status,
            Response {
                content_type: "text/plain",
                body: reason.into(),
                take: None,
            },
        ),
    };
    stream.set_write_timeout(Some(TIMEOUT))?;
    let take = take.map_or(String::new(), |take| format!("Spalt-Take: {take}\r\n"));
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}; charset=utf-8\r\nContent-Length: {}\r\n{take}{SECURITY_HEADERS}\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes())?;
    stream.write_all(&body)
}
