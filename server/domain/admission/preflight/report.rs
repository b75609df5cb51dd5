//! What preflight says.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::domain::{
    admission::{Attempt, Operation},
    quota::{quantity::Quantity, resources::Resources},
};

/// Of one object's refusals, and of its warnings. Past this, each takes the place of the last.
const MOST_MESSAGES: usize = 1000;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = PreflightReport)]
pub struct Report {
    /// The file's own objects in their order, then what their controllers would make.
    pub objects: Vec<Checked>,
    /// What could not be taken into account.
    pub notes: Vec<String>,
    /// The amounts of a quota request after which all of it fits, with room for a rolling update.
    #[schema(value_type = HashMap<String, Quantity>)]
    pub quota: Resources,
}

/// In the API server's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[schema(as = PreflightStep)]
pub enum Step {
    #[strum(to_string = "Namespace lifecycle")]
    NamespaceLifecycle,
    #[strum(to_string = "LimitRange defaults")]
    LimitRangeDefaults,
    ServiceAccount,
    Mutations,
    Validation,
    #[strum(to_string = "LimitRange bounds")]
    LimitRangeBounds,
    #[strum(to_string = "Pod Security")]
    PodSecurity,
    Guardrails,
    Quota,
    #[strum(to_string = "Dry run")]
    DryRun,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepOutcome {
    /// The step does not handle this write.
    Skipped,
    Passed,
    Mutated,
    Warned,
    Refused,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Traced {
    pub step: Step,
    pub outcome: StepOutcome,
    pub detail: String,
    /// What the step changed, as a JSON Patch.
    pub patch: Vec<Value>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = PreflightDenial)]
pub struct Denial {
    pub step: Step,
    pub guardrail: Option<String>,
    pub message: String,
    pub remedy: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Checked {
    pub kind: String,
    pub name: String,
    pub namespace: String,
    /// The workload whose controller would make it, as `Kind/name`.
    pub made_by: Option<String>,
    /// How many of it there would be.
    pub count: u64,
    pub operation: Operation,
    pub allowed: bool,
    pub denials: Vec<Denial>,
    pub warnings: Vec<String>,
    pub trace: Vec<Traced>,
}

impl Report {
    /// The query that fills the amounts of a quota request in.
    pub(crate) fn quota_query(&self) -> String {
        let pairs =
            self.quota.iter().map(|(key, amount)| (format!("quota.{key}"), amount.to_string()));
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    pub fn refused(&self) -> usize {
        self.objects.iter().filter(|object| !object.allowed).count()
    }
}

impl Checked {
    pub fn of(attempt: &Attempt) -> Self {
        Self {
            kind: attempt.kind().into(),
            name: attempt.name().into(),
            namespace: attempt.namespace().into(),
            made_by: None,
            count: 1,
            operation: if attempt.creates() { Operation::Create } else { Operation::Update },
            allowed: true,
            denials: Vec::new(),
            warnings: Vec::new(),
            trace: Vec::new(),
        }
    }

    /// Starts a step. What follows is recorded under it.
    pub fn enter(&mut self, step: Step) {
        self.trace.push(Traced {
            step,
            outcome: StepOutcome::Skipped,
            detail: String::new(),
            patch: Vec::new(),
        });
    }

    fn reach(&mut self, outcome: StepOutcome) -> &mut Traced {
        let current = self.trace.last_mut().expect("a step was entered");
        current.outcome = current.outcome.max(outcome);
        current
    }

    pub fn pass(&mut self, detail: impl AsRef<str>) {
        let current = &mut self.reach(StepOutcome::Passed).detail;
        *current = format!("{current} {}", detail.as_ref()).trim().into();
    }

    pub fn mutate(&mut self, patch: Vec<Value>) {
        self.reach(if patch.is_empty() { StepOutcome::Passed } else { StepOutcome::Mutated })
            .patch
            .extend(patch);
    }

    pub fn warn(&mut self, warning: String) {
        self.reach(StepOutcome::Warned);
        self.warnings.truncate(MOST_MESSAGES - 1);
        self.warnings.push(warning);
    }

    pub fn refuse(&mut self, message: String, remedy: impl Into<String>) -> &mut Denial {
        let step = self.reach(StepOutcome::Refused).step;
        self.allowed = false;
        self.denials.truncate(MOST_MESSAGES - 1);
        self.denials.push(Denial { step, guardrail: None, message, remedy: remedy.into() });
        self.denials.last_mut().expect("it was just added")
    }
}

impl Traced {
    /// Each change as a line.
    pub fn changes(&self) -> Vec<String> {
        self.patch
            .iter()
            .map(|change| {
                format!("{} = {}", change["path"].as_str().unwrap_or_default(), change["value"])
            })
            .collect()
    }
}
