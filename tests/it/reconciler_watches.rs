//! A watch whose connection falls silent is opened again.

use std::pin::pin;

use futures::StreamExt;
use leasehold::{
    cluster::{Client, Seen, kinds},
    sandbox::scratch_dir,
};
use serde_json::json;

use crate::support::{Cluster, NEW, TestApp, assert_has, relay::Relay};

#[tokio::test]
async fn a_watch_that_alone_has_fallen_silent_is_opened_again() {
    let (app, cluster) = tokio::join!(TestApp::start(), Cluster::shared(NEW));
    let relay = Relay::to(cluster).await;
    let site = app.with_tenants_through(&relay.account).await;
    let name = site.namespace("unwatched").await;
    let limits = format!("-n {name} limitrange leasehold");

    relay.forget_those_that_are_open();
    cluster.admin().run(&format!("delete {limits}")).await.ok();
    cluster.admin().sees(&limits, json!({"kind": "LimitRange"})).await;
    let log = site.app.log();
    assert!(!log.contains("its connections fell silent"), "another call noticed it: {log}");
}

#[tokio::test]
async fn a_listing_that_gets_no_answer_is_begun_again() {
    let relay = Relay::to(Cluster::shared(NEW).await).await;
    let kubeconfig = scratch_dir("listing").unwrap().join("kubeconfig");
    std::fs::write(&kubeconfig, &relay.account).unwrap();
    let (client, _) = Client::trusted(Some(&kubeconfig), None).await.unwrap();
    let mut watch = pin!(client.watch(kinds::NAMESPACE, "", "metadata.name=default"));

    // This leaves a connection for the listing. A new one would fail sooner, at its handshake.
    client.version().await.unwrap();
    relay.hold_all();
    assert!(matches!(watch.next().await, Some(Ok(Seen::Listing))));
    let fault = watch.next().await.unwrap().err().expect("nothing was answered");
    assert_has(fault, "did not answer within 30 s");

    relay.hold_those_that_are_open();
    assert!(matches!(watch.next().await, Some(Ok(Seen::Listing))));
    assert!(matches!(watch.next().await, Some(Ok(Seen::Present(_)))));
    assert!(matches!(watch.next().await, Some(Ok(Seen::Listed))));
}
