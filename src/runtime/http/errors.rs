//! What went wrong on the way to a server, in words that name the cause and the remedy.

use std::io::{self, ErrorKind};

use ureq::http::StatusCode;
use ureq::{Error, Proxy};

use crate::runtime::incoming;
use crate::url::Url;
use crate::{os, text};

const LOG_IN_TO_PROXY: &str = "put the right USER:PASSWORD@ in the proxy's URL";
const TRUST_IT: &str = "put the certificate of its CA in `caFile`, or in the system's store";
const SHOW_CERTIFICATE: &str =
    "the server wants a client certificate that it trusts; set `clientCert` and `clientKey`";

/// By a word of the error's name, as rustls's types cannot be named without depending on it.
const TLS_REMEDIES: [(&str, &str); 12] = [
    ("UnknownIssuer", TRUST_IT),
    (
        "CaUsedAsEndEntity",
        "the server shows a CA's certificate as its own; give it one that the CA has signed",
    ),
    ("NotValidForName", "use a name that the certificate lists in the URL"),
    ("Expired", "renew the certificate, or correct this machine's clock"),
    ("NotValidYet", "correct this machine's clock"),
    ("InvalidCertificate", TRUST_IT),
    ("CertificateRequired", SHOW_CERTIFICATE),
    ("BadCertificate", SHOW_CERTIFICATE),
    ("UnknownCA", SHOW_CERTIFICATE),
    ("InvalidMessage", "the port does not seem to speak TLS; try http://"),
    ("AlertReceived", "the server must offer TLS 1.2 or 1.3, and may want `clientCert` and `clientKey`"),
    ("PeerIncompatible", "the server must offer TLS 1.2 or 1.3"),
];

pub fn is_unknown_issuer(error: &Error) -> bool {
    format!("{error:?}").contains("UnknownIssuer")
}

pub fn is_timeout(error: &Error) -> bool {
    matches!(error, Error::Timeout(_))
}

/// Fails if no file can be opened. Libraries report that as a missing name or a missing file.
pub fn check_descriptors() -> Result<(), Error> {
    io::pipe().map(drop).map_err(Error::Io)
}

pub fn describe(error: &Error, address: &str, proxy: Option<&Proxy>) -> String {
    let proxy = proxy.map(|proxy| format!("the proxy {}:{}", proxy.host(), proxy.port()));
    let path = proxy.as_ref().map_or(address.into(), |proxy| format!("{address} through {proxy}"));
    let check = match proxy {
        Some(_) => "check the proxy, or go around it with NO_PROXY or \"proxy\": false",
        None => "check the URL, that the server runs, and any VPN or proxy that it needs",
    };
    let detail = match error {
        Error::Io(error) => error.to_string(),
        other => other.to_string(),
    };
    let name = format!("{error:?}");
    match error {
        Error::Other(cause) => cause.to_string(),
        Error::Io(error) if os::is_out_of_descriptors(error) => {
            format!("cannot connect to {path} ({detail}); raise the limit on open files (ulimit -n)")
        }
        _ if let Some((_, remedy)) = TLS_REMEDIES.iter().find(|(word, _)| name.contains(word)) => {
            format!("TLS with {path} failed ({detail}); {remedy}")
        }
        Error::HostNotFound => format!("the name of {} was not found in DNS; {check}", proxy.unwrap_or(path)),
        Error::Timeout(_) => format!("{path} did not answer in time; {check}"),
        Error::ConnectProxyFailed(reason) if reason.contains("407") || reason.contains("401") => {
            format!("{path} was refused ({reason}); {LOG_IN_TO_PROXY}")
        }
        Error::Protocol(_) => {
            format!("{path} did not speak HTTP ({detail}); check the scheme and port in the URL")
        }
        Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => {
            format!("connection refused by {}; {check}", proxy.unwrap_or(path))
        }
        Error::Io(error) if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
            format!("{path} closed the connection before the reply was whole; see the server's log")
        }
        _ => format!("the connection to {path} failed ({detail}); {check}"),
    }
}

pub fn describe_status(status: StatusCode, url: &Url, body: &str) -> String {
    let remedy = match status.as_u16() {
        400 if body.contains("SSL certificate") => SHOW_CERTIFICATE,
        // The backend adds the remedy, since it knows where its key comes from.
        401 | 403 => "",
        404 | 405 => "check the URL's path, and `type`",
        407 => LOG_IN_TO_PROXY,
        413 => "send less",
        429 | 502..=504 => "try again later",
        _ => "see the server's log",
    };
    // Of an error page, only the title is worth showing.
    let title = body.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let said = if body.trim_start().starts_with('<') { title.map_or("", |(title, _)| title) } else { body };
    let said = incoming::whole(said.trim().as_bytes());
    let said = if said.is_empty() { said } else { format!(" ({})", text::shorten(&said, 300)) };
    let reason = status.canonical_reason().map(|reason| format!(" {reason}")).unwrap_or_default();
    let separator = if remedy.is_empty() { "" } else { "; " };
    format!("{} answered HTTP {}{reason}{said}{separator}{remedy}", url.public(), status.as_u16())
}
