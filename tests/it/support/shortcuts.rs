//! Steps and checks that many stories share.

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::{Api, Site, TestApp, api::Reply, assert_has, cluster::Kubectl, eventually, unique};

/// The path of a namespace on the cluster `main`.
pub fn at(namespace: &str) -> String {
    format!("/clusters/main/namespaces/{namespace}")
}

pub fn subject(user: &str) -> Value {
    json!({"kind": "User", "name": user})
}

/// As a field's value in what `includes` wants: the field must not be there at all.
pub const ABSENT: &str = "(absent)";

/// Objects may have more fields than `wanted`. Lists match item by item. A field that is wanted as
/// null must be there, so that a misspelt name does not pass.
pub fn includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(fields)) => {
            fields.iter().all(|(key, wanted)| match found.get(key) {
                Some(found) => includes(found, wanted),
                None => wanted == ABSENT,
            })
        }
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| includes(found, wanted))
        }
        _ => found == wanted,
    }
}

#[track_caller]
pub fn assert_includes(found: &Value, wanted: Value) {
    assert!(includes(found, &wanted), "{wanted} is not in: {found}");
}

impl Reply {
    /// A refusal whose reason is given at this field.
    #[track_caller]
    pub fn refused_at(self, status: u16, field: &str, reason: &str) {
        let problem = self.refused(status, reason);
        let error =
            problem["errors"].as_array().unwrap().iter().find(|error| error["field"] == field);
        assert_has(
            error.unwrap_or_else(|| panic!("no error at {field}: {problem}"))["message"]
                .as_str()
                .unwrap(),
            reason,
        );
    }
}

impl Api {
    /// A request as it is now.
    pub async fn reread(&self, request: &Value) -> Value {
        self.get(&format!("/requests/{}", request["id"])).await.ok()
    }

    /// `verb` is `reject`, `withdraw`, `request-changes` or `comments`.
    pub async fn answer(&self, request: &Value, verb: &str, comment: &str) -> Reply {
        self.post(&format!("/requests/{}/{verb}", request["id"]), json!({"comment": comment})).await
    }

    /// Asks for a small namespace of `search` with a name of its own. `fields` go over that.
    pub async fn ask_namespace(&self, mut fields: Value) -> Reply {
        fields.as_object_mut().unwrap().entry("profile").or_insert("small".into());
        self.ask("namespace", &unique("team"), fields).await
    }

    /// Waits until the body of `path` includes `wanted`.
    pub async fn sees(&self, path: &str, wanted: Value) -> Value {
        self.until(path, |found| includes(found, &wanted)).await
    }

    /// Waits until the list at `path` has an item that includes `wanted`, and returns that item.
    pub async fn finds(&self, path: &str, wanted: Value) -> Value {
        let find = |page: &Value| {
            page["items"].as_array()?.iter().find(|item| includes(item, &wanted)).cloned()
        };
        find(&self.until(path, |page| find(page).is_some()).await).unwrap()
    }
}

impl TestApp {
    pub async fn database(&self) -> PgConnection {
        PgConnection::connect(&self.database_url).await.unwrap()
    }

    /// Makes its defaults those of an installation that was upgraded.
    pub async fn forget_later_defaults(&self) {
        let forget = sqlx::query("update settings set default_guardrails = '{}'");
        forget.execute(&mut self.database().await).await.unwrap();
    }

    /// Every row of every table, as text. Bytes are in hex.
    pub async fn dump(&self) -> String {
        let sql =
            "select string_agg(query_to_xml(format('select t::text from %I t', tablename), false, false, '')::text, '')
            from pg_tables where schemaname = 'public'";
        sqlx::query_scalar(sql).fetch_one(&mut self.database().await).await.unwrap()
    }
}

impl Site {
    /// alice asks, admin approves, and it is applied.
    pub async fn change(&self, kind: &str, namespace: &str, fields: Value) -> Value {
        self.app.grant(&self.alice.ask(kind, namespace, fields).await.ok()).await
    }

    /// An applied namespace of `search`, with `fields` in its request. Returns its name.
    pub async fn namespace_with(&self, fields: Value) -> String {
        let applied = self.app.grant(&self.alice.ask_namespace(fields).await.ok()).await;
        applied["namespace"].as_str().unwrap().into()
    }

    /// Replaces the budget of `search`.
    pub async fn set_budget(&self, budget: Value) -> Value {
        self.app.admin.patch("/tenants/search", json!({"budget": budget})).await.ok()
    }
}

impl Kubectl {
    /// Creates an object, once a new namespace has its ServiceAccount and its quota is counted.
    pub async fn create(&self, object: Value) {
        eventually("the object is admitted", async || {
            let ran = self.run_with(&["create", "-f", "-"], &object.to_string()).await;
            let early = [
                "status unknown for quota",
                "serviceaccount \"default\" not found",
                "No API token found",
            ];
            if early.iter().any(|words| ran.stderr.contains(words)) {
                Err(ran.stderr)
            } else {
                Ok(ran)
            }
        })
        .await
        .ok();
    }

    /// Waits until what `kubectl get` finds includes `wanted`. Null waits until it is gone.
    pub async fn sees(&self, what: &str, wanted: Value) -> Value {
        eventually(&format!("{what} has {wanted}"), async || {
            let found = self.get(what).await;
            if includes(&found, &wanted) { Ok(found) } else { Err(found.to_string()) }
        })
        .await
    }

    pub async fn gains(&self, what: &str) {
        eventually(&format!("they can {what}"), async || {
            self.can(what).await.then_some(()).ok_or("no".into())
        })
        .await;
    }

    pub async fn loses(&self, what: &str) {
        eventually(&format!("they cannot {what}"), async || {
            (!self.can(what).await).then_some(()).ok_or("yes".into())
        })
        .await;
    }
}

#[test]
fn a_field_that_is_missing_is_not_one_that_is_null() {
    let found = json!({"error": null});
    assert!(includes(&found, &json!({"error": null, "state": ABSENT})));
    assert!(!includes(&found, &json!({"state": null})));
    assert!(!includes(&found, &json!({"error": ABSENT})));
}
