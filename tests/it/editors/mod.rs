//! What holds for everything that can be edited.

mod overtaken;
mod revisions;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Site, api::Reply, receiver::Receiver};

async fn etag(api: &Api, path: &str) -> String {
    api.get(path).await.headers["etag"].to_str().unwrap().into()
}

async fn send_if(api: &Api, method: &Method, path: &str, tag: &str, body: &Value) -> Reply {
    Reply::to(api.request(method.clone(), path).header("If-Match", tag).json(body)).await
}

/// Something editable: how REST changes it, its editor, and two changes that differ.
struct Case {
    method: Method,
    path: String,
    page: String,
    first: Value,
    second: Value,
}

async fn cases(site: &Site, receiver: &Receiver) -> Vec<Case> {
    let admin = &site.app.admin;
    site.app.webhook("tickets", &receiver.url("/in"), json!({})).await;
    let stages = json!([{"name": "One", "approvers": {"admins": true}}]);
    admin.put("/workflows/one", json!({"stages": stages})).await.ok();
    let draft =
        |cpu| json!({"kind": "budget", "tenant": "search", "budget": {"cpu": cpu}, "reason": "r"});
    let request = format!("/requests/{}", admin.post("/requests", draft(20)).await.ok()["id"]);
    let workflow = |priority| json!({"priority": priority, "stages": stages});
    let one =
        |field: &str, first: Value, second: Value| [first, second].map(|it| json!({field: it}));
    let (put, patch) = (Method::PUT, Method::PATCH);
    let all = [
        (&put, "/guardrails/replica-cap", "", one("description", json!("a"), json!("b"))),
        (&put, "/profiles/small", "/edit", one("description", json!("a"), json!("b"))),
        (&put, "/workflows/one", "", [workflow(1), workflow(2)]),
        (&put, "/settings", "", one("release_grace", json!("2d"), json!("3d"))),
        (&put, "/settings/suggestions", "", one("idle", json!("20d"), json!("21d"))),
        (&put, "/limits", "", one("calls_waiting", json!(70), json!(71))),
        (
            &put,
            "/clusters/main/prices",
            "",
            one("hourly", json!({"cpu": "1"}), json!({"cpu": "2"})),
        ),
        (&put, &request, "/edit", [draft(21), draft(22)]),
        (&patch, "/clusters/main", "/edit", one("labels", json!({"a": "1"}), json!({"a": "2"}))),
        (&patch, "/tenants/search", "/edit", one("labels", json!({"a": "1"}), json!({"a": "2"}))),
        (&patch, "/users/bob", "", one("groups", json!(["a"]), json!(["b"]))),
        (&patch, "/channels/tickets", "", one("tenants", json!(["search"]), json!(["payments"]))),
    ];
    let case = |(method, path, suffix, [first, second]): (&Method, &str, &str, [Value; 2])| {
        let page = match path {
            "/limits" => "/settings/limits".into(),
            "/channels/tickets" => "/notices/channels/tickets".into(),
            _ => format!("{path}{suffix}"),
        };
        Case { method: method.clone(), path: path.into(), page, first, second }
    };
    all.map(case).into()
}
