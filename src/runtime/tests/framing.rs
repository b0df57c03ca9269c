//! However the bytes are split over reads, the framers give back what was written.

use std::io::{self, Read};
use std::time::Duration;

use crate::link::Report;
use crate::random::Random;
use crate::runtime::http::{Event, ResumePoint, read_events};
use crate::runtime::incoming;
use crate::runtime::lines::Lines;

/// Every split in two, and one byte at a time.
fn splits(bytes: &[u8]) -> impl Iterator<Item = Box<dyn Read + '_>> {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..1])
        }
    }
    let halves = (0..=bytes.len()).map(|at| Box::new(bytes[..at].chain(&bytes[at..])) as Box<dyn Read>);
    halves.chain([Box::new(Trickle(bytes)) as Box<dyn Read>])
}

#[derive(PartialEq, Debug)]
enum Line {
    Whole(Vec<u8>),
    TooLong { id: Option<String> },
}

fn lines(mut input: impl Read, limit: usize) -> Vec<Line> {
    let (mut lines, mut buffer) = (Lines::new(limit), [0; 4096]);
    while let Ok(count @ 1..) = input.read(&mut buffer) {
        lines.push(&buffer[..count]);
    }
    lines.end_line();
    let sort = |line: crate::runtime::lines::Line| {
        line.map_or_else(|ends| Line::TooLong { id: ends.id() }, Line::Whole)
    };
    std::iter::from_fn(|| lines.pop()).map(sort).collect()
}

/// Each event's name with its data, or with the id of data that is too long.
type Events = Vec<(String, Result<String, Option<String>>)>;

fn events(input: impl Read, limit: usize) -> (Events, ResumePoint) {
    let (mut events, mut resume_point) = (Vec::new(), ResumePoint::default());
    let each = |event: Event| {
        events.push((
            event.name,
            event.data.map(|data| String::from_utf8(data).unwrap()).map_err(|ends| ends.id()),
        ));
        true
    };
    read_events(input, limit, &mut resume_point, each).unwrap();
    (events, resume_point)
}

/// A reply of this length whose id is first, last or only inside the payload, and the id that counts.
fn padded(random: &mut Random, length: usize) -> (String, Option<String>) {
    let (head, tail, id) = *random.pick(&[
        (r#"{"id":123,"result":{"id":5,"x":""#, r#""}}"#, Some("123")),
        (r#"{"result":{"id":5,"x":""#, r#""},"id":"ab"}"#, Some(r#""ab""#)),
        (r#"{"result":{"id":5,"x":""#, r#""}}"#, None),
    ]);
    (format!("{head}{}{tail}", "x".repeat(length - head.len() - tail.len())), id.map(String::from))
}

#[test]
fn lines_survive_every_split() {
    let mut random = Random(1);
    for _ in 0..60 {
        let limit = *random.pick(&[50, 511, 512, 600]);
        let (mut stream, mut expected) = (String::new(), Vec::new());
        for _ in 0..=random.below(3) {
            stream += &random.text(&["\n", "\r\n", " \t\n"], 2);
            let length = *random.pick(&[45, limit - 1, limit, limit + 1, limit + 2, limit + 3, limit + 600]);
            let (line, id) = padded(&mut random, length);
            stream.extend([&line, *random.pick(&["\n", "\r\n"])]);
            expected.push(if length > limit { Line::TooLong { id } } else { Line::Whole(line.into()) });
        }
        let stream = if random.one_in(2) { stream.trim_end() } else { &stream };
        for input in splits(stream.as_bytes()) {
            assert_eq!(lines(input, limit), expected, "{stream:?}");
        }
    }
}

#[test]
fn an_endless_line_is_reported_by_its_first_id() {
    let mut lines = Lines::new(1000);
    lines.push(br#"{"id":7,"params":{"x":""#);
    lines.push(&[b'x'; 2000]);
    assert_eq!(lines.pop().unwrap().unwrap_err().id(), Some("7".into()));
}

#[test]
fn events_survive_every_split() {
    let mut random = Random(2);
    for _ in 0..150 {
        let mut stream = random.text(&["\u{feff}"], 1);
        let (mut expected, mut resume_point) = (Events::new(), ResumePoint::default());
        for number in 0..random.below(4) {
            let name = *random.pick(&["", "message", "endpoint"]);
            let data: Vec<_> =
                (0..random.below(4)).map(|_| random.text(&["a", " ", ":", "工单", "data:"], 4)).collect();
            let mut fields: Vec<_> = data.iter().map(|line| ("data", line.clone())).collect();
            let mut others =
                vec![("", "data: comment".into()), ("datum", "x".into()), ("retry", "soon".into())];
            others.retain(|_| random.one_in(3));
            others.push(("event", name.into()));
            if random.one_in(2) {
                others.extend([("id", format!("e{number}")), ("retry", number.to_string())]);
                let retry = Some(Duration::from_millis(number as u64));
                resume_point = ResumePoint { last_id: Some(format!("e{number}")), retry };
            }
            others.into_iter().for_each(|field| fields.insert(random.below(fields.len() + 1), field));
            let line_break = *random.pick(&["\n", "\r\n", "\r"]);
            for (field, value) in fields {
                let joints = if value.starts_with(' ') { 1 } else { 2 + usize::from(value.is_empty()) };
                stream.extend([field, [": ", ":", ""][random.below(joints)], &value, line_break]);
            }
            stream += line_break;
            if !data.concat().trim().is_empty() {
                expected.push((name.replace("message", ""), Ok(data.join("\n"))));
            }
        }
        let expected = (expected, resume_point);
        for input in splits(stream.as_bytes()) {
            assert_eq!(events(input, 1000), expected, "{stream:?}");
        }
    }
}

#[test]
fn an_event_past_the_limit_shows_its_id_once_and_costs_no_other() {
    let mut random = Random(3);
    for _ in 0..20 {
        let limit = *random.pick(&[50, 600]);
        let length = limit + *random.pick(&[1, 2, 700]);
        let (data, id) = padded(&mut random, length);
        let stream = format!("data: {data}\r\n\r\ndata: next\r\n\r\n");
        for input in splits(stream.as_bytes()) {
            let (mut found, _) = events(input, limit);
            assert_eq!(found.pop(), Some((String::new(), Ok("next".into()))));
            assert!(!found.is_empty());
            let ids: Vec<_> = found.into_iter().filter_map(|(_, data)| data.unwrap_err()).collect();
            assert_eq!(ids, id.as_slice());
        }
    }
}

#[test]
fn a_last_event_without_its_blank_line_counts_only_if_it_is_whole() {
    let (found, resume_point) = events(&b"id: 1\n\nid: 2\ndata: {\"a\":"[..], 1000);
    assert_eq!((found, resume_point.last_id.as_deref()), (vec![], Some("1")));
    let (found, _) = events(&b"data: {\"a\":1}"[..], 1000);
    assert_eq!(found, [(String::new(), Ok("{\"a\":1}".into()))]);
}

#[test]
fn a_reply_is_found_after_any_noise() {
    let pieces = ["{", "}", "\"", "\\", "[", " ", "好", ":"];
    for seed in 1..200 {
        let mut random = Random(seed);
        let result = serde_json::json!({"a": {"b": random.text(&pieces, 12)}}).to_string();
        let line = format!(r#".{}{{"jsonrpc":"2.0","id":7,"result":{result}}}"#, random.text(&pieces, 12));
        let reports = incoming::reports("noisy", Ok(line.clone().into_bytes()), 1000);
        assert!(matches!(&reports[..], [Report::Salvaged(reply)] if reply.raw_body() == result), "{line}");
    }
}
