//! What the tenants and the admin do while things fail.

use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    calls::{Answer, People, call},
    ledger::{Approval, Ask, Entry, Ledger, Revocation},
};
use crate::support::{at, eventually};

pub const NAMESPACES: [&str; 4] = ["search-0", "search-1", "search-2", "search-3"];
/// Less than the namespaces may ask for together.
pub const CPU_BUDGET: u32 = 8;
const PAUSE: Duration = Duration::from_millis(400);
const MOST_STANDING_GRANTS: usize = 6;

pub async fn prepare(replicas: &[People], ledger: &Ledger) {
    for namespace in NAMESPACES {
        have_applied(&replicas[0], ledger, namespace, Ask::Namespace).await;
    }
}

/// A grant that is bound when the faults begin, and ends among them.
pub async fn grant_what_ends_soon(replicas: &[People], ledger: &Ledger) {
    let ask = Ask::Access { lasts: Some(Duration::from_secs(8)) };
    have_applied(&replicas[0], ledger, NAMESPACES[0], ask).await;
}

async fn have_applied(people: &People, ledger: &Ledger, namespace: &str, ask: Ask) {
    let id = eventually("a request is approved", async || {
        let entry = ledger.open(namespace, ask);
        let request = submit(people, ledger, &entry).await.ok_or("it was not submitted")?;
        approve(people, ledger, &entry, &request).await;
        let approved = ledger.entry(entry.number).is_approved();
        if approved { Ok(request["id"].clone()) } else { Err("it was not approved".into()) }
    })
    .await;
    people.admin.wait_for(&json!({"id": id}), "applied").await;
}

pub async fn until(calm: &CancellationToken, seed: u64, replicas: &[People], ledger: &Ledger) {
    let mut random = StdRng::seed_from_u64(seed);
    while !calm.is_cancelled() {
        tokio::time::sleep(PAUSE).await;
        let standing = ledger.those(Entry::is_standing_grant);
        let people = replicas.choose(&mut random).unwrap();
        if standing.len() > random.random_range(0..MOST_STANDING_GRANTS * 4)
            || standing.len() > MOST_STANDING_GRANTS
        {
            revoke(people, ledger, &standing[0]).await;
            continue;
        }
        let entry = next_request(&mut random, ledger);
        let Some(request) = submit(people, ledger, &entry).await else { continue };
        let people = replicas.choose(&mut random).unwrap();
        if random.random_bool(0.85) {
            approve(people, ledger, &entry, &request).await;
        } else {
            let path = format!("/requests/{}/reject", request["id"]);
            call(&people.admin, Method::POST, &path, &json!({"comment": "No"})).await;
        }
    }
}

fn next_request(random: &mut StdRng, ledger: &Ledger) -> Entry {
    let namespace = NAMESPACES.choose(random).unwrap();
    match random.random_range(0..100) {
        0..4 => ledger.open(&format!("payments-{:x}", random.random::<u32>()), Ask::Namespace),
        4..30 => ledger.open(namespace, Ask::Quota { cpu: random.random_range(1..=3) }),
        30..50 => ledger.open(namespace, Ask::Access { lasts: None }),
        _ => {
            let lasts = Duration::from_secs(random.random_range(1..=8));
            ledger.open(namespace, Ask::Access { lasts: Some(lasts) })
        }
    }
}

async fn submit(people: &People, ledger: &Ledger, entry: &Entry) -> Option<Value> {
    let author = if entry.is_for_search() { &people.alice } else { &people.bob };
    let Answer::Done(request) = call(author, Method::POST, "/requests", &entry.body()).await else {
        return None;
    };
    ledger.entry(entry.number).id = request["id"].as_i64();
    Some(request)
}

async fn approve(people: &People, ledger: &Ledger, entry: &Entry, request: &Value) {
    ledger.entry(entry.number).approval = Approval::Unanswered;
    let path = format!("/requests/{}/approve", request["id"]);
    let answer =
        call(&people.admin, Method::POST, &path, &json!({"digest": request["digest"]})).await;
    ledger.entry(entry.number).approval = match answer {
        Answer::Done(_) => Approval::Acknowledged(Instant::now()),
        Answer::Refused(_) => Approval::NotGiven,
        Answer::Unknown(_) => Approval::Unanswered,
    };
}

pub fn path_of_grant(grant: &Entry) -> String {
    format!("{}/grants/{}", at(&grant.namespace), grant.id.unwrap())
}

async fn revoke(people: &People, ledger: &Ledger, grant: &Entry) {
    ledger.entry(grant.number).revocation = Revocation::Unanswered;
    match call(&people.alice, Method::DELETE, &path_of_grant(grant), &Value::Null).await {
        Answer::Done(_) => ledger.entry(grant.number).revocation = Revocation::Acknowledged,
        Answer::Refused(404) => panic!("an acknowledged grant is lost: {grant:?}"),
        Answer::Refused(_) | Answer::Unknown(_) => {}
    }
}
