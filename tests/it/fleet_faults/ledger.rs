//! What the test asked for, and what it was told. The checks trust this, and not the database.

use std::{
    cell::{RefCell, RefMut},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

/// A quota's `pods` is this plus the number of its entry, so the cluster shows whose it is.
pub const FIRST_PODS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ask {
    Namespace,
    Quota {
        cpu: u32,
    },
    /// For the user `guest-N`, where N is the number of its entry.
    Access {
        lasts: Option<Duration>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    /// None was sent, or it was refused.
    NotGiven,
    Unanswered,
    /// It was known at this moment, so a grant's time began no later.
    Acknowledged(Instant),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Revocation {
    NotAsked,
    Unanswered,
    Acknowledged,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub number: usize,
    pub namespace: String,
    pub ask: Ask,
    /// None until its submission is acknowledged.
    pub id: Option<i64>,
    pub approval: Approval,
    pub revocation: Revocation,
    /// The revision that its approval made, once it is known to be applied.
    pub revision: Option<i64>,
    /// Its final state has been checked.
    pub settled: bool,
}

impl Entry {
    pub fn body(&self) -> Value {
        let mut body = match self.ask {
            Ask::Namespace => json!({"kind": "namespace", "profile": "small"}),
            Ask::Quota { cpu } => {
                let quota = json!({"requests.cpu": cpu, "pods": FIRST_PODS + self.number});
                json!({"kind": "quota", "quota": quota})
            }
            Ask::Access { lasts } => json!({
                "kind": "access", "role": "edit", "subject": format!("guest-{}", self.number),
                "expires_in": lasts.map(|lasts| format!("{}s", lasts.as_secs())),
            }),
        };
        body["tenant"] = if self.is_for_search() { "search" } else { "payments" }.into();
        body["cluster"] = "main".into();
        body["namespace"] = self.namespace.as_str().into();
        body["reason"] = "A test".into();
        body
    }

    pub fn is_for_search(&self) -> bool {
        self.namespace.starts_with("search-")
    }

    pub fn is_approved(&self) -> bool {
        matches!(self.approval, Approval::Acknowledged(_))
    }

    /// A grant without an end, which nobody has tried to revoke.
    pub fn is_standing_grant(&self) -> bool {
        self.ask == Ask::Access { lasts: None }
            && self.is_approved()
            && self.revocation == Revocation::NotAsked
    }

    /// Whether it is a grant that is known to have ended by `now`.
    pub fn has_ended(&self, now: Instant) -> bool {
        match (self.ask, self.approval) {
            (Ask::Access { lasts: Some(lasts) }, Approval::Acknowledged(at)) => at + lasts <= now,
            _ => self.revocation == Revocation::Acknowledged,
        }
    }
}

#[derive(Default)]
pub struct Ledger(RefCell<Vec<Entry>>);

impl Ledger {
    pub fn open(&self, namespace: &str, ask: Ask) -> Entry {
        let mut entries = self.0.borrow_mut();
        let entry = Entry {
            number: entries.len(),
            namespace: namespace.into(),
            ask,
            id: None,
            approval: Approval::NotGiven,
            revocation: Revocation::NotAsked,
            revision: None,
            settled: false,
        };
        entries.push(entry.clone());
        entry
    }

    pub fn entry(&self, number: usize) -> RefMut<'_, Entry> {
        RefMut::map(self.0.borrow_mut(), |entries| &mut entries[number])
    }

    pub fn those(&self, test: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        self.0.borrow().iter().filter(|entry| test(entry)).cloned().collect()
    }

    pub fn tally(&self) -> String {
        let now = Instant::now();
        format!(
            "So far {} requests were made, {} applied, and {} grants have ended.",
            self.those(|entry| entry.id.is_some()).len(),
            self.those(Entry::is_approved).len(),
            self.those(|entry| entry.has_ended(now)).len(),
        )
    }
}
