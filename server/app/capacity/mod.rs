//! What callers may use of one replica. `docs/limits.md` adds the budgets up.

pub(super) mod audit;
pub mod bodies;
mod calls;
mod clusters;
pub mod limits;
mod pace;
mod rates;
mod turns;

pub(crate) use rates::Throttled;

pub(super) use crate::access::shares::heavy::run as aside;

#[derive(Default)]
pub(crate) struct Capacity {
    limits: limits::Current,
    rates: rates::Rates,
    calls: calls::Calls,
    pub(crate) pace: pace::Pace,
    bodies: bodies::Bodies,
    audit: audit::Audit,
    clusters: clusters::Clusters,
    pub(super) turns: turns::Turns,
}
