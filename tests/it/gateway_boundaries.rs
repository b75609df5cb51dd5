//! What the gateway's credentials open, whom it calls as, and how much one caller may have.

use std::sync::Arc;

use reqwest::Method;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Api, NEW, Site, api::Reply, eventually, gateway::Kube};

const WHO: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";

/// Sends a path as it is, which an HTTP client would tidy up first.
async fn status_line(kube: &Kube, target: &str) -> String {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(&kube.authority).unwrap()).unwrap();
    let tls = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let tls = tls.with_safe_default_protocol_versions().unwrap();
    let connector = tokio_rustls::TlsConnector::from(Arc::new(
        tls.with_root_certificates(roots).with_no_client_auth(),
    ));
    let port = url::Url::parse(&kube.server).unwrap().port().unwrap();
    let socket = tokio::net::TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let mut stream = connector.connect("127.0.0.1".try_into().unwrap(), socket).await.unwrap();
    let token = &kube.token;
    let head = format!("GET {target} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n\r\n");
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    String::from_utf8(start.into()).unwrap()
}

#[tokio::test]
async fn every_call_is_the_callers_own() {
    let (site, _) = Site::with_gateway(NEW).await;
    let admin = &site.app.admin;
    admin.patch("/clusters/main", json!({"user_prefix": "", "group_prefix": ""})).await.ok();
    let dana = site.app.user("dana", json!({"admin": true, "groups": ["sre"]})).await;
    let mut database = site.app.database().await;
    let groups =
        "update users set groups = '{sre,system:masters,\" system:masters\"}' where name = 'dana'";
    sqlx::raw_sql(groups).execute(&mut database).await.unwrap();
    let kube = dana.through_gateway().await;

    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let mut call = kube.request(Method::POST, WHO).json(&review);
    for (name, value) in [
        ("Impersonate-User", "system:admin"),
        ("Impersonate-Group", "system:masters"),
        ("Impersonate-Extra-Scopes", "all"),
        ("Impersonate-Uid", "0"),
        ("X-Remote-User", "system:admin"),
        ("Connection", "Impersonate-User, Impersonate-Group"),
    ] {
        call = call.header(name, value);
    }
    let who = Reply::to(call).await.ok()["status"]["userInfo"].take();
    assert_eq!(who, json!({"username": "dana", "groups": ["sre", "system:authenticated"]}));

    // Leasehold's own account may list these.
    kube.get("/api/v1/nodes").await.is_status(403, "User \"dana\"");
    kube.get("/api/v1/pods").await.is_status(403, "you hold no namespace");
    for (target, status) in [
        ("/api/v1/nodes", 403),
        ("/clusters/main/api/v1/%6eodes/", 403),
        ("https://127.0.0.1:1/api/v1/nodes", 403),
        ("/clusters/main/version/../api/v1/nodes", 400),
        ("/clusters/main/version/%2e%2e/api/v1/nodes", 400),
        ("/clusters/main//api/v1/nodes", 400),
        ("/clusters/other/version", 401),
        ("*", 400),
    ] {
        assert_eq!(status_line(&kube, target).await, format!("HTTP/1.1 {status}"), "{target}");
    }

    let named = "insert into users (name, password_hash, created_by)
        select 'system:admin', password_hash, name from users where name = 'dana';
        update tokens set user_name = 'system:admin' where user_name = 'dana'";
    sqlx::raw_sql(named).execute(&mut database).await.unwrap();
    kube.get("/api/v1/pods").await.is_status(403, "The name system:admin is the cluster's own");
}

#[tokio::test]
async fn a_credential_opens_only_its_clusters_gateway() {
    let (site, cluster) = Site::with_gateway(NEW).await;
    let (admin, credentials) = (&site.app.admin, "/clusters/main/credentials");
    let kube = site.alice.through_gateway().await;
    kube.get("/version").await.ok();
    Api::new(&site.app.url, &kube.token).get("/me").await.refused(401, "unknown");
    let with = |token: &str| Kube::new(&kube.server, kube.authority.clone(), token);
    with(&site.alice.token).get("/version").await.is_status(401, "leasehold kubeconfig");
    with(&format!("{}0", kube.token))
        .get("/version")
        .await
        .is_status(401, "unknown, expired or revoked");
    let mut direct = Kube::of(&cluster.account);
    direct.token = kube.token.clone();
    direct.get("/api").await.is_status(401, "Unauthorized");
    assert!(!(site.app.dump().await + &site.app.log()).contains(&kube.token));

    site.alice.post(credentials, json!({"expires_in": "2d"})).await.refused_at(
        422,
        "expires_in",
        "at most 1d",
    );
    let password = crate::support::app::PASSWORD;
    let reader =
        site.alice.new_token("alice", password, json!({"name": "r", "read_only": true})).await.ok();
    let reader = Api::new(&site.app.url, reader["token"].as_str().unwrap());
    reader.post(credentials, json!({})).await.refused(403, "read-only");
    admin.patch("/clusters/main", json!({"gateway": false})).await.ok();
    site.alice.post(credentials, json!({})).await.refused(409, "The gateway is off for main");
    kube.get("/api/v1/namespaces").await.is_status(403, "turned the gateway off");
}

#[tokio::test]
async fn past_their_share_a_caller_gets_429_and_another_tenant_does_not() {
    let (site, _) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    let (alice, bob) = (site.alice.through_gateway().await, site.bob.through_gateway().await);
    let path = format!("/api/v1/namespaces/{name}/pods?resourceVersion=0");
    eventually("she is bound", async || {
        let reply = alice.get(&path).await;
        (reply.status == 200).then_some(()).ok_or(reply.text)
    })
    .await;
    let mut watches = Vec::new();
    for _ in 0..150 {
        watches.push(alice.watch(&path).await);
    }
    let refused = alice.get(&format!("{path}&watch=1")).await;
    refused.is_status(429, "open watches, logs and shells for one caller");
    assert_eq!(refused.headers["retry-after"], "1");
    assert_eq!(alice.get(&path).await.ok()["kind"], "PodList");
    bob.watch("/api/v1/namespaces?").await;

    watches.clear();
    eventually("closed watches give their places back", async || {
        let reply = alice.get(&format!("{path}&watch=1&timeoutSeconds=1")).await;
        (reply.status == 200).then_some(()).ok_or(reply.text)
    })
    .await;
}
