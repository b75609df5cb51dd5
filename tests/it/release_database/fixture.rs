//! The recorded database, cluster and replies, and how they are put back.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use leasehold::{access::SecretKey, domain::clusters::Credential, sandbox::free_port};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection, types::Json};
use tokio::process::Command;

use crate::support::{
    Api, Cluster, TestApp,
    app::{SECRET_KEY, shared_postgres},
    program::run,
    receiver::Receiver,
    unique,
};

/// In the order in which they can be made.
const KINDS: &str = "namespaces,customresourcedefinitions,clusterroles,serviceaccounts,roles,\
                     clusterrolebindings,rolebindings,resourcequotas,limitranges,networkpolicies,\
                     deployments,validatingadmissionpolicies,validatingadmissionpolicybindings";

#[derive(Serialize, Deserialize)]
pub struct RecordedReply {
    pub caller: String,
    pub path: String,
    pub body: Value,
}

pub struct Fixture {
    database: String,
    objects: Vec<Value>,
    tokens: BTreeMap<String, String>,
    pub replies: Vec<RecordedReply>,
    /// The names of the objects that were there before the recorded ones were put back.
    pub in_a_new_cluster: BTreeSet<String>,
}

pub fn path(file: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/release").join(file)
}

fn text(file: &str) -> String {
    std::fs::read_to_string(path(file)).unwrap()
}

fn lines<T: DeserializeOwned>(text: &str) -> Vec<T> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn name_of(object: &Value) -> String {
    let part = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let metadata = &object["metadata"];
    [&object["kind"], &metadata["namespace"], &metadata["name"]].map(part).join("/")
}

/// The cluster's objects, without what Kubernetes adds and changes by itself.
pub async fn objects(cluster: &Cluster) -> Vec<Value> {
    let mut list = cluster.admin().get(&format!("{KINDS} --all-namespaces")).await;
    let mut objects: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
    objects.retain(|it| it["kind"] != "ServiceAccount" || it["metadata"]["name"] != "default");
    let metadata = json!({"resourceVersion": null, "creationTimestamp": null, "generation": null});
    for object in &mut objects {
        json_patch::merge(object, &json!({"status": null, "metadata": metadata}));
        if object["kind"] == "Deployment" {
            let annotations = json!({"deployment.kubernetes.io/revision": null});
            json_patch::merge(object, &json!({"metadata": {"annotations": annotations}}));
        }
    }
    objects
}

pub async fn objects_by_name(cluster: &Cluster) -> BTreeMap<String, Value> {
    objects(cluster).await.into_iter().map(|object| (name_of(&object), object)).collect()
}

/// The latest revision of each namespace and of each installed operator.
pub async fn revisions(database_url: &str) -> Vec<(String, i32)> {
    let sql = "select namespace_id::text, max(number) from revisions group by 1
        union select operator, revision from installations order by 1";
    let mut db = PgConnection::connect(database_url).await.unwrap();
    sqlx::query_as(sql).fetch_all(&mut db).await.unwrap()
}

impl Fixture {
    pub fn read() -> Self {
        Self {
            database: text("database.sql"),
            objects: lines(&text("objects.jsonl")),
            tokens: serde_json::from_str(&text("tokens.json")).unwrap(),
            replies: lines(&text("replies.jsonl")),
            in_a_new_cluster: BTreeSet::new(),
        }
    }

    /// The API server gives each object a new UID, which then takes the old one's place in the
    /// database and in the replies.
    pub async fn restore_objects(&mut self, cluster: &Cluster) {
        let root = cluster.admin();
        root.apply(&text("account.yaml")).await.ok();
        self.in_a_new_cluster = objects_by_name(cluster).await.into_keys().collect();

        let mut objects = self.objects.clone();
        for object in &mut objects {
            json_patch::merge(object, &json!({"metadata": {"uid": null}}));
        }
        let (namespaces, others) = objects.into_iter().partition(|it| it["kind"] == "Namespace");
        let list = |items: Vec<Value>| json!({"apiVersion": "v1", "kind": "List", "items": items});
        let create = ["create", "--field-manager=leasehold", "-f", "-"];
        root.run_with(&create, &list(namespaces).to_string()).await.ok();
        let apply = ["apply", "--server-side", "--field-manager=leasehold", "-f", "-"];
        root.run_with(&apply, &list(others).to_string()).await.ok();

        let restored = objects_by_name(cluster).await;
        let mut replies = text("replies.jsonl");
        for object in &self.objects {
            let old = object["metadata"]["uid"].as_str().unwrap();
            let new = restored[&name_of(object)]["metadata"]["uid"].as_str().unwrap();
            self.database = self.database.replace(old, new);
            replies = replies.replace(old, new);
        }
        self.replies = lines(&replies);
    }

    /// Returns its URL. The cluster and the channel that it knew are long gone, so it is pointed
    /// at these, once what it had sealed for them is seen to open.
    pub async fn restore_database(&self, cluster: &Cluster, receiver: &Receiver) -> String {
        let postgres = shared_postgres().await;
        let url = postgres.database(&unique("release")).await.unwrap();
        let mut psql = Command::new(postgres.bin("psql"));
        psql.env_clear().args(["--quiet", "--set=ON_ERROR_STOP=1", &url]);
        run(&mut psql, &self.database).await.ok();

        let db = &mut PgConnection::connect(&url).await.unwrap();
        let key: SecretKey = SECRET_KEY.parse().unwrap();
        let sealed = "select credential, sealed_url from clusters, channels";
        let (old_credential, old_url): (Vec<u8>, Vec<u8>) =
            sqlx::query_as(sealed).fetch_one(&mut *db).await.unwrap();

        let purpose = "cluster main";
        serde_json::from_slice::<Credential>(&key.open(purpose, &old_credential).unwrap()).unwrap();
        let credential = Credential::from_kubeconfig(&cluster.account).unwrap();
        sqlx::query("update clusters set credential = $1, endpoint = $2")
            .bind(key.seal(purpose, &serde_json::to_vec(&credential).unwrap()))
            .bind(Json(&credential.endpoint))
            .execute(&mut *db)
            .await
            .unwrap();

        let purpose = "the URL of channel tickets";
        assert!(key.open(purpose, &old_url).unwrap().ends_with(b"/tickets"));
        sqlx::query("update channels set sealed_url = $1")
            .bind(key.seal(purpose, receiver.url("/tickets").as_bytes()))
            .execute(&mut *db)
            .await
            .unwrap();
        url
    }

    pub async fn serve(&self, database_url: String) -> TestApp {
        let mut app = TestApp::serve(database_url, free_port().unwrap(), &[]).await;
        app.admin = Api::new(&app.url, &self.tokens["admin"]);
        app
    }

    /// Each with the token that the release gave them.
    pub fn people(&self, app: &TestApp) -> BTreeMap<String, Api> {
        self.tokens.iter().map(|(name, token)| (name.clone(), Api::new(&app.url, token))).collect()
    }

    /// Oldest first, as the release showed them.
    pub fn pending_requests(&self) -> Vec<Value> {
        let requests = self.replies.iter().filter(|reply| reply.path.starts_with("/requests/"));
        let mut pending: Vec<_> = requests.map(|reply| reply.body.clone()).collect();
        pending.retain(|request| request["state"] == "pending");
        pending.sort_by_key(|request| request["id"].as_i64());
        pending
    }
}
