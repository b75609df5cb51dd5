//! How many calls a minute. A minute's worth may come at once, and further calls are slowed to the
//! rate. Only those that would have to wait long are refused.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::Capacity;
use crate::{
    access::shares::{Busy, Key, Party},
    domain::tenancy::limits::Limits,
};

const MINUTE: Duration = Duration::from_secs(60);
/// At the default rates, this lets more than 16 calls wait.
const LONGEST_DELAY: Duration = Duration::from_millis(500);
const TIDY_EVERY: u64 = 1024;

pub(crate) struct Throttled {
    pub busy: Busy,
    pub retry_after: Duration,
}

#[derive(Default)]
pub(super) struct Rates(Mutex<Debts>);

#[derive(Default)]
struct Debts {
    /// When the calls so far would have ended, had they come at the rate.
    paid_at: HashMap<Key, Instant>,
    calls: u64,
    /// Those that the debts were run up under.
    limits: Limits,
}

struct Rate<'a> {
    key: &'a Key,
    per_minute: usize,
    whom: &'static str,
}

impl Capacity {
    pub async fn keep_to_rate(&self, party: &Party) -> Result<(), Throttled> {
        let limits = self.limits();
        let now = Instant::now();
        let delay = self.rates.0.lock().expect("no holder panics").charge(party, limits, now)?;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(())
    }
}

fn rates<'a>(party: &'a Party, limits: &Limits) -> Vec<Rate<'a>> {
    let per_minute = if party.is_stranger() {
        limits.stranger_calls_per_minute
    } else {
        limits.calls_per_minute
    };
    let mut rates = vec![Rate { key: &party.caller, per_minute, whom: party.caller_in_words() }];
    if party.group != party.caller {
        let per_minute = limits.tenant_calls_per_minute;
        rates.push(Rate { key: &party.group, per_minute, whom: party.group_in_words() });
    }
    rates
}

impl Debts {
    /// Returns how long the call must wait. A call that is refused costs nothing.
    fn charge(
        &mut self,
        party: &Party,
        limits: Limits,
        now: Instant,
    ) -> Result<Duration, Throttled> {
        self.tidy(limits, now);
        let limits = if party.is_admin() { limits.for_admins() } else { limits };
        let mut longest = Duration::ZERO;
        let mut charged = Vec::new();
        for Rate { key, per_minute, whom } in rates(party, &limits) {
            let earlier = self.paid_at.get(key).map_or(now, |&at| at.max(now));
            let paid_at = earlier + MINUTE / per_minute as u32;
            let delay = paid_at.saturating_duration_since(now + MINUTE);
            if delay > LONGEST_DELAY {
                let busy = Busy::PastShare { what: format!("{per_minute} calls a minute"), whom };
                return Err(Throttled { busy, retry_after: delay });
            }
            longest = longest.max(delay);
            charged.push((key.clone(), paid_at));
        }
        self.paid_at.extend(charged);
        Ok(longest)
    }

    fn tidy(&mut self, limits: Limits, now: Instant) {
        if limits != self.limits {
            *self = Self { limits, ..Self::default() };
        }
        self.calls += 1;
        if self.calls.is_multiple_of(TIDY_EVERY) {
            self.paid_at.retain(|_, at| *at > now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(name: &str) -> Party {
        Party { caller: Key::Account(name.parse().unwrap()), group: Key::Tenants(1) }
    }

    #[test]
    fn sixteen_at_a_time_are_slowed_but_never_refused() {
        for party in [member("alice"), Party::stranger([127, 0, 0, 1].into())] {
            let mut debts = Debts::default();
            let start = Instant::now();
            let mut free_at = [start; 16];
            for _ in 0..20_000 {
                let next = free_at.iter_mut().min().unwrap();
                *next += debts.charge(&party, Limits::default(), *next).ok().unwrap();
            }
            assert!(free_at[0] > start + 2 * MINUTE);
        }
    }

    #[test]
    fn a_tenant_is_refused_for_its_people_together_until_its_debt_is_paid() {
        let limits =
            Limits { calls_per_minute: 10, tenant_calls_per_minute: 12, ..Limits::default() };
        let mut debts = Debts::default();
        let now = Instant::now();
        let mut spend = |name| loop {
            if let Err(throttled) = debts.charge(&member(name), limits, now) {
                break throttled;
            }
        };
        assert!(spend("alice").busy.to_string().contains("10 calls a minute for one caller"));
        let Throttled { busy, retry_after } = spend("carol");
        assert!(busy.to_string().contains("12 calls a minute for one tenant"));
        assert_eq!(retry_after, Duration::from_secs(5));
        assert!(debts.charge(&member("carol"), limits, now + retry_after).is_ok());
    }
}
