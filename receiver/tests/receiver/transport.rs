//! Each way to send an export, and the specification's answers. Protobuf is made and read with OTLP's own types.

use std::io::Write as _;
use std::net::Ipv4Addr;

use flate2::write::GzEncoder;
use glassbox_receiver::Limits;
use glassbox_service::Guard;
use glassbox_test_rig::shop;
use glassbox_test_rig::spans::{MARKER, agent, export, pinned_agent, span};
use glassbox_test_support::Engine::Sqlite;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message as _;
use serde_json::Value;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;

use crate::wire::{nested, protobuf};
use crate::world::{JSON, PROTOBUF, World};

const GZIP: (&str, &str) = ("content-encoding", "gzip");
const GRPC_GZIP: (&str, &str) = ("grpc-encoding", "gzip");

/// `google.rpc.Status`.
#[derive(prost::Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Sends a head and then `body` as it is, and returns the whole answer.
async fn by_hand(world: &World, headers: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(world.exporter().address).await.unwrap();
    let head = format!("POST /v1/traces HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{headers}\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn every_transport_gives_the_same_receipts_and_answers_in_kind() {
    let (binary, text) = (protobuf(&shop::traffic()), export(&shop::traffic()).to_string().into_bytes());
    let mut receipts = Vec::new();
    for (headers, body) in [
        (&[JSON][..], text.clone()),
        (&[("content-type", "Application/JSON; charset=utf-8"), GZIP], gzip(&text)),
        (&[PROTOBUF], binary.clone()),
        (&[PROTOBUF, GZIP], gzip(&binary)),
    ] {
        let world = World::new(Sqlite).await;
        let answer = world.post(headers, body).await;
        assert!(answer.is_full_success(), "{}", answer.text());
        assert!(headers[0].1.to_lowercase().starts_with(answer.header("content-type")));
        receipts.push(world.receipt_ids().await);
    }
    for (headers, message) in [(&[][..], binary.clone()), (&[GRPC_GZIP], gzip(&binary))] {
        let world = World::new(Sqlite).await;
        assert!(world.exporter().grpc(headers, &message).await.unwrap().is_full_success());
        receipts.push(world.receipt_ids().await);
    }
    let (world, zipped) = (World::new(Sqlite).await, gzip(&binary));
    let chunk = |part: &[u8]| [format!("{:x}\r\n", part.len()).as_bytes(), part, b"\r\n"].concat();
    let chunks: Vec<_> = zipped.chunks(100).chain([&[][..]]).flat_map(chunk).collect();
    let headers = "content-type: application/x-protobuf\r\ncontent-encoding: gzip\r\ntransfer-encoding: chunked";
    assert!(by_hand(&world, headers, &chunks).await.starts_with("HTTP/1.1 200"));

    assert_eq!(receipts[0].len(), 6);
    assert_eq!(receipts, vec![world.receipt_ids().await; 6]);
}

#[tokio::test]
async fn an_empty_export_succeeds() {
    let world = World::new(Sqlite).await;
    for (kind, body) in [(PROTOBUF, ""), (JSON, "{}"), (JSON, r#"{"resourceSpans": [{"scopeSpans": null}]}"#)] {
        assert!(world.post(&[kind], body).await.is_full_success(), "{body}");
    }
    assert!(world.exporter().grpc(&[], b"").await.unwrap().is_full_success());
}

#[tokio::test]
async fn a_refused_run_is_a_partial_success_in_protobuf_too() {
    let world = World::new(Sqlite).await;
    let body = protobuf(&[pinned_agent(1, "bad").without("gen_ai.agent.id"), agent(2, "good")]);
    for answer in [world.post(&[PROTOBUF], body.clone()).await, world.exporter().grpc(&[], &body).await.unwrap()] {
        let partial = ExportTraceServiceResponse::decode(&*answer.body).unwrap().partial_success.unwrap();
        assert_eq!((answer.status, partial.rejected_spans), (200, 1));
        assert!(partial.error_message.contains("gen_ai.agent.id is missing"));
    }
    assert_eq!(world.receipt_ids().await.len(), 1);
}

#[tokio::test]
async fn a_request_that_cannot_be_taken_gets_a_status_that_quotes_none_of_it() {
    let world = World::new(Sqlite).await;
    let (whole, wrong_type) = (protobuf(&[agent(1, "support")]), format!(r#"{{"resourceSpans": "{MARKER}"}}"#));
    for (path, headers, body, status) in [
        ("/v1/traces", &[PROTOBUF][..], &whole[..whole.len() - 1], 400),
        ("/v1/traces", &[PROTOBUF, GZIP], &whole, 400),
        ("/v1/traces", &[JSON], wrong_type.as_bytes(), 400),
        ("/v1/traces", &[JSON], MARKER.as_bytes(), 400),
        ("/v1/traces", &[PROTOBUF, ("content-encoding", "br")], &whole, 415),
        ("/v1/traces", &[("content-type", "text/plain")], &whole, 415),
        ("/v1/metrics", &[PROTOBUF], &whole, 404),
    ] {
        let answer = world.exporter().post(path, headers, body.into()).await.unwrap();
        let message = if headers[0] == PROTOBUF {
            Status::decode(&*answer.body).unwrap().message
        } else {
            serde_json::from_slice::<Value>(&answer.body).unwrap()["message"].as_str().unwrap().to_owned()
        };
        assert_eq!(answer.status, status, "{message}");
        assert!(!message.is_empty() && !message.contains(MARKER), "{message}");
    }
    for (headers, message, code) in [(&[][..], &whole[1..], "3"), (&[("grpc-encoding", "zstd")], &whole, "12")] {
        assert_eq!(world.exporter().grpc(headers, message).await.unwrap().header("grpc-status"), code);
    }
    assert_eq!(world.receipt_ids().await, []);
}

#[tokio::test]
async fn an_outage_asks_for_a_retry_which_then_succeeds() {
    let (world, body) = (World::new(Sqlite).await, protobuf(&shop::traffic()));
    world.site.set_outage(true);
    let answer = world.post(&[PROTOBUF], body.clone()).await;
    assert_eq!((answer.status, answer.header("retry-after")), (503, "1"));
    assert_eq!(world.exporter().grpc(&[], &body).await.unwrap().header("grpc-status"), "14");

    world.site.set_outage(false);
    assert!(world.post(&[PROTOBUF], body).await.is_full_success());
    assert_eq!(world.receipt_ids().await.len(), 6);
}

#[tokio::test]
async fn grpc_needs_the_token_too() {
    let guard = Guard::new(Some(&"secret".into()), Ipv4Addr::LOCALHOST.into(), "TOKEN").unwrap();
    let world = World::with(Sqlite, guard, Limits::default()).await;
    for (token, code) in [("Bearer wrong", "16"), ("Bearer secret", "0")] {
        assert_eq!(world.exporter().grpc(&[("authorization", token)], b"").await.unwrap().header("grpc-status"), code);
    }
}

#[tokio::test]
async fn a_body_past_a_limit_is_refused_before_or_after_decompression() {
    let limits = Limits { max_body_bytes: 4096, max_spans: 3, request_timeout_seconds: 1, ..Limits::default() };
    let world = World::with(Sqlite, Guard::OPEN, limits).await;
    let large = protobuf(&[span(1, &"x".repeat(5000))]);
    let many: Vec<_> = (1..5).map(|id| span(id, "step")).collect();

    for (headers, body) in [(&[PROTOBUF, GZIP][..], gzip(&large)), (&[PROTOBUF], protobuf(&many))] {
        assert_eq!(world.post(headers, body).await.status, 413);
    }
    assert_eq!(world.exporter().send(&many).await.unwrap().status, 413);
    world.send(&many[1..]).await;
    for (headers, message) in [(&[][..], large.clone()), (&[GRPC_GZIP], gzip(&large))] {
        assert_eq!(world.exporter().grpc(headers, &message).await.unwrap().header("grpc-status"), "8");
    }
    for (length, status) in [(5000, "HTTP/1.1 413"), (10, "HTTP/1.1 503")] {
        let never_sent = format!("content-type: application/json\r\ncontent-length: {length}");
        assert!(by_hand(&world, &never_sent, b"").await.starts_with(status));
    }
}

#[tokio::test]
async fn a_small_body_of_very_many_parts_is_refused_undecoded() {
    let (world, parts) = (World::new(Sqlite).await, 1_000_001);
    let in_span = |member: &str| format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{{{member}}}]}}]}}]}}"#);
    let objects = "{},".repeat(parts);
    for (kind, body) in [
        (PROTOBUF, nested(&[1], &[]).repeat(parts)),
        (PROTOBUF, nested(&[1, 2, 2, 11], &nested(&[3], &[]).repeat(parts))),
        (JSON, in_span(&format!(r#""name":"\"","events":[{{"attributes":[{objects}{{}}]}}]"#)).into()),
    ] {
        let answer = world.post(&[kind, GZIP], gzip(&body)).await;
        assert!(answer.status == 413 && answer.text().contains("smaller batches"), "{}", answer.text());
    }
    let unread = format!(r#""attributes":[{{"key":"vector","value":{{"arrayValue":{{"values":[{objects}{{}}]}}}}}}]"#);
    assert!(world.post(&[JSON], in_span(&unread)).await.is_full_success());
}
