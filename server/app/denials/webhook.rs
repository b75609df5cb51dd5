//! Counts what this replica's own admission webhook refused, away from the calls that wait for its
//! answers.

use std::{collections::BTreeMap, time::Duration};

use chrono::Utc;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::record;
use crate::{
    app::{
        App,
        guardrails::gate::Refusal,
        loops::{Job, Loop},
    },
    domain::{
        admission::{Enforcement, naming},
        clipped,
        denials::{Cause, LONGEST_REASON, Origin, Outcome, Report, Sighting, Source},
        values::names::{ClusterName, SYSTEM},
    },
    error::Result,
    store::{self, connections::Lane},
};

/// A controller's tries come in bursts, which then share a transaction.
const GATHER: Duration = Duration::from_millis(100);

/// Runs for as long as the webhook does.
pub async fn run(app: App, mut refusals: Receiver<Refusal>) {
    let app = app.on(Lane::Background);
    let counting = Loop::new(&app, Job::WebhookRefusals, None);
    loop {
        let first = match refusals.recv().await {
            Ok(first) => first,
            Err(RecvError::Closed) => return,
            Err(RecvError::Lagged(lost)) => {
                tracing::warn!(lost, "the webhook refused more than could be counted");
                continue;
            }
        };
        tokio::time::sleep(GATHER).await;
        let mut by_cluster: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let waiting = refusals.len();
        let rest = std::iter::from_fn(|| Some(refusals.try_recv())).take(waiting).flatten();
        for refusal in std::iter::once(first).chain(rest).filter(|refusal| !refusal.dry_run) {
            by_cluster.entry(refusal.cluster.clone()).or_default().push(Sighting::new(
                report(refusal),
                Utc::now(),
                1,
            ));
        }
        for (cluster, sightings) in by_cluster {
            counting.turn(count(&app, &cluster, &sightings)).await;
        }
    }
}

async fn count(app: &App, cluster: &ClusterName, sightings: &[Sighting]) -> Result<()> {
    let mut tx = app.begin().await?;
    store::locks::denials(&mut tx, cluster).await?;
    record(&mut tx, cluster, Source::Webhook, sightings).await?;
    Ok(tx.commit().await?)
}

fn report(
    Refusal { namespace, user, kind, name, guardrail, message, enforcement, .. }: Refusal,
) -> Report {
    let outcome = match enforcement {
        Enforcement::Deny => Outcome::Refused,
        Enforcement::Warn => Outcome::Warned,
        Enforcement::Audit | Enforcement::Off => Outcome::Audited,
    };
    let (text, origin) =
        (naming::refusal(&guardrail, &message), Origin::of_call(&user, &kind, &name));
    let cause = Cause::Webhook {
        webhook: SYSTEM.into(),
        reason: clipped(&message, LONGEST_REASON),
        guardrail: Some(guardrail),
    };
    let report =
        Report { actor: Some(user), ..Report::new(outcome, cause, &text, Some(namespace), origin) };
    if kind == "Secret" { report.about_a_secret() } else { report }
}
