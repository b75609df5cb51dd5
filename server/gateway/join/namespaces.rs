//! Lists Namespaces by getting each. A RoleBinding allows that, but no list of them.
//!
//! No one revision covers such a list, so its version is a hash of every Namespace's own.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::{Value, json};

use super::{
    Join,
    list::{AT_ONCE, changed},
    selectors::Selector,
    version::{Version, mark_of},
};
use crate::{
    domain::{denials::audit::UNFILED, manifest::text, values::names::NamespaceName},
    gateway::{
        agent::JSON,
        reply::{Refusal, Reply, json_reply, whole},
    },
};

/// The Namespaces that match, each in the form that the caller asked for.
pub struct Snapshot(BTreeMap<NamespaceName, Value>);

impl Snapshot {
    pub async fn take(join: &Join, namespaces: &[NamespaceName]) -> Result<Self, Refusal> {
        let labels = &Selector::parse(join.query.get("labelSelector"))?;
        let known = ["metadata.name", "status.phase"];
        let fields = &Selector::of_fields(join.query.get("fieldSelector"), &known)?;
        let read =
            |name: NamespaceName| async move { (read(join, &name, labels, fields).await, name) };
        let mut answers = stream::iter(namespaces.to_vec()).map(read).buffer_unordered(AT_ONCE);

        let mut found = BTreeMap::new();
        let mut refusals = Vec::new();
        while let Some((answer, name)) = answers.next().await {
            match answer {
                Ok(object) => found.extend(object.map(|object| (name, object))),
                Err(refusal) if refusal.code == StatusCode::NOT_FOUND => {}
                Err(refusal) if refusal.is_forbidden() => refusals.push(refusal),
                Err(refusal) => return Err(refusal),
            }
        }
        if refusals.len() == namespaces.len()
            && let Some(refusal) = refusals.pop()
        {
            return Err(refusal);
        }
        Ok(Self(found))
    }

    pub fn revisions(&self) -> impl Iterator<Item = (&NamespaceName, u64)> {
        let revision = |object: &Value| text(&object["metadata"]["resourceVersion"]).parse();
        self.0.iter().map(move |(name, object)| (name, revision(object).unwrap_or_default()))
    }

    pub fn version(&self) -> Version {
        // To clients, a version that starts with 0 means any.
        let revision = self.revisions().map(|(_, revision)| revision).max().unwrap_or(1);
        Version { revision, mark: mark_of(self.revisions()) }
    }
}

/// None where it does not match.
async fn read(
    join: &Join,
    name: &NamespaceName,
    labels: &Selector,
    fields: &Selector,
) -> Result<Option<Value>, Refusal> {
    let path = format!("{}/namespaces/{name}", join.target.root());
    let query = join.query.only(&["includeObject", UNFILED]);
    // The list of one form is asked for by another name than its items.
    let accept = join.accept.to_str().unwrap_or_default().replace("MetadataList", "Metadata");
    let object: Value = join.agent.read(&path, &query, &accept.try_into().unwrap_or(JSON)).await?;
    if labels.is_empty() && fields.is_empty() {
        return Ok(Some(object));
    }
    let plain: Value = match text(&object["kind"]) {
        "Namespace" => object.clone(),
        _ => join.agent.read(&path, &query, &JSON).await?,
    };
    let values = json!({"metadata.name": name, "status.phase": plain["status"]["phase"]});
    let matches = labels.matches(&plain["metadata"]["labels"]) && fields.matches(&values);
    Ok(matches.then_some(object))
}

pub async fn list(join: &Join, namespaces: &[NamespaceName]) -> Result<Reply, Refusal> {
    let snapshot = Snapshot::take(join, namespaces).await?;
    let version = snapshot.version().to_string();
    let start = match join.query.get("continue") {
        "" => 0,
        given => {
            let offset = given.strip_prefix(&version).and_then(|offset| offset.parse().ok());
            offset.ok_or_else(changed)?
        }
    };
    let total = snapshot.0.len();
    let page: Vec<_> =
        snapshot.0.into_values().skip(start).take(join.limit()?.unwrap_or(total)).collect();
    let end = start + page.len();
    let mut list = as_list(join, page);
    list["metadata"] = json!({"resourceVersion": version});
    if end < total {
        list["metadata"]["continue"] = format!("{version}{end}").into();
    }
    Ok(json_reply(whole(list.to_string())))
}

fn as_list(join: &Join, mut objects: Vec<Value>) -> Value {
    let Some(first) = objects.first().cloned() else {
        let wants_metadata = join.accept.to_str().is_ok_and(|it| it.contains("MetadataList"));
        let (kind, api_version) = if wants_metadata {
            ("PartialObjectMetadataList", "meta.k8s.io/v1")
        } else {
            ("NamespaceList", "v1")
        };
        return json!({"kind": kind, "apiVersion": api_version, "items": []});
    };
    if first["kind"] == "Table" {
        let mut table = first;
        table["rows"] = objects.iter_mut().map(|one| one["rows"][0].take()).collect();
        return table;
    }
    let kind = format!("{}List", text(&first["kind"]));
    json!({"kind": kind, "apiVersion": first["apiVersion"], "items": objects})
}
