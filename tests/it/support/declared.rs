//! Files for `apply`, and the rows that come of them.

use serde_json::{Value, json};

use super::{Api, api::Reply};

pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "leasehold.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Each row as `Kind name outcome`.
pub fn outcomes(rows: &[Value]) -> Vec<String> {
    let words =
        |row: &Value| ["kind", "name", "outcome"].map(|key| row[key].as_str().unwrap().to_owned());
    rows.iter().map(|row| words(row).join(" ")).collect()
}

impl Api {
    /// `options` are such as `{"dry_run": true}`.
    pub async fn send_objects(&self, objects: &[Value], mut options: Value) -> Reply {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        options["manifest"] = list.to_string().into();
        self.post("/apply", options).await
    }

    /// Does a dry run and then the real one, which must give the same outcomes.
    pub async fn apply(&self, objects: &[Value], mut options: Value) -> Vec<Value> {
        let mut runs = Vec::new();
        for dry_run in [true, false] {
            options["dry_run"] = dry_run.into();
            let page = self.send_objects(objects, options.clone()).await.ok();
            runs.push(page["items"].as_array().unwrap().clone());
        }
        assert_eq!(outcomes(&runs[0]), outcomes(&runs[1]), "{runs:#?}");
        runs.remove(1)
    }

    /// A new automation account of a tenant, signed in.
    pub async fn automation(&self, tenant: &str, url: &str) -> Api {
        let accounts = format!("/tenants/{tenant}/automation");
        self.post(&accounts, json!({"name": "ci"})).await.ok();
        let issued =
            self.post(&format!("{accounts}/ci+{tenant}/tokens"), json!({"name": "job"})).await;
        Api::new(url, issued.ok()["token"].as_str().unwrap())
    }

    /// The request that a row names.
    pub async fn request_of(&self, row: &Value) -> Value {
        self.get(&format!("/requests/{}", row["request"])).await.ok()
    }
}
