//! Asks the API server about each object of a file, as the caller.

use std::pin::pin;

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    app::{App, namespaces::Address},
    cluster::{Client, DryRun},
    domain::{
        admission::{
            Identity,
            preflight::dry_run::{self, StandIn},
        },
        manifest::{Object, footprint},
    },
    error::Result,
};

const AT_ONCE: usize = 4;
/// In bytes of memory, of the cluster's own copies of the objects.
const MOST_EXISTING: usize = 16 << 20;
/// A pod can wait for its account and for two classes.
const MOST_STAND_INS: usize = 3;

pub struct DryRuns<'r> {
    pub app: &'r App,
    pub at: &'r Address,
    pub client: &'r Client,
    pub user: &'r Identity,
    pub minor: u32,
}

impl DryRuns<'_> {
    /// None for an object of another namespace, which is not sent anywhere.
    pub async fn of(
        &self,
        objects: &[Object],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<DryRun>>> {
        let trials: Vec<_> = objects.iter().map(|object| self.try_one(object)).collect();
        let mut outcomes = pin!(stream::iter(trials).buffered(AT_ONCE));
        let mut tried = Vec::new();
        let mut existing_bytes = 0;
        while let Some(mut outcome) = outcomes.try_next().await? {
            if let Some(dry_run) = &mut outcome {
                // A short manifest can name large objects, so only as many are kept as fit.
                existing_bytes += dry_run.existing.as_ref().map_or(0, footprint);
                dry_run.existing.take_if(|_| existing_bytes > MOST_EXISTING);
            }
            tried.push(outcome);
        }
        if existing_bytes > MOST_EXISTING {
            notes.push(
                "What the cluster has of these objects is too large to compare, so the later ones \
                 count as new. Try fewer at a time."
                    .into(),
            );
        }
        let mut admitted = Vec::new();
        for (object, dry_run) in objects.iter().zip(&mut tried) {
            let Some(dry_run) = dry_run else { continue };
            dry_run.refusal = self.refusal_after(&admitted, object, dry_run.refusal.take()).await?;
            admitted.extend(dry_run.refusal.is_none().then_some(object));
        }
        Ok(tried)
    }

    async fn try_one(&self, object: &Object) -> Result<Option<DryRun>> {
        let Address { cluster, namespace } = self.at;
        if object.namespace().is_some_and(|named| named != namespace.as_str()) {
            return Ok(None);
        }
        let _place = self.app.capacity.start_dry_run(cluster).await?;
        Ok(Some(self.client.dry_run_on(self.user, object, namespace, self.minor).await?))
    }

    /// What is left of a refusal once the `earlier` objects exist, which a dry run does not make.
    async fn refusal_after(
        &self,
        earlier: &[&Object],
        object: &Object,
        mut refusal: Option<String>,
    ) -> Result<Option<String>> {
        let mut stand_in = None;
        for _ in 0..MOST_STAND_INS {
            let Some(words) = &refusal else { break };
            match dry_run::stand_in(stand_in.as_ref().unwrap_or(object), words, earlier) {
                None => break,
                Some(StandIn::Waits) => return Ok(None),
                Some(StandIn::Try(other)) => {
                    refusal = self.try_one(&other).await?.and_then(|dry_run| dry_run.refusal);
                    refusal.take_if(|words| dry_run::is_about_the_stand_in(words));
                    stand_in = Some(other);
                }
            }
        }
        Ok(refusal)
    }
}
