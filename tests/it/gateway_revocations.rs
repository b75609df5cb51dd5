//! Whoever loses a right loses their open watches too, on a replica that did not take it away.

use std::time::Duration;

use serde_json::json;

use crate::support::{
    Api, NEW, Site, at, eventually,
    gateway::{Kube, Watch},
};

/// One watch that passes through, and one that is joined.
async fn watches(kube: &Kube, namespace: &str, resource: &str) -> [Watch; 2] {
    let path = format!("/api/v1/namespaces/{namespace}/{resource}?resourceVersion=0");
    eventually("they are bound", async || {
        let reply = kube.get(&path).await;
        (reply.status == 200).then_some(()).ok_or(reply.text)
    })
    .await;
    [kube.watch(&path).await, kube.watch(&format!("/api/v1/{resource}?")).await]
}

async fn all_end(watches: [Watch; 2]) {
    futures::future::join_all(watches.map(Watch::ends)).await;
}

#[derive(PartialEq)]
enum Bound {
    Still,
    NoLonger,
}

async fn until_viewers_are_reported(site: &Site, namespace: &str, bound: Bound) {
    let sql = "select from seen_bindings
        where namespace = $1 and role = 'view' and (until is null) = $2";
    eventually("the binding is reported", async || {
        let db = &mut site.app.database().await;
        let select = sqlx::query(sql).bind(namespace).bind(bound == Bound::Still);
        select.fetch_optional(db).await.unwrap().map(drop).ok_or(String::new())
    })
    .await;
}

#[tokio::test]
async fn open_watches_end_with_the_grant_the_credential_and_the_account() {
    let (site, _) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    let replica = site.app.replica().await;
    let there = |person: &Api| Api::new(&replica.url, &person.token);

    let viewing = site.change("access", &name, json!({"subject": "bob", "role": "view"})).await;
    let editing = site.change("access", &name, json!({"subject": "bob", "role": "edit"})).await;
    let revoke = async |grant: &serde_json::Value| {
        site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
    };
    let bob = there(&site.bob).through_gateway().await;
    let of_secrets = watches(&bob, &name, "secrets").await;
    let of_pods = watches(&bob, &name, "pods").await;
    revoke(&editing).await;
    all_end(of_secrets).await;
    for mut watch in of_pods {
        assert_eq!(watch.next_within(Duration::from_secs(2)).await, None, "he may still see pods");
    }
    let both = watches(&bob, &name, "pods").await;
    revoke(&viewing).await;
    all_end(both).await;
    assert_eq!(bob.get("/api/v1/namespaces").await.ok()["items"], json!([]));

    let credential = there(&site.carol).credential().await;
    let carol = Kube::of(credential["kubeconfig"].as_str().unwrap());
    let open = watches(&carol, &name, "pods").await;
    site.carol.delete(&format!("/tokens/{}", credential["id"])).await.ok();
    all_end(open).await;
    carol.get("/version").await.is_status(401, "revoked");

    let carol = there(&site.carol).through_gateway().await;
    let open = watches(&carol, &name, "pods").await;
    site.app.admin.patch("/users/carol", json!({"disabled": true})).await.ok();
    all_end(open).await;
    carol.get("/version").await.is_status(401, "revoked");
}

/// A binding is recorded a moment after it works, and a caller's standing is read only now and then.
#[tokio::test]
async fn watches_end_with_a_binding_that_came_and_went_between_two_checks() {
    let (site, cluster) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    site.change("access", &name, json!({"subject": "bob", "role": "view"})).await;
    let settings = site.app.admin.get("/clusters/main").await.ok();
    let user = format!("{}bob", settings["user_prefix"].as_str().unwrap());
    let (bob, root) = (site.bob.through_gateway().await, cluster.admin());
    for round in 0..3 {
        let binding = format!("-n {name} rolebinding brief-{round}");
        root.run(&format!("create {binding} --clusterrole edit --user {user}")).await.ok();
        let open = watches(&bob, &name, "secrets").await;
        root.run(&format!("delete {binding}")).await.ok();
        all_end(open).await;
    }
}

#[tokio::test]
async fn watches_end_with_a_grant_while_the_clusters_reports_are_held_up() {
    let (site, _) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    let viewing = site.change("access", &name, json!({"subject": "bob", "role": "view"})).await;
    until_viewers_are_reported(&site, &name, Bound::Still).await;
    let drop_reports = "
        create function skip() returns trigger language plpgsql as 'begin return null; end';
        create trigger skip before insert or update on seen_bindings
            for each row execute function skip()";
    let db = &mut site.app.database().await;
    sqlx::raw_sql(drop_reports).execute(db).await.unwrap();

    // The first of these is never reported, and the second never as ended.
    let editing = site.change("access", &name, json!({"subject": "bob", "role": "edit"})).await;
    let bob = site.bob.through_gateway().await;
    for (grant, resource) in [(editing, "secrets"), (viewing, "pods")] {
        let open = watches(&bob, &name, resource).await;
        site.alice.delete(&format!("{}/grants/{}", at(&name), grant["id"])).await.ok();
        all_end(open).await;
    }
}

/// An API server that has not heard of a loss yet lets a watch open, and refuses it a moment later.
/// Deleting a Role has the same effect, since no binding changes.
#[tokio::test]
async fn watches_that_open_just_after_a_loss_are_checked_again() {
    let (site, cluster) = Site::with_gateway(NEW).await;
    let name = site.namespace("team").await;
    let settings = site.app.admin.get("/clusters/main").await.ok();
    let user = format!("{}bob", settings["user_prefix"].as_str().unwrap());
    let root = cluster.admin();
    let binding = format!("-n {name} rolebinding reader --role reader --user {user}");
    root.run(&format!("create {binding}")).await.ok();

    let viewing = site.change("access", &name, json!({"subject": "bob", "role": "view"})).await;
    until_viewers_are_reported(&site, &name, Bound::Still).await;
    site.alice.delete(&format!("{}/grants/{}", at(&name), viewing["id"])).await.ok();
    until_viewers_are_reported(&site, &name, Bound::NoLonger).await;

    let bob = site.bob.through_gateway().await;
    let role = format!("-n {name} role reader");
    let before_the_routine_check = Duration::from_secs(10);
    // On a busy machine, the Role may outlast the few seconds in which the gateway asks again.
    eventually("both watches end", async || {
        root.run(&format!("create {role} --verb list,watch --resource secrets")).await.ok();
        let open = watches(&bob, &name, "secrets").await;
        root.run(&format!("delete {role}")).await.ok();
        let ended = tokio::time::timeout(before_the_routine_check, all_end(open)).await;
        ended.map_err(|elapsed| elapsed.to_string())
    })
    .await;
}
