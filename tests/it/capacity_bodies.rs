//! Bodies that are large, that stall, or that grow into much: each is bounded, and real ones go in.

use std::{
    io::{Read, Write},
    net::TcpStream,
    sync::Arc,
    time::Duration,
};

use futures::future::select_all;
use leasehold::{sandbox::free_port, store::authorities};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, crypto::aws_lc_rs};
use serde_json::json;

use crate::support::{
    Site, TestApp, assert_has, at, audit,
    floods::{MIB, Memory, Sender, assert_probes_answer, stateful_set, tiny_objects},
    guardrails::webhook_address,
};

#[tokio::test]
async fn forms_of_endless_fields_are_refused_and_the_largest_real_one_goes_in() {
    let app = TestApp::start().await;
    let memory = Memory::of(&app);
    let fields = "a=b&".repeat(250_000);
    for reply in Sender::stranger(&app).flood(40, "/sign-in", &fields).await {
        reply.alerts(413, "the limit of 64 KiB");
    }
    let admin = Sender::signed_in(&app, "admin").await;
    for reply in admin.flood(16, "/inbox", &fields).await {
        reply.alerts(413, "the limit of 2000 fields");
    }
    let lines = format!("{}owners={}", admin.csrf, "a%0A".repeat(40_000));
    admin.call("POST", "/new/tenant", &lines).await.alerts(413, "the limit of 30000 words");
    memory.assert_bounded();

    let digest = "0".repeat(64);
    let ticks: String = (1..=500).map(|id| format!("&requests={id}+sha256%3A{digest}")).collect();
    let inbox =
        admin.call("POST", "/inbox", &format!("{}verdict=approve{ticks}", admin.csrf)).await;
    assert_eq!(inbox.status, 200);
    assert_eq!(inbox.text.matches("There is no such request").count(), 500);

    // Whose session has ended is sent to sign in, however long their form.
    let late = Sender::stranger(&app).call("POST", "/apply", &fields).await;
    assert_eq!(late.headers["location"], "/sign-in");
}

#[tokio::test]
async fn stalled_uploads_end_and_hold_up_nobody_else() {
    let app = TestApp::start().await;
    let mallory = app.user("mallory", json!({})).await;
    let memory = Memory::of(&app);
    let (stranger, member) = (Sender::stranger(&app), Sender::with_token(&app, &mallory));
    let nearly_all: Arc<str> = "x".repeat(MIB - 2).into();
    let mut too_large = Vec::new();
    let mut of_strangers = Vec::new();
    let mut of_member = Vec::new();
    for _ in 0..200 {
        too_large.push(stranger.stall("/sign-in", nearly_all.clone()).await);
        of_strangers.push(stranger.stall("/sign-in", nearly_all[..60_000].into()).await);
    }
    for _ in 0..40 {
        of_member.push(member.stall("/api/v1/denials/explain", nearly_all.clone()).await);
    }

    assert_probes_answer(&app).await;
    Sender::signed_in(&app, "admin").await;
    app.admin.post("/denials/explain", json!({"text": &nearly_all[..200_000]})).await.ok();
    for upload in too_large {
        assert_eq!(upload.await.unwrap().status, 413);
    }
    let (first, ..) = select_all(of_member).await;
    first.unwrap().refused(408, "The body did not come in time");
    of_strangers.remove(0).await.unwrap().alerts(408, "The body did not come in time");
    memory.assert_bounded();
}

#[tokio::test]
async fn a_slow_audit_stream_is_counted_as_it_comes_and_outlasts_the_deadline() {
    let (site, _) = Site::start().await;
    let namespace = site.namespace("slow").await;
    let event = |_| audit::lines(&[audit::forbidden("dave", "get", "secrets", &namespace)]);
    let lines: Vec<_> = (0..18).map(event).collect();
    let shipper = Sender::with_token(&site.app, &site.app.admin);
    let length = lines.concat().len();
    let mut stream = shipper.announce("POST", "/api/v1/clusters/main/audit", length).await;
    let (last, others) = lines.split_last().unwrap();
    for line in others {
        stream.send(line).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    assert_eq!(site.alice.items("/denials").await.len(), 1);
    assert_eq!(stream.end_with(last).await.ok()["counted"], 18);
}

#[tokio::test]
async fn what_preflight_makes_of_a_manifest_counts_against_its_limit() {
    let (site, _) = Site::start().await;
    let path = format!("{}/preflight", at(&site.namespace("growing").await));
    let memory = Memory::of(&site.app);
    for (manifest, reason) in [
        (stateful_set(&"n".repeat(100_000), 10_000), "1000 characters in a name"),
        (stateful_set("db", 10_000), "200 claims for a pod"),
    ] {
        site.carol.post(&path, manifest).await.refused_at(422, "manifest", reason);
    }
    let report = site.carol.post(&path, stateful_set("db", 3)).await.ok();
    assert_eq!(report["objects"].as_array().unwrap().len(), 5);
    memory.assert_bounded();
}

#[tokio::test]
async fn dry_runs_of_large_files_take_turns_and_aliases_do_not_grow_a_small_one() {
    let app = TestApp::start().await;
    let mallory = app.user("mallory", json!({})).await;
    let memory = Memory::of(&app);
    let sender = Sender::with_token(&app, &mallory);
    let file = |manifest: &str| json!({"manifest": manifest, "dry_run": true});
    let large = file(&format!("kind: Profile\nspec: [{}]", "{a: 0},".repeat(140_000)));
    for reply in sender.flood(6, "/api/v1/apply", &large.to_string()).await {
        reply.refused_at(422, "manifest", "120000 keys and values");
    }
    let aliased = format!("a: &a {}\nb: [{}]", tiny_objects(100), "*a,".repeat(100));
    let refusal = mallory.post("/apply", file(&aliased)).await;
    refusal.refused_at(422, "manifest", "that come from aliases");
    let json = format!(r#"{{"manifest": {}}}"#, tiny_objects(130_000));
    sender.call("POST", "/api/v1/apply", &json).await.refused(413, "30000 keys and values");
    memory.assert_bounded();
}

/// Sends a review's head, and `body` as its start.
fn review(address: &str, tls: &Arc<ClientConfig>, length: usize, body: &str) -> impl Read + use<> {
    let session = ClientConnection::new(tls.clone(), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut stream = StreamOwned::new(session, TcpStream::connect(address).unwrap());
    let head = format!("host: test\r\nconnection: close\r\ncontent-length: {length}");
    let call = format!("POST /validate/site HTTP/1.1\r\n{head}\r\n\r\n{body}");
    stream.write_all(call.as_bytes()).unwrap();
    stream.flush().unwrap();
    stream
}

fn answer(mut stream: impl Read) -> String {
    let mut answer = Vec::new();
    // It may be closed without TLS's own farewell.
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

#[tokio::test]
async fn the_webhook_has_a_budget_and_a_deadline_of_its_own() {
    let address = webhook_address();
    let settings = [("LEASEHOLD_WEBHOOK_LISTEN", address.as_str())];
    let app = TestApp::start_with(free_port().unwrap(), &settings).await;
    let mut roots = RootCertStore::empty();
    for authority in authorities::unexpired(&mut app.database().await).await.unwrap() {
        roots.add(pem::parse(authority.certificate).unwrap().into_contents().into()).unwrap();
    }
    let tls = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap();
    let tls = Arc::new(tls.with_root_certificates(roots).with_no_client_auth());
    let memory = Memory::of(&app);
    let ask = |body: &str| answer(review(&address, &tls, body.len(), body));
    assert_has(ask(&tiny_objects(800_000)), "350000 keys and values");
    assert_has(ask(&tiny_objects(60_000)), "not an AdmissionReview");

    let stalled = [(); 2].map(|()| review(&address, &tls, 7 * MIB, "{"));
    let request = json!({
        "uid": "7",
        "operation": "DELETE",
        "namespace": "unknown",
        "resource": {"resource": "pods"},
    });
    let small =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    assert_has(ask(&small.to_string()), "does not know the namespace");
    let answers = stalled.map(answer).concat();
    assert_has(&answers, "The body did not come in time");
    assert_has(&answers, "share of large reviews on their way in for one address");
    memory.assert_bounded();
}
