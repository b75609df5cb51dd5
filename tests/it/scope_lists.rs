//! The scope proxy's lists and watches, against what the API server tells an admin.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Cluster, NEW, OLD,
    api::Reply,
    assert_has, assert_includes, eventually,
    gateway::{Kube, places},
    manifests,
    program::leasehold,
    scope::{Realm, ScopeProxy, config_map, reading},
};

const MARKED: &str = "/api/v1/configmaps?labelSelector=marked";

/// Four namespaces with three objects each. The last is not listed, and the second is forbidden.
async fn start(version: &str) -> (Realm, ScopeProxy, Kube) {
    let cluster = Cluster::shared(version).await;
    let realm = Realm::new(cluster, 4, reading(&["configmaps", "namespaces"])).await;
    let in_each = |namespace| {
        ["a", "b", "c"].map(|name| config_map(namespace, name, json!({"marked": name})))
    };
    let objects = realm.namespaces.iter().map(String::as_str).flat_map(in_each);
    realm.admin.apply(&manifests::list(objects)).await.ok();
    for index in [0, 2, 3] {
        realm.bind(index).await;
    }
    realm.gains(3, "list configmaps").await;
    // The proxy must not use this admin's certificate.
    let admins = std::fs::read_to_string(cluster.plane.admin_kubeconfig()).unwrap();
    let proxy = realm.proxy(&admins, &[2, 1, 0]).await;
    let kube = realm.through(&proxy);
    (realm, proxy, kube)
}

async fn accepting(kube: &Kube, path: &str, accept: &str) -> Value {
    Reply::to(kube.request(Method::GET, path).header("accept", accept)).await.ok()
}

fn version_of(object: &Value) -> &str {
    object["metadata"]["resourceVersion"].as_str().unwrap()
}

async fn lists_are_whole_and_in_order(version: &str) {
    let (realm, proxy, kube) = start(version).await;
    let names = &realm.namespaces;
    let mut expected = realm.admin.get("configmaps -A -l marked").await;
    let is_seen =
        |item: &Value| [0, 2].iter().any(|index| item["metadata"]["namespace"] == names[*index]);
    expected["items"].as_array_mut().unwrap().retain(is_seen);
    let expected = places(&expected);
    let whole = kube.get(MARKED).await.ok();
    assert_eq!(places(&whole), expected);
    assert_eq!(whole["kind"], "ConfigMapList");

    for limit in [1, 2, 4] {
        let mut page = kube.get(&format!("{MARKED}&limit={limit}")).await.ok();
        let (first_version, mut found) = (version_of(&page).to_owned(), places(&page));
        realm.admin.create(config_map(&names[2], "late", json!({"marked": "late"}))).await;
        while let Some(next) = page["metadata"]["continue"].as_str() {
            page = kube.get(&format!("{MARKED}&limit={limit}&continue={next}")).await.ok();
            assert!(places(&page).len() <= limit && version_of(&page) == first_version, "{page}");
            found.extend(places(&page));
        }
        assert_eq!(found, expected, "every page is of one revision");
        let mut watch = kube.watch(&format!("{MARKED}&resourceVersion={first_version}")).await;
        assert_includes(
            &watch.next().await.unwrap(),
            json!({"type": "ADDED", "object": {"metadata": {"name": "late"}}}),
        );
        realm.admin.run(&format!("-n {} delete configmap late", names[2])).await.ok();
    }

    let by_field = kube.get("/api/v1/configmaps?fieldSelector=metadata.name%3Db").await.ok();
    assert_eq!(places(&by_field), [0, 2].map(|index| format!("{}/b", names[index])));
    let table = "application/json;as=Table;g=meta.k8s.io;v=v1";
    assert_includes(
        &accepting(&kube, MARKED, table).await,
        json!({"kind": "Table", "rows": vec![json!({}); 6]}),
    );
    assert_eq!(accepting(&kube, &format!("{MARKED}%3Dnone"), table).await["rows"], json!([]));
    let metadata =
        "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
    for path in [MARKED, "/api/v1/namespaces"] {
        assert_eq!(accepting(&kube, path, metadata).await["kind"], "PartialObjectMetadataList");
    }

    kube.get("/api/v1/secrets").await.is_status(403, "cannot list resource \"secrets\"");
    kube.get("/api/v1/secrets?watch=1").await.is_status(403, "cannot watch resource \"secrets\"");
    kube.get("/api/v1/nodes").await.is_status(403, "at the cluster scope");
    kube.get("/api/v1/configmaps?labelSelector=%3D%3D").await.is_status(400, "found '=='");
    for (verb, resource, allowed) in [
        ("watch", "configmaps", true),
        ("list", "namespaces", true),
        ("list", "secrets", false),
        ("list", "nodes", false),
        ("get", "configmaps", false),
    ] {
        let asked = json!({"verb": verb, "version": "v1", "resource": resource});
        let review =
            kube.request(Method::POST, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        let answer =
            Reply::to(review.json(&json!({"spec": {"resourceAttributes": asked}}))).await.ok();
        assert_eq!(answer["status"]["allowed"], allowed, "{asked}");
    }
    let mut stranger = kube.clone();
    stranger.token = "wrong".into();
    stranger.get(MARKED).await.is_status(401, "Unauthorized");

    let page = kube.get(&format!("{MARKED}&limit=1")).await.ok();
    realm.unbind(2).await;
    let rest = format!("{MARKED}&continue={}", page["metadata"]["continue"].as_str().unwrap());
    eventually("a list whose namespaces have changed is not cut short", async || {
        let reply = kube.get(&rest).await;
        assert!(
            reply.status == 410 || places(&serde_json::from_str(&reply.text).unwrap()).len() == 5
        );
        (reply.status == 410).then_some(()).ok_or(reply.text)
    })
    .await;
    proxy.set_list([&"Not a name".to_owned()]);
    eventually("the file is refused", async || {
        proxy.log().contains("line 1").then_some(()).ok_or(proxy.log())
    })
    .await;
    assert_eq!(places(&kube.get(MARKED).await.ok()).len(), 3);
}

#[tokio::test]
async fn lists_are_whole_and_in_order_on_the_newest_cluster() {
    Box::pin(lists_are_whole_and_in_order(NEW)).await;
}

#[tokio::test]
async fn lists_are_whole_and_in_order_on_the_oldest_cluster() {
    Box::pin(lists_are_whole_and_in_order(OLD)).await;
}

#[tokio::test]
async fn a_watch_goes_on_from_a_bookmark_and_from_no_objects_version() {
    let (realm, mut proxy, kube) = start(NEW).await;
    let names = &realm.namespaces;
    let from = |object: &Value| {
        format!("{MARKED}&allowWatchBookmarks=true&resourceVersion={}", version_of(object))
    };
    let gone = json!({"type": "ERROR", "object": {"code": 410, "reason": "Expired"}});
    let added = |name: &str| json!({"type": "ADDED", "object": {"metadata": {"name": name}}});
    let create = async |index: usize, name: &str| {
        realm.admin.create(config_map(&names[index], name, json!({"marked": "1"}))).await
    };

    let list = kube.get(MARKED).await.ok();
    let mut watch = kube.watch(&from(&list)).await;
    create(0, "first").await;
    let event = watch.until(added("first")).await;
    let bookmark = watch.until(json!({"type": "BOOKMARK", "object": {"kind": "ConfigMap"}})).await;
    drop(watch);
    create(2, "second").await;
    assert_includes(&kube.watch(&from(&event["object"])).await.next().await.unwrap(), gone.clone());
    let mut watch = kube.watch(&from(&bookmark["object"])).await;
    assert_includes(&watch.next().await.unwrap(), added("second"));

    let websocket = kube.request(Method::GET, &format!("{MARKED}&watch=1&timeoutSeconds=1"));
    let plain =
        Reply::to(websocket.header("connection", "Upgrade").header("upgrade", "websocket")).await;
    assert_eq!((plain.status, plain.text.lines().count()), (200, 8));

    realm.bind(1).await;
    watch.until(json!({"type": "ADDED", "object": {"metadata": {"namespace": names[1]}}})).await;
    assert_includes(&kube.watch(&from(&list)).await.next().await.unwrap(), gone.clone());
    proxy.set_list(&names[1..]);
    watch.until(gone.clone()).await;
    proxy.start().await;
    assert_includes(&kube.watch(&from(&bookmark["object"])).await.next().await.unwrap(), gone);
    realm.unbind(3).await;
    let account = realm.account();
    for line in [
        "create role lister --verb list --resource configmaps".to_owned(),
        format!("create rolebinding lister --role lister --serviceaccount {account}"),
    ] {
        realm.admin.run(&format!("-n {} {line}", names[3])).await.ok();
    }
    realm.gains(3, "list configmaps").await;
    let only_listed = kube.get(&format!("{}&watch=1", from(&kube.get(MARKED).await.ok()))).await;
    only_listed.is_status(403, "cannot watch resource");
    kube.get(&format!("{MARKED}&watch=1&sendInitialEvents=true"))
        .await
        .is_status(422, "list, and then watch");
}

#[tokio::test]
async fn namespaces_are_the_granted_ones_with_or_without_a_right_to_list_them() {
    let (realm, _proxy, kube) = start(NEW).await;
    let names = &realm.namespaces;
    realm.admin.run(&format!("label namespace {} tier=1", names[0])).await.ok();
    realm.admin.run(&format!("label namespace {} tier=2 other=x", names[2])).await.ok();
    for seen in [vec![2, 0], vec![2, 1, 0]] {
        if seen.len() == 3 {
            let (role, account) = (&names[0], realm.account());
            realm
                .admin
                .run(&format!(
                    "create clusterrole {role}-all --verb list,watch --resource namespaces"
                ))
                .await
                .ok();
            realm.admin.run(&format!("create clusterrolebinding {role} --clusterrole {role}-all --serviceaccount {account}")).await.ok();
            realm.gains(1, "list namespaces -A").await;
        }
        let seen: Vec<_> = seen.into_iter().map(|index| format!("/{}", names[index])).collect();
        for selector in [
            "",
            "tier",
            "!tier",
            "tier=1",
            "tier!=1",
            "tier in (1, 2),!other",
            "tier notin (2)",
            "tier>1",
        ] {
            let selector: String =
                url::form_urlencoded::byte_serialize(selector.as_bytes()).collect();
            let path = format!("/api/v1/namespaces?labelSelector={selector}");
            let direct = realm.admin.run(&format!("get --raw {path}")).await.ok();
            let mut expected = places(&serde_json::from_str(&direct).unwrap());
            expected.retain(|place| seen.contains(place));
            assert_eq!(places(&kube.get(&path).await.ok()), expected, "{selector}");
        }
        let list = kube.get("/api/v1/namespaces").await.ok();
        let mut watch =
            kube.watch(&format!("/api/v1/namespaces?resourceVersion={}", version_of(&list))).await;
        for name in [&names[3], &names[0]] {
            realm
                .admin
                .run(&format!("annotate --overwrite namespace {name} round={}", seen.len()))
                .await
                .ok();
        }
        let event = watch.next().await.unwrap();
        assert_includes(
            &event,
            json!({"type": "MODIFIED", "object": {"metadata": {"name": names[0]}}}),
        );
    }
}

#[tokio::test]
async fn a_list_of_namespaces_is_refused_with_its_cause() {
    let dir = leasehold::sandbox::scratch_dir("scope").unwrap();
    let file = dir.join("namespaces");
    let many: String = (0..501).map(|n| format!("team-{n}\n")).collect();
    for (content, cause) in [
        (many.as_str(), "at most 500 namespaces, and this has 501"),
        ("\u{feff}one \r\n\r\n# A note\r\nTwo\r\n", "line 4"),
        ("one\n", "this is no pod, so give --kubeconfig"),
    ] {
        std::fs::write(&file, content).unwrap();
        let flags =
            ["--namespaces-file", file.to_str().unwrap(), "--tls-dir", dir.to_str().unwrap()];
        let ran =
            leasehold(&[&["scope", "--listen", "127.0.0.1:0"], &flags[..]].concat(), "").await;
        assert_eq!(ran.status, Some(2));
        assert_has(ran.stderr, cause);
    }
}
