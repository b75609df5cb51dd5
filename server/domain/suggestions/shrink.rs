//! `shrink_quota`: a quota has stayed far above its peak.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Evidence, History, Lease, Room, Suggested, SuggestionKind};
use crate::domain::{
    DateTime,
    calls::Observed,
    metering::{Decimal, Unit},
    quota::{
        budget,
        quantity::Quantity,
        resources::{self, Resources, amount},
    },
    requests::{Ask, QuotaAsk},
    values::span::Span,
};

/// One resource whose quota can shrink.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shrinkage {
    pub resource: String,
    pub granted: Quantity,
    /// The most that was requested, or used where that is more.
    pub peak: Quantity,
    /// For autoscalers at their maximum, and for CronJobs.
    pub growth: Quantity,
    /// For a rolling update.
    pub surge: Quantity,
    /// The three together and a fifth more, rounded up.
    pub suggested: Quantity,
}

impl Shrinkage {
    pub fn needed(&self) -> Quantity {
        self.peak.plus(self.growth).plus(self.surge)
    }

    fn in_words(&self) -> String {
        let about = |quantity: Quantity| {
            let rounded = Unit::of(&self.resource).about(quantity.as_f64());
            rounded.parse().map_or(rounded, |amount: Quantity| amount.beside(self.granted))
        };
        let mut sentence =
            format!("Of {} {}, the peak was {}.", self.granted, self.resource, about(self.peak));
        if !self.growth.is_zero() {
            sentence += &format!(" Autoscalers and CronJobs may add {}.", about(self.growth));
        }
        if !self.surge.is_zero() {
            sentence += &format!(" A rolling update adds {}.", about(self.surge));
        }
        sentence
    }
}

/// How a resource's suggestion is rounded.
struct Scale {
    step: Quantity,
    /// Enough for a pod or a volume of the usual size, and its successor.
    least: Quantity,
    /// A smaller saving is not worth a request.
    worthwhile: Quantity,
}

impl Scale {
    fn of(resource: &str) -> Self {
        let [step, least, worthwhile] = match (Unit::of(resource), resource) {
            (Unit::Core, _) => [100, 200, 500].map(Quantity::millis),
            (Unit::Gibibyte, "requests.storage") => {
                [1, 5, 20].map(|it| Quantity::mebibytes(it << 10))
            }
            (Unit::Gibibyte, _) => [128, 1024, 1024].map(Quantity::mebibytes),
            (Unit::Piece, _) => [1, 0, 1].map(Quantity::units),
        };
        Self { step, least, worthwhile }
    }

    fn above(&self, needed: Quantity) -> Quantity {
        let steps = (needed.as_f64() * 1.2 / self.step.as_f64()).ceil();
        self.step.times(steps as u64).max(self.least)
    }
}

/// The resources that could shrink, if the workloads need no more than `room`.
pub fn shrinkages(
    lease: &Lease,
    history: &History,
    room: &Room,
    period: Span,
    now: DateTime,
) -> Vec<(Shrinkage, Observed)> {
    if !lease.has_quota || lease.is_ending() {
        return Vec::new();
    }
    let today = budget::combined(&lease.quotas).used;
    let shrinkage = |(resource, granted): (&String, &Quantity)| {
        let past = history.get(resource).filter(|_| resource.starts_with("requests."))?;
        let observed = past.observed(period, now)?;
        // A quota that was raised within the period has not had its chance.
        past.least_granted.as_ref().filter(|least| least.as_quantity() >= *granted)?;
        let used = past.used.as_ref().map(Decimal::as_quantity).unwrap_or_default();
        let peak = past.requested.as_quantity().max(used).max(amount(&today, resource));
        let (growth, surge) = room.of_resource(resource);
        let scale = Scale::of(resource);
        let suggested = scale.above(peak.plus(growth).plus(surge));
        let is_far_above =
            suggested.times(2) <= *granted && granted.minus(suggested) >= scale.worthwhile;
        let resource = resource.clone();
        let found = Shrinkage { resource, granted: *granted, peak, growth, surge, suggested };
        is_far_above.then_some((found, observed))
    };
    lease.claim.iter().filter_map(shrinkage).collect()
}

pub fn suggest(lease: &Lease, found: Vec<(Shrinkage, Observed)>) -> Option<Suggested> {
    let observed = found.iter().map(|(_, observed)| *observed).min_by_key(|it| it.seconds)?;
    let amounts: Vec<_> = found.into_iter().map(|(shrinkage, _)| shrinkage).collect();
    let each = |part: fn(&Shrinkage) -> Quantity| -> Resources {
        amounts.iter().map(|it| (it.resource.clone(), part(it))).collect()
    };
    let quota = each(|it| it.suggested);
    let frees = each(|it| it.granted.minus(it.suggested));
    let summary = format!("Shrink the quota of {} to {}", lease.name, resources::in_words(&quota));
    let facts = amounts.iter().map(Shrinkage::in_words).collect();
    let evidence = Evidence { amounts, ..Evidence::new(observed, facts) };
    let ask = Ask::Quota(QuotaAsk { quota });
    Some(
        Suggested::in_lease(lease, SuggestionKind::ShrinkQuota, summary, evidence, ask)
            .freeing(frees),
    )
}
