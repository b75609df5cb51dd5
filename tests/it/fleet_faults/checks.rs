//! Compares the ledger with what the API server holds, and with what Leasehold says.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    api_server::ApiServer,
    calls::{People, insist, read},
    ledger::{Approval, Ask, Entry, FIRST_PODS, Ledger, Revocation},
    work::{CPU_BUDGET, NAMESPACES, path_of_grant},
};
use crate::support::{eventually, shortcuts::includes};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// What the cluster holds. Guests and quotas are named by the numbers of their entries.
#[derive(Debug, Default, PartialEq)]
struct Holdings {
    namespaces: BTreeSet<String>,
    guests: BTreeSet<(usize, String)>,
    /// The entry and the CPU of each quota that was asked for, by namespace.
    quotas: BTreeMap<String, (usize, String)>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

async fn guests(api_server: &ApiServer) -> Result<BTreeSet<(usize, String)>, String> {
    let mut guests = BTreeSet::new();
    for binding in api_server.list("/apis/rbac.authorization.k8s.io/v1/rolebindings").await? {
        if let Some(number) = text(&binding["subjects"][0]["name"]).strip_prefix("guest-") {
            guests.insert((number.parse().unwrap(), text(&binding["metadata"]["namespace"])));
        }
    }
    Ok(guests)
}

impl Holdings {
    async fn on(api_server: &ApiServer) -> Result<Self, String> {
        let mut held = Self { guests: guests(api_server).await?, ..Self::default() };
        let managed = "/api/v1/namespaces?labelSelector=leasehold.dev/tenant";
        for namespace in api_server.list(managed).await? {
            held.namespaces.insert(text(&namespace["metadata"]["name"]));
        }
        for quota in api_server.list("/api/v1/resourcequotas").await? {
            let hard = &quota["spec"]["hard"];
            let pods: usize = text(&hard["pods"]).replace('k', "000").parse().unwrap();
            if let Some(number) = pods.checked_sub(FIRST_PODS) {
                let namespace = text(&quota["metadata"]["namespace"]);
                held.quotas.insert(namespace, (number, text(&hard["requests.cpu"])));
            }
        }
        Ok(held)
    }

    /// Once every entry is settled, and every timed grant has ended.
    fn wanted(ledger: &Ledger) -> Self {
        let mut approved = ledger.those(Entry::is_approved);
        approved.sort_by_key(|entry| entry.revision);
        let mut wanted = Self::default();
        for entry in approved {
            match entry.ask {
                Ask::Namespace => {
                    wanted.namespaces.insert(entry.namespace);
                }
                Ask::Quota { cpu } => {
                    wanted.quotas.insert(entry.namespace, (entry.number, cpu.to_string()));
                }
                Ask::Access { .. } if entry.is_standing_grant() => {
                    wanted.guests.insert((entry.number, entry.namespace));
                }
                Ask::Access { .. } => {}
            }
        }
        wanted
    }

    fn assert_approved(&self, ledger: &Ledger, faults: &str) {
        let may_be_approved = |entry: &Entry| entry.approval != Approval::NotGiven;
        let guests = self.guests.iter().map(|(number, _)| *number);
        for number in guests.chain(self.quotas.values().map(|(number, _)| *number)) {
            let entry = ledger.entry(number);
            assert!(may_be_approved(&entry), "applied without approval: {entry:?}, in {faults}");
        }
        let asked = ledger.those(|entry| entry.ask == Ask::Namespace && may_be_approved(entry));
        for name in &self.namespaces {
            let is_asked = asked.iter().any(|entry| entry.namespace == *name);
            assert!(is_asked, "{name} was made without approval, in {faults}");
        }
    }
}

/// Nothing unapproved may be on the cluster, not even for a while.
pub async fn watch_until(
    calm: &CancellationToken,
    api_server: &ApiServer,
    ledger: &Ledger,
    faults: &str,
) {
    while !calm.is_cancelled() {
        if let Ok(held) = Holdings::on(api_server).await {
            held.assert_approved(ledger, faults);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
}

/// The rights that have ended leave the cluster, with no call to Leasehold that could wake it.
pub async fn rights_end(api_server: &ApiServer, ledger: &Ledger, faults: &str) {
    let now = Instant::now();
    eventually(&format!("ended rights are gone, after {faults}"), async || {
        let mut bound = guests(api_server).await?;
        bound.retain(|(number, _)| ledger.entry(*number).has_ended(now));
        if bound.is_empty() { Ok(()) } else { Err(format!("these guests are bound: {bound:?}")) }
    })
    .await;
}

pub async fn all_settles(
    replicas: &[People],
    api_server: &ApiServer,
    ledger: &Ledger,
    faults: &str,
) {
    let people = &replicas[0];
    finish_revocations(people, ledger).await;
    reject_all_pending(&replicas[1]).await;
    for entry in ledger.those(|entry| !entry.settled && entry.id.is_some()) {
        settle(people, ledger, &entry, faults).await;
    }

    let wanted = Holdings::wanted(ledger);
    eventually(&format!("the cluster holds just what was approved, after {faults}"), async || {
        let held = Holdings::on(api_server).await?;
        held.assert_approved(ledger, faults);
        if held != wanted {
            return Err(format!("it holds {held:?}\nin place of {wanted:?}"));
        }
        let limit_ranges = api_server.list("/api/v1/limitranges").await?.len();
        (limit_ranges == wanted.namespaces.len()).then_some(()).ok_or("drift is left".into())
    })
    .await;

    let cpu_of = |name: &str| wanted.quotas.get(name).map_or(1, |(_, cpu)| cpu.parse().unwrap());
    let cpu: u32 = NAMESPACES.into_iter().map(cpu_of).sum();
    assert!(cpu <= CPU_BUDGET, "{cpu} CPUs are over the budget, after {faults}");
    let charged = json!({"charged": {"requests.cpu": cpu.to_string()}});
    says(people, "/tenants/search", charged, faults).await;
    says(people, "/access/overdue", json!({"items": []}), faults).await;
    let in_sync = json!({"items": [{"out_of_sync": 0, "cluster": {"paused": null}}]});
    says(people, "/fleet", in_sync, faults).await;
}

async fn says(people: &People, path: &str, wanted: Value, faults: &str) -> Value {
    eventually(&format!("{path} has {wanted}, after {faults}"), async || {
        let found = read(&people.admin, path).await.unwrap_or_default();
        if includes(&found, &wanted) { Ok(found) } else { Err(found.to_string()) }
    })
    .await
}

/// A revocation that got no answer is sent again. A refusal means that the first one took effect.
async fn finish_revocations(people: &People, ledger: &Ledger) {
    for grant in ledger.those(|entry| entry.revocation == Revocation::Unanswered) {
        insist(&people.alice, Method::DELETE, &path_of_grant(&grant), &Value::Null).await;
        ledger.entry(grant.number).revocation = Revocation::Acknowledged;
    }
}

/// After this, no approval that is still on its way can take effect.
async fn reject_all_pending(people: &People) {
    let pending = read(&people.admin, "/requests?state=pending&limit=500").await.unwrap();
    for request in pending["items"].as_array().unwrap() {
        let path = format!("/requests/{}/reject", request["id"]);
        insist(&people.admin, Method::POST, &path, &json!({"comment": "Left over"})).await;
    }
}

/// Checks a request's final state against what the test was told, and learns what it was not told.
async fn settle(people: &People, ledger: &Ledger, entry: &Entry, faults: &str) {
    let path = format!("/requests/{}", entry.id.unwrap());
    let request = read(&people.admin, &path).await;
    let request = request.unwrap_or_else(|| panic!("{entry:?} is lost, after {faults}"));
    let is_rejected = request["state"] == "rejected";
    match entry.approval {
        Approval::NotGiven => assert!(is_rejected, "{entry:?} is {request}, after {faults}"),
        Approval::Acknowledged(_) => assert!(!is_rejected, "{entry:?} is lost, after {faults}"),
        Approval::Unanswered => {
            let now = Approval::Acknowledged(Instant::now());
            ledger.entry(entry.number).approval =
                if is_rejected { Approval::NotGiven } else { now };
        }
    }
    if !is_rejected && request["state"] != "applied" {
        says(people, &path, json!({"state": "applied"}), faults).await;
    }
    let mut settled = ledger.entry(entry.number);
    settled.revision = request["bundle_revision"].as_i64();
    settled.settled = true;
}
