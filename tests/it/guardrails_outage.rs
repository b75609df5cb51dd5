//! What holds while Postgres, Leasehold or the way to its webhook is down, and what the webhook
//! makes of bad input.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use leasehold::sandbox::{Durability, Postgres, free_port, scratch_dir};
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD, Pages, Site, TestApp,
    api::{Reply, http},
    assert_has, assert_includes, at, eventually,
    guardrails::{service, webhook_address},
    subject, unique,
    workloads::{pod, privileged},
};

#[tokio::test]
async fn an_old_cluster_stays_closed_through_outages_until_the_documented_line_opens_it() {
    let mut postgres =
        Postgres::start(&scratch_dir("postgres").unwrap(), Durability::Throwaway).await.unwrap();
    let (address, cluster) = (webhook_address(), Cluster::shared(OLD).await);
    let app = TestApp::start_on(
        &postgres,
        free_port().unwrap(),
        &[("LEASEHOLD_WEBHOOK_LISTEN", &address)],
    )
    .await;
    let mut site = app.with_tenants(cluster).await;
    let name =
        site.namespace_on(cluster, json!({"pod_defaults": {"labels": {"team": "search"}}})).await;
    let (alice, root, other) = (cluster.user("alice", &[]), cluster.admin(), unique("unmanaged"));
    let id = site.alice.get("/clusters/main").await.ok()["id"].take();

    postgres.stop();
    alice
        .apply(&pod(&name, "root", privileged()).to_string())
        .await
        .refused("privileged containers are not allowed");
    alice.create(pod(&name, "plain", json!({}))).await;
    assert_eq!(
        root.get(&format!("-n {name} pod plain")).await["metadata"]["labels"]["team"],
        "search"
    );

    site.app.kill();
    alice
        .apply(&pod(&name, "root", privileged()).to_string())
        .await
        .refused("failed calling webhook");
    root.run(&format!("create namespace {other}")).await.ok();
    root.create(pod(&other, "root", privileged())).await;

    let line = include_str!("../../docs/guardrails.md")
        .lines()
        .find_map(|line| line.strip_prefix("kubectl delete "))
        .unwrap();
    assert_eq!(
        root.run(&format!("delete {}", line.replace("ID", id.as_str().unwrap())))
            .await
            .ok()
            .lines()
            .count(),
        2
    );
    alice.comes_to(&pod(&name, "later", json!({})), None).await;

    postgres.resume().await.unwrap();
    site.app.resume().await;
    alice
        .comes_to(&pod(&name, "root", privileged()), Some("privileged containers are not allowed"))
        .await;
}

#[tokio::test]
async fn a_new_cluster_needs_no_leasehold() {
    let (mut site, cluster) = Site::guarded(NEW).await;
    let name =
        site.namespace_on(cluster, json!({"pod_defaults": {"labels": {"team": "search"}}})).await;
    site.app.kill();
    let alice = cluster.user("alice", &[]);
    alice
        .apply(&service(&name, "door", json!({"type": "NodePort"})).to_string())
        .await
        .refused("no-node-ports");
    alice.create(pod(&name, "plain", json!({}))).await;
}

#[tokio::test]
async fn a_webhook_that_is_not_reached_is_shown_and_a_revocation_that_it_blocks_raises_an_alert() {
    let (listen, closed) = (webhook_address(), format!("https://{}", webhook_address()));
    let settings =
        [("LEASEHOLD_WEBHOOK_LISTEN", listen.as_str()), ("LEASEHOLD_WEBHOOK_URL", &closed)];
    let cluster = Cluster::shared(OLD).await;
    let site =
        TestApp::start_with(free_port().unwrap(), &settings).await.with_tenants(cluster).await;
    let set = async |webhooks: Value| {
        site.app.admin.patch("/clusters/main", json!({"webhooks": webhooks})).await
    };
    set(json!({"timeout_seconds": 31})).await.refused_at(
        422,
        "webhooks.timeout_seconds",
        "1 to 30",
    );
    set(json!({"validation_failure": "Ignore"})).await.ok();
    let name = site.namespace("unreached").await;
    let grant =
        site.change("access", &name, json!({"subject": subject("bob"), "role": "view"})).await;
    let page = Pages::of(&site.app.url, "admin").await.get("/clusters/main").await;
    assert_has(&page.texts("#unguarded")[0], "cannot reach Leasehold's webhook");

    set(json!({"validation_failure": "Fail"})).await.ok();
    cluster
        .admin()
        .comes_to(&service(&name, "any", json!({})), Some("failed calling webhook"))
        .await;
    site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    site.app.admin.finds("/audit", json!({"action": "revocation.blocked"})).await;
    assert_has(site.app.dump().await, "revocation_blocked");
}

#[tokio::test]
async fn the_webhook_speaks_both_versions_and_refuses_what_is_malformed_oversized_or_runaway() {
    let (site, cluster) = Site::guarded(OLD).await;
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["limitranges"]});
    let runaway = "object.spec.all(a, object.spec.all(b, object.spec.all(c, a + b + c >= 0)))";
    let condition = json!({"name": "lists", "expression": "type(object.spec) == list"});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "matchConditions": [condition], "validations": [{"expression": runaway}]});
    site.app.admin.put("/guardrails/runaway", json!({"policy": policy})).await.ok();
    let guardrails =
        json!({"runaway": "deny", "no-node-ports": "warn", "no-external-ips": "audit"});
    let name = site.namespace_on(cluster, json!({"guardrails": guardrails})).await;
    let id = site.alice.get("/clusters/main").await.ok()["id"].take();
    let installed = cluster
        .admin()
        .get(&format!("validatingwebhookconfiguration leasehold.{}", id.as_str().unwrap()))
        .await;
    let config = &installed["webhooks"][0]["clientConfig"];
    let authority = base64::Engine::decode(
        &base64::prelude::BASE64_STANDARD,
        config["caBundle"].as_str().unwrap(),
    )
    .unwrap();
    let client = http()
        .tls_certs_only([reqwest::Certificate::from_pem(&authority).unwrap()])
        .http1_only()
        .build()
        .unwrap();
    let post = || client.post(config["url"].as_str().unwrap());
    let ask = async |version: &str, namespace: &str, resource: &str, spec: Value| {
        let request = json!({
            "uid": "7", "operation": "CREATE", "namespace": namespace, "dryRun": true, "userInfo": {"username": "alice"},
            "resource": {"group": "", "version": "v1", "resource": resource}, "object": {"spec": spec},
        });
        let review = json!({"apiVersion": format!("admission.k8s.io/{version}"), "kind": "AdmissionReview", "request": request});
        Reply::to(post().json(&review)).await
    };

    let url = config["url"].as_str().unwrap();
    let astray =
        [client.post(format!("{url}/more")), client.post(url.replace("/validate/", "/v/"))];
    for call in astray.into_iter().chain([client.get(url)]) {
        let reply = Reply::to(call).await;
        assert_eq!(
            (reply.status, &*reply.text),
            (404, "Reviews are posted to the URL of a webhook.")
        );
    }
    for version in ["v1", "v1beta1"] {
        let reply = ask(
            version,
            &name,
            "services",
            json!({"type": "NodePort", "externalIPs": ["192.0.2.7"]}),
        )
        .await
        .ok();
        assert_includes(
            &reply,
            json!({"apiVersion": format!("admission.k8s.io/{version}"), "response": {"uid": "7", "allowed": true}}),
        );
        assert_eq!(reply["response"]["warnings"].as_array().unwrap().len(), 1);
        assert_has(&reply["response"]["warnings"], "[guardrail no-node-ports]");
        assert_has(
            &reply["response"]["auditAnnotations"]["validation_failure"],
            "[guardrail no-external-ips]",
        );
    }
    for (namespace, reason) in
        [(name.as_str(), "exceeded its cost limit"), ("unknown", "does not know the namespace")]
    {
        let response =
            ask("v1", namespace, "limitranges", (0..5000).collect()).await.ok()["response"].take();
        assert_eq!(response["allowed"], false);
        assert_has(&response["status"]["message"], reason);
    }
    for (reply, status, reason) in [
        (ask("v2", &name, "services", json!({})).await, 400, "not an AdmissionReview"),
        (ask("v1", &name, "", json!({})).await, 400, "lacks its uid, resource"),
        (Reply::to(post().body("[".repeat(100_000))).await, 400, "not an AdmissionReview"),
    ] {
        assert_eq!(reply.status, status, "{reply:?}");
        assert_has(reply.text, reason);
    }
    assert_has(announce_too_much(config["url"].as_str().unwrap(), &authority), "at most 7 MiB");
}

/// Sends only the head of a review of 8 MiB, and returns the answer.
fn announce_too_much(url: &str, authority: &[u8]) -> String {
    let (url, mut roots) = (url::Url::parse(url).unwrap(), rustls::RootCertStore::empty());
    roots.add(pem::parse(authority).unwrap().into_contents().into()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let tls =
        rustls::ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut stream = rustls::StreamOwned::new(
        tls,
        TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap(),
    );
    write!(
        stream,
        "POST {} HTTP/1.1\r\nhost: test\r\ncontent-length: {}\r\n\r\n",
        url.path(),
        8 << 20
    )
    .unwrap();
    BufReader::new(stream)
        .lines()
        .map(Result::unwrap)
        .skip_while(|line| !line.is_empty())
        .nth(1)
        .unwrap()
}

/// As when a restored database does not know of a webhook that the cluster still has.
#[tokio::test]
async fn a_review_is_judged_even_from_a_cluster_that_was_expected_to_send_none() {
    let (address, cluster) = (webhook_address(), Cluster::shared(NEW).await);
    let settings = [("LEASEHOLD_WEBHOOK_LISTEN", address.as_str())];
    let app = TestApp::start_with(free_port().unwrap(), &settings).await;
    let site = app.with_tenants(cluster).await;
    let name = site.namespace("native").await;
    let id = site.alice.get("/clusters/main").await.ok()["id"].take();

    let authority = sqlx::query_scalar("select certificate from authorities");
    let authority: String = authority.fetch_one(&mut site.app.database().await).await.unwrap();
    let trusted = [reqwest::Certificate::from_pem(authority.as_bytes()).unwrap()];
    let client = http().tls_certs_only(trusted).http1_only().build().unwrap();
    let url = format!("https://{address}/validate/{}", id.as_str().unwrap());
    let request = json!({
        "uid": "7", "operation": "CREATE", "namespace": name, "userInfo": {"username": "alice"},
        "resource": {"group": "", "version": "v1", "resource": "services"},
        "object": {"spec": {"type": "NodePort"}},
    });
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    eventually("the guardrail refuses it", async || {
        let reply = Reply::to(client.post(&url).json(&review)).await.ok();
        assert_eq!(reply["response"]["allowed"], false);
        let message = reply["response"]["status"]["message"].to_string();
        if message.contains("[guardrail no-node-ports]") { Ok(()) } else { Err(message) }
    })
    .await;
}
