//! Who holds how much of one thing, who waits for it, and who is next.

use std::{collections::HashMap, time::Duration};

use super::{Key, Party};

/// How one thing is shared out.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// Its name in a refusal, such as "calls at once".
    pub what: &'static str,
    pub total: usize,
    pub per_group: usize,
    pub per_caller: usize,
    /// How many claims of one caller may wait. A group has twice as many.
    pub waiting: usize,
    pub patience: Duration,
}

pub(super) struct Claim {
    pub party: Party,
    pub amount: usize,
    pub share: Share,
}

/// The limit that keeps a claim from being granted, or from waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Limit {
    Caller,
    Group,
    Total,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    held: usize,
    waiting: usize,
    /// The number of its latest grant.
    served: u64,
}

/// It has an entry only for those who hold or wait.
#[derive(Default)]
struct Accounts(HashMap<Key, Usage>);

impl Accounts {
    fn of(&self, key: &Key) -> Usage {
        self.0.get(key).copied().unwrap_or_default()
    }

    fn change(&mut self, key: &Key, change: impl Fn(&mut Usage)) {
        let usage = self.0.entry(key.clone()).or_default();
        change(usage);
        if usage.held == 0 && usage.waiting == 0 {
            self.0.remove(key);
        }
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    held: usize,
    grants: u64,
    callers: Accounts,
    groups: Accounts,
}

impl Ledger {
    pub fn obstacle(&self, Claim { party, amount, share }: &Claim) -> Option<Limit> {
        if self.callers.of(&party.caller).held + amount > share.per_caller {
            Some(Limit::Caller)
        } else if self.groups.of(&party.group).held + amount > share.per_group {
            Some(Limit::Group)
        } else if self.held + amount > share.total {
            Some(Limit::Total)
        } else {
            None
        }
    }

    pub fn full_queue(&self, Claim { party, share, .. }: &Claim) -> Option<Limit> {
        if self.callers.of(&party.caller).waiting >= share.waiting {
            Some(Limit::Caller)
        } else if self.groups.of(&party.group).waiting >= 2 * share.waiting {
            Some(Limit::Group)
        } else {
            None
        }
    }

    /// The lowest goes first: the group that holds least and was served longest ago, and likewise
    /// the caller within it. So a long queue of one caller's delays another by one turn at most.
    pub fn rank(&self, party: &Party) -> impl Ord + use<> {
        let group = self.groups.of(&party.group);
        let caller = self.callers.of(&party.caller);
        (group.held, group.served, caller.held, caller.served)
    }

    pub fn start_waiting(&mut self, party: &Party) {
        self.change(party, |usage| usage.waiting += 1);
    }

    pub fn stop_waiting(&mut self, party: &Party) {
        self.change(party, |usage| usage.waiting -= 1);
    }

    pub fn grant(&mut self, claim: &Claim) {
        self.held += claim.amount;
        self.grants += 1;
        let number = self.grants;
        self.change(&claim.party, |usage| {
            usage.held += claim.amount;
            usage.served = number;
        });
    }

    pub fn release(&mut self, party: &Party, amount: usize) {
        self.held -= amount;
        self.change(party, |usage| usage.held -= amount);
    }

    fn change(&mut self, party: &Party, change: impl Fn(&mut Usage)) {
        self.callers.change(&party.caller, &change);
        self.groups.change(&party.group, &change);
    }
}
