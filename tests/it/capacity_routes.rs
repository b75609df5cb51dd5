//! Sends every route its worst body, many at once. The table is `routes/bodies.txt`.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use leasehold::web::{api, pages};
use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use crate::support::{
    Site,
    api::Reply,
    floods::{MIB, Memory, Sender, assert_probes_answer, stateful_set, tiny_objects},
};

const AT_ONCE: usize = 32;
/// Admins get furthest into a route. Each has a share of their own, so together they use it all.
const ADMINS: usize = 4;

/// What a route does most with.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Worst {
    /// JSON with the most values, or a form with the most fields and words.
    Fields,
    /// A manifest that fills preflight's report.
    Manifest,
    Declared,
    Guardrail,
    Trial,
    Operator,
    /// A log with a new cause on each line.
    Log,
    Audit,
}

struct Row {
    method: &'static str,
    route: &'static str,
    worst: Worst,
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| {
        let words: Vec<_> = line.split_whitespace().collect();
        Row { method: words[0], route: words[1], worst: words[2].parse().unwrap() }
    };
    let lines = include_str!("routes/bodies.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

/// The method and route of all that the server serves.
fn served() -> BTreeSet<(String, String)> {
    let mut all = BTreeSet::new();
    for (path, item) in api::document()["paths"].as_object().unwrap() {
        for method in item.as_object().unwrap().keys() {
            all.insert((method.to_uppercase(), format!("/api/v1{path}")));
        }
    }
    for route in pages::routes() {
        all.extend(route.methods.iter().map(|method| (method.to_string(), route.path.into())));
    }
    all
}

fn is_rest(route: &str) -> bool {
    route.starts_with("/api/v1/")
}

/// What is to be deleted does not exist, so that the later calls find the site as it was.
fn path(method: &str, route: &str, namespace: &str) -> String {
    let fill = |segment| match segment {
        "{cluster}" if method != "DELETE" => "main",
        "{namespace}" => namespace,
        "{tenant}" => "search",
        "{id}" | "{number}" => "1",
        name if name.starts_with('{') => "absent",
        literal => literal,
    };
    route.split('/').map(fill).collect::<Vec<_>>().join("/")
}

/// YAML that is parsed whole, with nearly as many values as a call may have.
fn dense_manifest() -> String {
    let spec = "{a: 0},".repeat(39_000);
    format!(
        "apiVersion: leasehold.dev/v1\nkind: Profile\nmetadata: {{name: a}}\nspec: {{a: [{spec}]}}"
    )
}

impl Worst {
    fn fields(self) -> Value {
        match self {
            Self::Fields | Self::Guardrail | Self::Audit => json!({}),
            Self::Manifest => {
                let sets: Vec<_> = (0..10).map(|at| stateful_set(&format!("s{at}"), 200)).collect();
                json!({"manifest": json!({"kind": "List", "items": sets}).to_string()})
            }
            Self::Declared => json!({"manifest": dense_manifest()}),
            Self::Operator => json!({"name": "dense", "manifest": dense_manifest()}),
            Self::Trial => {
                let policy = leasehold::domain::admission::shipped::named("no-node-ports").unwrap();
                json!({"policy": policy.spec.policy.to_string(), "object": dense_manifest()})
            }
            Self::Log => {
                let line = |at| format!("pods \"p\" is forbidden: exceeded quota: q{at}\n");
                json!({"text": (0..2000).map(line).collect::<String>()})
            }
        }
    }

    fn json(self) -> String {
        let fields = self.fields();
        match self {
            Self::Fields => {
                format!(r#"{{"a": {}, "b": "{}"}}"#, tiny_objects(5900), "x".repeat(MIB - 50_000))
            }
            Self::Manifest => fields["manifest"].as_str().unwrap().into(),
            Self::Guardrail => format!("params: [{}]", "{a: 0},".repeat(18_000)),
            Self::Trial => {
                let guardrail = json!({"policy": fields["policy"]});
                json!({"guardrail": guardrail, "object": fields["object"]}).to_string()
            }
            Self::Declared | Self::Operator | Self::Log => fields.to_string(),
            Self::Audit => {
                format!(r#"{{"kind": "EventList", "items": {}}}"#, tiny_objects(130_000))
            }
        }
    }

    fn form(self) -> String {
        if self == Self::Fields {
            let words = "a%0A".repeat(9000);
            let lists = format!("owners={words}&members={words}&requests={words}&");
            return format!("{}{lists}reason={}", "a=b&".repeat(1990), "x".repeat(MIB - 120_000));
        }
        let mut form = Serializer::new(String::new());
        for (name, value) in self.fields().as_object().unwrap() {
            form.append_pair(name, value.as_str().unwrap());
        }
        form.finish()
    }
}

struct Admin {
    rest: Sender,
    pages: Sender,
}

impl Admin {
    fn at(&self, route: &str) -> &Sender {
        if is_rest(route) { &self.rest } else { &self.pages }
    }
}

/// None of these bodies is past a limit on its size, nor the calls past a share. The routes
/// that take a password or a code are refused for the size of a stranger's body, or for the password.
fn fault(method: &str, route: &str, reply: &Reply) -> Option<String> {
    let is_expected = match reply.status {
        401 | 413 => ["/api/v1/tokens", "/api/v1/logins", "/sign-in"].contains(&route),
        408 | 429 | 500.. => false,
        _ => true,
    };
    (!is_expected).then(|| format!("{method} {route}: {} {:.300}", reply.status, reply.text))
}

#[tokio::test]
async fn every_route_takes_its_worst_body_among_many_within_bounded_memory() {
    let rows = rows();
    let (reading, writing): (BTreeSet<_>, BTreeSet<_>) =
        served().into_iter().partition(|(method, _)| method == "GET");
    let listed: BTreeSet<_> =
        rows.iter().map(|row| (row.method.into(), row.route.into())).collect();
    let differing: Vec<_> = writing.symmetric_difference(&listed).collect();
    assert!(differing.is_empty(), "routes/bodies.txt and the routes differ in {differing:?}");

    let (site, _) = Site::start().await;
    let (app, namespace) = (&site.app, site.namespace("worst").await);
    let mut admins = Vec::new();
    for number in 0..ADMINS {
        let name = format!("admin-{number}");
        let rest = Sender::with_token(app, &app.user(&name, json!({"admin": true})).await);
        admins.push(Admin { rest, pages: Sender::signed_in(app, &name).await });
    }
    let leaver = Sender::signed_in(app, "admin").await;
    let memory = Memory::of(app);

    let query: String = (0..1500).map(|at| format!("name{at}=1&")).collect();
    let read = async |(number, (method, route)): (usize, &(String, String))| {
        let path = format!("{}?{query}", path(method, route, &namespace));
        let reply = admins[number % ADMINS].at(route).call_patiently(method, &path, "").await;
        fault(method, route, &reply)
    };
    let reads = stream::iter(reading.iter().enumerate()).map(read).buffer_unordered(AT_ONCE);
    let mut faults: Vec<_> = reads.collect().await;

    let write = async |(number, &Row { method, route, worst }): (usize, &Row)| {
        let sender = if route == "/sign-out" { &leaver } else { admins[number % ADMINS].at(route) };
        let path = path(method, route, &namespace);
        // Only a stream of audit lines has no limit.
        if worst != Worst::Audit {
            let limit = if worst == Worst::Operator { 32 * MIB } else { MIB };
            let too_large = sender.announce(method, &path, limit + 1).await.end_with("").await;
            assert_eq!(too_large.status, 413, "{method} {route}");
        }
        let body = if is_rest(route) { worst.json() } else { sender.csrf.clone() + &worst.form() };
        let reply = sender.call_patiently(method, &path, &body).await;
        assert_eq!(sender.call("GET", "/healthz", "").await.status, 200);
        fault(method, route, &reply)
    };
    let writes = stream::iter(rows.iter().enumerate()).map(write).buffer_unordered(AT_ONCE);
    faults.extend(writes.collect::<Vec<_>>().await);

    let faults: Vec<_> = faults.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_probes_answer(app).await;
    memory.assert_bounded();
}
