//! Each fault, again and again on one proxy. After every round an open stream still flows, no request has come
//! twice, the loss is counted, and descriptors and memory are back at their level.

use std::collections::HashSet;

use tokio::net::TcpListener;
use tokio::process::Command;

use super::faults::*;
use super::rig::*;
use crate::support::*;

const ROUNDS: usize = 8;
const FAULTS_A_ROUND: usize = 50;
/// Each fault has this much in flight, so that a leak of it adds 3 MB a round.
const PAYLOAD: usize = 60_000;
const SSE_HEAD: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

struct Scene {
    proxy: Proxy,
    upstream: Option<RawUpstream>,
    /// The client's end and the server's.
    bystander: Option<(Wire, Wire)>,
    requests: usize,
    /// The request lines that reached the upstream.
    arrived: HashSet<String>,
}

impl Scene {
    async fn start(flags: &[&str]) -> Self {
        Self::of(lookout(&["proxy"]).args(flags)).await
    }

    async fn of(command: &mut Command) -> Self {
        let upstream = RawUpstream::start().await;
        // A record that is still filling would look like a leak.
        let proxy =
            Proxy::spawn(command.args(["--threads=1", "--record-size=1MiB", "--upstream", &upstream.url])).await;
        let mut scene = Self { proxy, upstream: Some(upstream), bystander: None, requests: 0, arrived: HashSet::new() };
        let mut client = sent(&scene.proxy, "GET /other HTTP/1.1\r\nHost: localhost\r\n\r\n").await;
        let mut server = scene.arrival("GET /other ").await;
        server.write(SSE_HEAD).await;
        client.read_head().await;
        scene.bystander = Some((client, server));
        scene
    }

    /// A large call with a target of its own, and how its first line starts.
    fn next_call(&mut self) -> (String, String) {
        self.requests += 1;
        let (start, body) = (format!("POST /mcp?n={} ", self.requests), format!("{}{}", " ".repeat(PAYLOAD), ping(1)));
        let headers = "Host: localhost\r\nContent-Type: application/json\r\nAccept: */*";
        (format!("{start}HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()), start)
    }

    /// Accepts connections until one brings this request, and fails on any request that came before.
    async fn arrival(&mut self, start: &str) -> Wire {
        loop {
            let mut server = self.upstream.as_ref().unwrap().accept().await;
            if server.0.peek(&mut [0]).await.is_ok_and(|count| count > 0) {
                let line = server.read_head().await.lines().next().unwrap().to_owned();
                assert!(self.arrived.insert(line.clone()), "{line} came twice");
                if line.starts_with(start) {
                    return server;
                }
            }
        }
    }

    /// Both ends of a call that the server has read.
    async fn call(&mut self) -> (Wire, Wire) {
        let (request, start) = self.next_call();
        let client = sent(&self.proxy, &request).await;
        let mut server = self.arrival(&start).await;
        server.skip(PAYLOAD).await;
        server.read_through("}").await;
        (client, server)
    }

    /// The same, in the middle of a long event.
    async fn stream(&mut self) -> (Wire, Wire) {
        let (mut client, mut server) = self.call().await;
        server.write(format!("{SSE_HEAD}ffffff\r\ndata: {}", "x".repeat(PAYLOAD))).await;
        client.skip(PAYLOAD).await;
        (client, server)
    }

    async fn answered(&mut self, answer: &str, status: u16) {
        let (mut client, mut server) = self.call().await;
        server.write(answer).await;
        drop(server);
        assert_status(&client.read_head().await, status);
    }

    async fn assert_stream_flows(&mut self) {
        let (client, server) = self.bystander.as_mut().unwrap();
        server.write("4\r\n:ok\n\r\n").await;
        client.read_through(":ok\n").await;
    }

    /// What `fault` returns stays open, as a peer's socket would, until the proxy has let go of its own.
    async fn recovers_from<T>(mut self, counter: Counter, mut fault: impl AsyncFnMut(&mut Self) -> T) {
        self.recovers_from_rounds(counter, async |scene| {
            let mut left_open = Vec::new();
            for _ in 0..FAULTS_A_ROUND {
                left_open.push(fault(scene).await);
            }
            left_open
        })
        .await;
    }

    async fn recovers_from_rounds<T>(&mut self, counter: Counter, mut round: impl AsyncFnMut(&mut Self) -> T) {
        let descriptors = self.proxy.metric("process_open_fds", &[]).await;
        let mut resident = Vec::new();
        for done in 1..=ROUNDS {
            let _left_open = round(self).await;
            self.assert_stream_flows().await;
            let (name, labels, each_round) = counter;
            until(name, async || self.proxy.metric(name, labels).await >= (done * each_round) as f64).await;
            until("descriptors to close", async || self.proxy.metric("process_open_fds", &[]).await <= descriptors)
                .await;
            // A repeat would be ahead of this one in the upstream's queue.
            self.answered("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n", 204).await;
            resident.push(self.proxy.metric("process_resident_memory_bytes", &[]).await);
        }
        assert!(resident[ROUNDS - 1] - resident[2] < 8e6, "{resident:?}");
    }
}

/// A metric, its labels, and the least that a round adds to it.
type Counter = (&'static str, &'static [(&'static str, &'static str)], usize);

const CUT: Counter = ("violations_total", &[("rule", "stream-cut")], FAULTS_A_ROUND);
const UNREACHABLE: Counter = ("violations_total", &[("rule", "upstream-unreachable")], FAULTS_A_ROUND);
const ABANDONED: Counter = ("requests_total", &[("outcome", "abandoned")], FAULTS_A_ROUND);
const TIMED_OUT: Counter = ("connections_refused_total", &[("reason", "header_timeout")], FAULTS_A_ROUND);

#[tokio::test]
async fn an_upstream_that_dies_before_its_response() {
    Scene::start(&[]).await.recovers_from(UNREACHABLE, async |scene| scene.answered("", 502).await).await;
}

#[tokio::test]
async fn an_upstream_that_sends_broken_http() {
    let broken = format!("HTTP/1.1 200 OK\r\nX-Long: {}\r\nno colon\r\n\r\n", "x".repeat(PAYLOAD));
    Scene::start(&[]).await.recovers_from(UNREACHABLE, async |scene| scene.answered(&broken, 502).await).await;
}

#[tokio::test]
async fn an_upstream_that_resets_in_the_middle_of_an_event() {
    let reset = async |scene: &mut Scene| {
        let (client, server) = scene.stream().await;
        server.reset();
        client
    };
    Scene::start(&[]).await.recovers_from(CUT, reset).await;
}

#[tokio::test]
async fn an_upstream_that_restarts() {
    let restart = async |scene: &mut Scene| {
        let (streaming, _) = scene.stream().await;
        // The bystander's connection keeps others off the port meanwhile.
        let address = scene.upstream.take().unwrap().listener.local_addr().unwrap();
        let (request, _) = scene.next_call();
        assert_status(&sent(&scene.proxy, request).await.read_head().await, 502);
        scene.upstream = Some(RawUpstream::on(TcpListener::bind(address).await.unwrap()));
        streaming
    };
    Scene::start(&[]).await.recovers_from(UNREACHABLE, restart).await;
}

#[tokio::test]
async fn an_upstream_that_stalls_until_the_client_gives_up() {
    Scene::start(&[]).await.recovers_from(ABANDONED, async |scene| scene.call().await.1).await;
}

#[tokio::test]
async fn an_upstream_that_closes_pooled_connections() {
    let close_all = async |scene: &mut Scene| {
        let mut calls = Vec::new();
        for _ in 0..FAULTS_A_ROUND {
            calls.push(scene.call().await);
        }
        for (client, server) in &mut calls {
            server.write("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n").await;
            assert_status(&client.read_head().await, 202);
        }
    };
    let served = ("exchanges_total", &[("status", "202")][..], FAULTS_A_ROUND);
    Scene::start(&["--upstream-idle-timeout=1h"]).await.recovers_from_rounds(served, close_all).await;
}

#[tokio::test]
async fn clients_that_vanish() {
    let vanish = async |scene: &mut Scene| {
        sent(&scene.proxy, "GET /mcp HT").await.reset();
        let (request, start) = scene.next_call();
        let (uploading, waiting) = (sent(&scene.proxy, &request[..PAYLOAD]).await, scene.arrival(&start).await);
        let (streaming, sending) = scene.stream().await;
        [uploading, streaming].into_iter().for_each(Wire::reset);
        (waiting, sending)
    };
    Scene::start(&[]).await.recovers_from(ABANDONED, vanish).await;
}

#[tokio::test]
async fn clients_that_stop_reading_and_then_leave() {
    let stall = async |scene: &mut Scene| {
        let (client, mut server) = scene.stream().await;
        server.fill().await;
        scene.assert_stream_flows().await;
        drop(client);
        server
    };
    // Each holds a megabyte or more, so a few make a round.
    let round = async |scene: &mut Scene| [stall(scene).await, stall(scene).await, stall(scene).await];
    Scene::start(&[]).await.recovers_from_rounds((ABANDONED.0, ABANDONED.1, 3), round).await;
}

#[tokio::test]
async fn clients_that_never_finish_their_headers() {
    let head = format!("GET / HTTP/1.1\r\nX-Slow: {}", "x".repeat(PAYLOAD));
    let scene = Scene::start(&["--header-timeout=2s"]).await;
    scene.recovers_from(TIMED_OUT, async |scene| sent(&scene.proxy, &head).await).await;
}

#[tokio::test]
async fn clients_that_never_finish_a_tls_handshake() {
    let (folder, identity) = (Folder::new(), Authority::new().issue("127.0.0.1"));
    let secure = "[upstreams.secure]\nurl = 'http://127.0.0.1:1/mcp'\nlisten = '127.0.0.2:0'";
    let keys = format!("tls_cert = '{}'\ntls_key = '{}'", identity.certificate, identity.key);
    let file = folder.write("lookout.toml", format!("{secure}\n{keys}"));
    // Most of a hello of 65,000 bytes, in records of 15,000.
    let record = [&b"\x16\x03\x01\x3a\x98\x01\x00\xfd\xe8"[..], &[0; 14_996]].concat();
    let stall = async |scene: &mut Scene| {
        let mut client = Wire::connect(scene.proxy.addresses[1]).await;
        client.write(record.repeat(4)).await;
        client
    };
    Scene::start(&["--header-timeout=2s", "--config", &file]).await.recovers_from(TIMED_OUT, stall).await;
}

#[tokio::test]
async fn floods_of_reset_http2_streams() {
    let flood = async |scene: &mut Scene| {
        scene.requests += RESET_STREAMS;
        let mut client = sent(&scene.proxy, reset_flood(scene.requests)).await;
        client.read_to_close().await;
        client
    };
    let refused = ("connections_refused_total", &[("reason", "flood")][..], FAULTS_A_ROUND);
    Scene::start(&[]).await.recovers_from(refused, flood).await;
}

#[tokio::test]
async fn running_out_of_descriptors() {
    let crowd = async |scene: &mut Scene| {
        let mut crowd = Vec::new();
        for _ in 0..80 {
            crowd.push(sent(&scene.proxy, format!("GET / HTTP/1.1\r\nX-Slow: {}", "x".repeat(PAYLOAD))).await);
        }
        let descriptors = format!("/proc/{}/fd", scene.proxy.process.child.id().unwrap());
        until("descriptors to run out", async || std::fs::read_dir(&descriptors).unwrap().count() > 60).await;
        scene.assert_stream_flows().await;
    };
    let mut scene = Scene::of(&mut short_of_descriptors()).await;
    scene.recovers_from_rounds(("connections_refused_total", &[("reason", "descriptors")], 1), crowd).await;
}

#[tokio::test]
async fn a_stdout_that_is_blocked_closed_or_full() {
    let (_never_read, stdouts) = unwritable_stdouts();
    for stdout in stdouts {
        let mut scene = Scene::of(lookout(&["proxy", "--repeat-interval=0s"]).stdout(stdout)).await;
        let lose_lines = async |scene: &mut Scene| {
            let lost = scene.proxy.metric("log_lines_dropped_total", &[]).await;
            while scene.proxy.metric("log_lines_dropped_total", &[]).await == lost {
                for _ in 0..FAULTS_A_ROUND {
                    scene.answered("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n", 400).await;
                }
            }
        };
        scene.recovers_from_rounds(("log_lines_dropped_total", &[], 1), lose_lines).await;
    }
}
