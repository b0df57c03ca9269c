//! Each test plays the server by hand, so it sees every connection and every request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use super::{PATIENCE, Reports, call, reply, reports};
use crate::config::{Http, HttpFlavor};
use crate::ids::RequestId;
use crate::link::{Lane, Outgoing};
use crate::runtime::http::{HttpLink, Pool};

struct Server(TcpListener);

struct Peer(BufReader<TcpStream>);

impl Server {
    fn new() -> Server {
        Server(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn config(&self) -> Http {
        Http::plain(format!("http://{}/a/mcp?apikey=hush", self.0.local_addr().unwrap()))
    }

    fn link(&self) -> (HttpLink, Reports) {
        open(&self.config(), HttpFlavor::Streamable, &Pool::new(4, 1000))
    }

    /// The next connection, with its first request in lower case.
    fn accept(&self) -> (Peer, String) {
        let (stream, _) = self.0.accept().unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut peer = Peer(BufReader::new(stream));
        let request = peer.request();
        (peer, request)
    }

    /// Answers one request on a connection of its own, and returns it.
    fn answer(&self, head: &str, body: &str) -> String {
        let (mut peer, request) = self.accept();
        peer.respond(&format!("{head}\r\nConnection: close"), body);
        request
    }

    fn stream(&self, events: &str) -> (Peer, String) {
        let (mut peer, request) = self.accept();
        peer.write(&format!("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n{events}"));
        (peer, request)
    }
}

impl Peer {
    fn request(&mut self) -> String {
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut request).unwrap(), 0);
        }
        request.make_ascii_lowercase();
        let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        self.0.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
        request
    }

    fn write(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    fn respond(&mut self, head: &str, body: &str) {
        self.write(&format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()));
    }

    fn expect_close(&mut self) {
        assert_eq!(self.0.read(&mut [0]).unwrap(), 0);
    }
}

fn open(config: &Http, flavor: HttpFlavor, pool: &Pool) -> (HttpLink, Reports) {
    let (post, reports) = reports();
    (HttpLink::open("web", config, flavor, pool, post), reports)
}

#[test]
fn a_connection_is_shared_by_links_and_replaced_when_stale() {
    let (server, pool) = (Server::new(), Pool::new(4, 1000));
    let [(first, first_reports), (second, reports)] =
        [0; 2].map(|_| open(&server.config(), HttpFlavor::Streamable, &pool));
    first.send(call(1));
    let (mut peer, _) = server.accept();
    peer.respond("200 OK\r\nMcp-Session-Id: s", &reply(1));
    first_reports.expect("session 1 s", "");
    first_reports.expect("message 1", "");
    second.send(call(2));
    assert!(peer.request().contains(r#""id":2"#));
    peer.respond("200 OK", &reply(2));
    peer.0.get_ref().shutdown(Shutdown::Both).unwrap();
    reports.expect("message 2", "");
    second.send(call(3));
    server.answer("200 OK", &reply(3));
    reports.expect("message 3", "");
}

#[test]
fn what_is_not_the_reply_fails_the_id_and_is_not_sent_again() {
    let server = Server::new();
    let (link, reports) = server.link();
    for (head, body, start, words) in [
        ("200 OK", reply(9), "failed 1 Unknown", "another id (9)"),
        ("200 OK", "<html>".into(), "failed 1 Unknown", "not JSON"),
        ("200 OK", " ".repeat(1001), "failed 1 Unknown", "maxMessageBytes"),
        ("202 Accepted", String::new(), "accepted 1", ""),
        ("200 OK", String::new(), "failed 1 Unknown", "without a reply"),
        ("401 No", "<html>".into(), "failed 1 401", "HTTP 401"),
        ("302 Found\r\nLocation: /b", String::new(), "failed 1 302", "drop the message"),
        (
            "307 Moved\r\nLocation: //localhost:1/?apikey=hush",
            String::new(),
            "failed 1 307",
            "another origin",
        ),
    ] {
        link.send(call(1));
        server.answer(head, &body);
        assert!(!reports.expect(start, words).contains("hush"));
    }
    link.send(call(2));
    drop(server.accept());
    reports.expect("failed 2 Unknown", "closed the connection");
    link.send(call(3));
    assert!(server.answer("308 Moved\r\nLocation: ../b", "").contains(r#""id":3"#));
    assert!(server.answer("200 OK", &reply(3)).starts_with("post /b "));
    reports.expect("message 3", "");
}

#[test]
fn a_stream_that_stays_open_is_closed_after_its_reply_or_a_cancel() {
    let server = Server::new();
    let (link, reports) = server.link();
    link.send(call(1));
    let (mut peer, _) = server.stream(&format!("data: noise\n\ndata: {}\n\n", reply(1)));
    reports.expect("message 1", "");
    peer.expect_close();
    link.send(call(2));
    let (mut peer, _) = server.accept();
    assert!(!link.cancel(RequestId(2)));
    peer.expect_close();
}

#[test]
fn a_broken_stream_is_picked_up_and_a_refusal_of_that_is_no_proof_of_anything() {
    let server = Server::new();
    let (link, reports) = server.link();
    link.send(Outgoing { resumable: true, ..call(1) });
    server.stream("id: e1\nretry: 1\ndata:\n\n");
    let (_, request) = server.stream(&format!("data: {}\n\n", reply(1)));
    assert!(request.starts_with("get ") && request.contains("last-event-id: e1"));
    reports.expect("message 1", "");
    link.send(Outgoing { resumable: true, ..call(2) });
    server.stream("id: e2\nretry: 1\n\n");
    server.answer("404 Gone", "");
    reports.expect("failed 2 Unknown", "404");
}

#[test]
fn a_refusal_is_heard_though_it_cuts_the_request_short() {
    let server = Server::new();
    let (link, reports) = server.link();
    link.send(Outgoing { text: " ".repeat(32 << 20), ..call(1) });
    let mut peer = Peer(BufReader::new(server.0.accept().unwrap().0));
    peer.0.fill_buf().unwrap();
    peer.respond("413 Too Large", "");
    drop(peer);
    reports.expect("failed 1 413", "");
}

#[test]
fn calls_past_the_bound_wait_unsent() {
    let server = Server::new();
    let (link, _reports) = server.link();
    (1..=34).for_each(|id| link.send(call(id)));
    let _held: Vec<_> = (1..=32).map(|_| server.accept()).collect();
    assert!(link.cancel(RequestId(33)));
    assert!(!link.cancel(RequestId(1)));
    assert!(server.accept().1.contains(r#""id":34"#));
}

#[test]
fn the_routes_of_a_silent_gateway_leave_room_for_another_host() {
    let (silent, sound, pool) = (Server::new(), Server::new(), Pool::new(4, 1000));
    let fetch = |server: &Server| {
        let (link, reports) = open(&server.config(), HttpFlavor::Streamable, &pool);
        link.send(Outgoing { lane: Lane::Catalog, ..call(1) });
        (link, reports)
    };
    let (_link, _) = open(&sound.config(), HttpFlavor::Streamable, &pool);
    let _routes: Vec<_> = (0..8).map(|_| fetch(&silent)).collect();
    let (_link, reports) = fetch(&sound);
    reports.expect("started 1", "");
    sound.answer("200 OK", &reply(1));
    reports.expect("message 1", "");
}

#[test]
fn the_older_transport_posts_to_an_endpoint_of_its_own_origin_only() {
    let (server, pool) = (Server::new(), Pool::new(4, 1000));
    let (link, reports) = open(&server.config(), HttpFlavor::Sse, &pool);
    link.send(call(1));
    let (mut stream, _) = server.stream("event: endpoint\ndata: post?s=1\n\n");
    assert!(server.answer("202 Accepted", "").starts_with("post /a/post?s=1 "));
    stream.write(&format!("event: message\ndata: {}\n\n", reply(1)));
    drop(stream);
    reports.expect("message 1", "");
    reports.expect("closed Unknown", "closed its event stream");

    let (_link, reports) = open(&server.config(), HttpFlavor::Sse, &pool);
    let _stream = server.stream("event: endpoint\ndata: http://localhost:1/post\n\n");
    reports.expect("closed NotSent", "another origin");
}

#[test]
fn the_standing_stream_reconnects_and_ends_with_its_link() {
    let server = Server::new();
    let (link, reports) = server.link();
    link.listen(Vec::new());
    server.stream("retry: 1\nid: e1\ndata: {\"id\":5,\"method\":\"ping\"}\n\n");
    reports.expect("listening", "");
    reports.expect("message 5", "");
    let (mut peer, request) = server.accept();
    assert!(request.contains("last-event-id: e1"));
    link.end_session(Vec::new());
    drop(link);
    peer.expect_close();
    assert!(server.answer("200 OK", "").starts_with("delete "));
}

#[cfg(unix)]
#[test]
fn a_401_runs_the_headers_command_once_more() {
    let server = Server::new();
    let args = vec!["-c".into(), r#"echo "{\"X-Key\": \"from-run-$$\"}""#.into()];
    let program = crate::config::Program {
        command: "sh".into(),
        args,
        env: Vec::new(),
        cwd: None,
        bridge_variables: Default::default(),
    };
    let headers_command = Some(program);
    let config = Http { headers_command, ..server.config() };
    let (link, reports) = open(&config, HttpFlavor::Streamable, &Pool::new(4, 1000));
    link.send(call(1));
    let requests = [server.answer("401 No", ""), server.answer("401 No", "")];
    reports.expect("failed 1 401", "");
    let [old, new] = requests
        .map(|request| request.lines().find(|line| line.starts_with("x-key: from-run-")).unwrap().to_owned());
    assert_ne!(old, new);
}
