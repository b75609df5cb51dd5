//! What a request is worked out from, what comes of it, and whether that fits the budget.

use super::assumed::Assumed;
use crate::{
    domain::{
        bundles::{Bundle, Revision, Spec},
        clusters::Cluster,
        operators::catalogue::Installed,
        quota::{
            budget::{self, Meter},
            resources::{self, Resources},
        },
        requests::{Assessment, Draft, Revised, Source, Target},
        tenancy::{adoption::Survey, tenant::Tenant},
        values::names::{OperatorName, UserName},
    },
    error::{Error, Result},
    store::{self, Db, namespaces::Namespace, requests::Request},
};

/// A draft that names what its kind is about, and what else is known of it.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub draft: &'a Draft,
    pub target: Target<'a>,
    pub author: &'a UserName,
    pub source: Source,
    pub survey: Option<&'a Survey>,
    pub assumed: &'a Assumed,
}

impl<'a> Inputs<'a> {
    pub fn new(draft: &'a Draft, author: &'a UserName, source: Source) -> Result<Self> {
        Ok(Self {
            draft,
            target: draft.target()?,
            author,
            source,
            survey: None,
            assumed: Assumed::NOTHING,
        })
    }

    pub fn of(request: &'a Request) -> Result<Self> {
        let inputs = Self::new(&request.draft, &request.author, request.review.source)?;
        Ok(inputs.with_survey(request.survey.as_ref()))
    }

    pub fn with_survey(self, survey: Option<&'a Survey>) -> Self {
        Self { survey, ..self }
    }
}

pub struct Evaluation {
    pub assessment: Assessment,
    pub change: Change,
}

/// What approval stores.
pub enum Change {
    Namespace(Box<NamespaceChange>),
    Tenant(Box<TenantChange>),
    Installation(Box<InstallationChange>),
}

pub struct NamespaceChange {
    pub cluster: Cluster,
    /// The tenant that holds it afterwards.
    pub payer: Tenant,
    /// None for a namespace that is not managed yet.
    pub current: Option<Managed>,
    pub spec: Spec,
    pub bundle: Bundle,
    /// The caps that are new or differ.
    pub changed_quota: Resources,
    /// An adoption only records what is already there, so no budget refuses it.
    pub adopts: bool,
    /// The other end of a connection, as it is now and as it would be.
    pub peer: Option<(Managed, Revised)>,
    /// What the request does on its further clusters.
    pub further: Vec<Self>,
}

impl NamespaceChange {
    /// This, and the same on each further cluster.
    pub fn on_each_cluster(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.further)
    }

    /// What the payer is charged afterwards, if it is `charged` now.
    fn charge_on(&self, charged: &Resources) -> Resources {
        let record = self.current.as_ref().map(|current| &current.record);
        let present = record.map(Namespace::charge).unwrap_or_default();
        // A smaller quota frees nothing until the cluster has it.
        let wanted = resources::largest(&budget::charge(&self.spec.claim(), &[]), &present);
        let pays_already = record.is_some_and(|record| record.tenant == self.payer.name);
        let paid = if pays_already { present } else { Resources::new() };
        budget::after(charged, &paid, &wanted)
    }
}

/// A namespace as it is now.
pub struct Managed {
    pub record: Namespace,
    pub revision: Revision,
}

pub struct TenantChange {
    pub before: Option<Tenant>,
    pub after: Tenant,
}

pub struct InstallationChange {
    pub cluster: Cluster,
    pub operator: OperatorName,
    /// None removes the operator.
    pub wanted: Option<Installed>,
}

/// The paying tenant's budget as it would stand after approval.
#[derive(Default)]
pub struct BudgetCheck {
    pub meters: Vec<Meter>,
    /// Why it does not fit.
    pub refusal: Option<Error>,
    /// What it is charged in all. None where it has no budget.
    pub charged: Option<Resources>,
}

impl Evaluation {
    pub fn namespace(&self) -> Option<&NamespaceChange> {
        match &self.change {
            Change::Namespace(change) => Some(change),
            Change::Tenant(_) | Change::Installation(_) => None,
        }
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        match &self.change {
            Change::Namespace(change) => Some(&change.cluster),
            Change::Installation(change) => Some(&change.cluster),
            Change::Tenant(_) => None,
        }
    }

    pub fn refuse_idle(&self, target: Target<'_>) -> Result<()> {
        if self.assessment.idle {
            return Err(Error::invalid(target.rules().main_field, "This would change nothing."));
        }
        Ok(())
    }

    pub async fn check_budget(&self, db: &mut Db) -> Result<BudgetCheck> {
        self.check_budget_assuming(db, Assumed::NOTHING).await
    }

    pub async fn check_budget_assuming(
        &self,
        db: &mut Db,
        assumed: &Assumed,
    ) -> Result<BudgetCheck> {
        let Some(change) = self.namespace() else { return Ok(BudgetCheck::default()) };
        let payer = &change.payer;
        if payer.budget.is_empty() {
            return Ok(BudgetCheck::default());
        }
        let charged = match assumed.charged.get(&payer.name) {
            Some(charged) => charged.clone(),
            None => store::charges::of_tenant(db, &payer.name).await?,
        };
        let after = change.on_each_cluster().fold(charged.clone(), |sum, it| it.charge_on(&sum));
        let refusal =
            if change.adopts { None } else { budget::check(&payer.budget, &charged, &after).err() };
        let meters = budget::meters(&payer.budget, &after);
        Ok(BudgetCheck { meters, refusal, charged: Some(after) })
    }
}
