//! Reads and writes the objects of one kind, as Leasehold or as a user whom it may impersonate.

use http::{HeaderValue, header};
use kube::{
    api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions},
    core::{Request, request},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{Client, Fault};
use crate::domain::{
    bundles::name_of, formats::json::also_yaml, manifest::items, operators::catalogue::INSTALLER,
    values::labels::MANAGER,
};

/// Parsed, an object takes some 20 kB, and each watch lists at the same time.
pub(super) const PAGE: u32 = 50;
/// Asks for a list without the objects' bodies, where the API server can leave them out.
const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

type Call = http::Request<Vec<u8>>;

/// Every object of one kind in one namespace, or in all.
#[derive(Clone)]
pub struct Collection {
    client: Client,
    calls: Request,
    user: Option<String>,
}

#[derive(Default, Deserialize)]
struct List {
    items: Option<Vec<Value>>,
    #[serde(default)]
    metadata: kube::core::ListMeta,
}

impl From<request::Error> for Fault {
    fn from(error: request::Error) -> Self {
        Self::refusal(error.to_string())
    }
}

fn managed_post() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(MANAGER.into()) }
}

/// Writing the result fails if the object has changed since `live` was read.
pub(crate) fn on_version_of(wanted: &Value, live: &Value) -> Value {
    let mut conditional = wanted.clone();
    conditional["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
    conditional
}

impl Collection {
    pub(super) fn new(client: &Client, path: String) -> Self {
        Self { client: client.clone(), calls: Request::new(path), user: None }
    }

    pub fn acting_as(self, user: &str) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    pub(crate) fn through_the_installer(self) -> Self {
        Self { client: self.client.acting_as(INSTALLER), ..self }
    }

    async fn send<T: DeserializeOwned>(&self, mut call: Call) -> Result<T, Fault> {
        if let Some(user) = &self.user {
            let unusable = |_| Fault::refusal(format!("{user:?} cannot be impersonated."));
            call.headers_mut().insert("Impersonate-User", user.parse().map_err(unusable)?);
        }
        self.client.send(call).await
    }

    /// None for a 404.
    async fn find<T: DeserializeOwned>(&self, call: Call) -> Result<Option<T>, Fault> {
        match self.send(call).await {
            Err(fault) if fault.is(404) => Ok(None),
            other => other.map(Some),
        }
    }

    /// None also for a name that no object can have.
    pub async fn get(&self, name: &str) -> Result<Option<Value>, Fault> {
        match self.calls.get(name, &GetParams::default()) {
            Err(request::Error::Validation(_)) => Ok(None),
            call => self.find(call?).await,
        }
    }

    /// The metadata of the first `limit` objects that match a label selector.
    pub(crate) async fn metadata(&self, selector: &str, limit: usize) -> Result<Vec<Value>, Fault> {
        let mut call =
            self.calls.list(&ListParams::default().labels(selector).limit(limit as u32))?;
        call.headers_mut().insert(header::ACCEPT, HeaderValue::from_static(METADATA_ONLY));
        let list: Value = self.find(call).await?.unwrap_or_default();
        Ok(items(&list["items"]).iter().map(|item| item["metadata"].clone()).collect())
    }

    /// Up to `limit` objects from the page that `token` names, and the next page's token.
    pub async fn page(
        &self,
        limit: usize,
        token: &str,
    ) -> Result<(Vec<Value>, Option<String>), Fault> {
        self.list(&ListParams::default().limit(limit as u32).continue_token(token)).await
    }

    async fn list(&self, params: &ListParams) -> Result<(Vec<Value>, Option<String>), Fault> {
        let List { items, metadata } =
            self.find(self.calls.list(params)?).await?.unwrap_or_default();
        Ok((items.unwrap_or_default(), metadata.continue_.filter(|token| !token.is_empty())))
    }

    /// What `pick` takes from each object, with one page of them in memory at a time. The items of
    /// a list come without their type, so it is given.
    pub(super) async fn gather<T>(
        &self,
        selector: &str,
        (api_version, kind): (&str, &str),
        pick: impl Fn(Value) -> Option<T>,
    ) -> Result<Vec<T>, Fault> {
        let mut params = ListParams::default().labels(selector).limit(PAGE);
        let mut picked = Vec::new();
        loop {
            let (objects, next) = self.list(&params).await?;
            for mut object in objects {
                object["apiVersion"] = api_version.into();
                object["kind"] = kind.into();
                picked.extend(pick(object));
            }
            let Some(token) = next else { return Ok(picked) };
            params = params.continue_token(&token);
        }
    }

    pub(super) async fn create(&self, object: &Value) -> Result<Value, Fault> {
        self.send(self.calls.create(&managed_post(), object.to_string().into())?).await
    }

    /// Creates nothing.
    pub(super) async fn try_create(&self, object: &Value) -> Result<Value, Fault> {
        let dry_run = PostParams { dry_run: true, field_manager: None };
        self.send(self.calls.create(&dry_run, object.to_string().into())?).await
    }

    pub(super) async fn create_under(
        &self,
        name: &str,
        subresource: &str,
        body: &Value,
    ) -> Result<Value, Fault> {
        let (params, body) = (PostParams::default(), body.to_string().into());
        self.send(self.calls.create_subresource(subresource, name, &params, body)?).await
    }

    /// The call of a server-side apply. The API server reads its body as YAML.
    pub(super) fn applying(&self, object: &Value, params: PatchParams) -> Result<Call, Fault> {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..params.force() };
        let body = RawValue::from_string(also_yaml(object)).expect("it is still JSON");
        Ok(self.calls.patch(name_of(object), &params, &Patch::Apply(body))?)
    }

    /// Server-side apply. It is conditional if `object` has a `resourceVersion`.
    pub async fn apply(&self, object: &Value) -> Result<Value, Fault> {
        self.apply_reading(object).await
    }

    /// The same, where only a part of the answer is needed.
    pub(super) async fn apply_reading<T: DeserializeOwned>(
        &self,
        object: &Value,
    ) -> Result<T, Fault> {
        self.send(self.applying(object, PatchParams::default())?).await
    }

    /// Server-side apply of an object that does not exist yet. It fails with 409 where one does,
    /// because no stored object has the first version.
    pub(crate) async fn apply_new(&self, object: &Value) -> Result<Value, Fault> {
        let mut conditional = object.clone();
        conditional["metadata"]["resourceVersion"] = "1".into();
        self.apply(&conditional).await
    }

    /// What `apply` would store.
    pub(crate) async fn try_apply(&self, object: &Value) -> Result<Value, Fault> {
        self.send(self.applying(object, PatchParams::default().dry_run())?).await
    }

    /// Puts `object` in the place of `live`, unless that has changed since it was read.
    pub(crate) async fn replace(&self, object: &Value, live: &Value) -> Result<Value, Fault> {
        let body = on_version_of(object, live).to_string();
        self.send(self.calls.replace(name_of(live), &managed_post(), body.into())?).await
    }

    pub(super) fn merging(&self, name: &str, patch: &Value, dry_run: bool) -> Result<Call, Fault> {
        let params = PatchParams { dry_run, ..PatchParams::apply(MANAGER) };
        Ok(self.calls.patch(name, &params, &Patch::Merge(patch))?)
    }

    /// A JSON merge patch, which fails if the object has changed since `live` was read.
    pub(crate) async fn merge(&self, live: &Value, patch: Value) -> Result<Value, Fault> {
        self.send(self.merging(name_of(live), &on_version_of(&patch, live), false)?).await
    }

    /// Sets one annotation on this very object, whatever else has changed in it since it was read.
    pub(super) async fn annotate(
        &self,
        live: &Value,
        key: &str,
        value: &str,
    ) -> Result<Value, Fault> {
        let metadata = json!({"uid": live["metadata"]["uid"], "annotations": {key: value}});
        self.send(self.merging(name_of(live), &json!({"metadata": metadata}), false)?).await
    }

    /// The call differs from that of a merge only in its content type.
    pub(crate) async fn json_patch(&self, name: &str, operations: &Value) -> Result<Value, Fault> {
        let mut call = self.merging(name, operations, false)?;
        let json_patch = HeaderValue::from_static("application/json-patch+json");
        call.headers_mut().insert(header::CONTENT_TYPE, json_patch);
        self.send(call).await
    }

    /// Sets the whole `spec`, unless the object has changed since `live` was read.
    pub(crate) async fn replace_spec(&self, live: &Value, spec: &Value) -> Result<Value, Fault> {
        let version = &live["metadata"]["resourceVersion"];
        let patch = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "replace", "path": "/spec", "value": spec},
        ]);
        self.json_patch(name_of(live), &patch).await
    }

    /// Deletes this very object and then what it made, unless it has changed since `live` was read.
    pub async fn delete(&self, live: &Value) -> Result<(), Fault> {
        let field = |name: &str| live["metadata"][name].as_str().map(String::from);
        let same = Preconditions { uid: field("uid"), resource_version: field("resourceVersion") };
        let params = DeleteParams::background().preconditions(same);
        self.find::<Value>(self.calls.delete(name_of(live), &params)?).await?;
        Ok(())
    }

    /// Deletes a binding. Its finalizers go first, since one that they held would go on granting.
    pub(crate) async fn unbind(&self, live: &Value) -> Result<(), Fault> {
        if live["metadata"]["finalizers"].is_null() {
            return self.delete(live).await;
        }
        let freed = self.merge(live, json!({"metadata": {"finalizers": null}})).await?;
        self.delete(&freed).await
    }
}
