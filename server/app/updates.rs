//! Offers the admins each newer version of what Leasehold ships. Nothing stored is replaced by
//! itself, since that would change namespaces unseen.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    App,
    guardrails::{self, LiveImpact},
    profiles::{self, Impact},
    requests,
};
use crate::{
    access::Caller,
    domain::{
        admission::{self, GuardrailSpec, LATER_DEFAULTS},
        bundles::{FieldChange, changed_fields},
        formats::input,
        tenancy::{
            profile::{Profile, ProfileSpec},
            shipped::{self, ShippedKind},
        },
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

#[derive(Debug, Serialize, ToSchema)]
pub struct Update {
    pub kind: ShippedKind,
    pub name: String,
    pub summary: String,
    /// What accepting it changes in what is stored.
    pub changes: Vec<FieldChange>,
    /// The fields that would change too, and stay because an admin has edited them.
    pub kept: Vec<String>,
    /// As it would be stored.
    #[serde(skip)]
    pub merged: Value,
    #[serde(skip)]
    pub stored: Value,
    #[serde(skip)]
    latest: Value,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct UpdateImpact {
    #[serde(flatten)]
    pub update: Update,
    /// For a guardrail or a default: the live objects that it would refuse.
    pub objects: Option<LiveImpact>,
    /// For a profile: what a roll-out would then change.
    pub namespaces: Vec<Impact>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateDecision {
    /// False passes this version over for good.
    pub accept: bool,
}

/// Stores what this installation meets for the first time, unless an admin has used its name.
pub(super) async fn ship(db: &mut Db) -> Result<()> {
    store::locks::profiles(db).await?;
    for guardrail in admission::shipped::all() {
        store::shipped::meet(db, ShippedKind::Guardrail, &guardrail.name, &guardrail.spec).await?;
        store::guardrails::insert(db, guardrail).await?;
    }
    for (name, spec) in shipped::profiles() {
        let is_new = store::shipped::meet(db, ShippedKind::Profile, name, spec).await?;
        if is_new && store::profiles::latest(db, name).await?.is_none() {
            let profile = Profile { name: name.clone(), revision: 1, spec: spec.clone() };
            store::profiles::insert(db, &profile).await?;
        }
    }
    Ok(())
}

pub async fn list(app: &App, caller: &Caller) -> Result<Vec<Update>> {
    caller.must_oversee()?;
    let db = &mut *app.db().await?;
    let settled = store::shipped::all(db).await?;
    let earlier = |kind, name: &str| {
        settled.iter().find(|it| it.0 == kind && it.1 == name).map(|(.., spec)| spec)
    };
    let mut updates = Vec::new();
    for guardrail in admission::shipped::all() {
        let (kind, name) = (ShippedKind::Guardrail, guardrail.name.as_str());
        if let Some(earlier) = outdated::<GuardrailSpec>(earlier(kind, name), &guardrail.spec)
            && let Some(stored) = store::guardrails::latest(db, name).await?
        {
            updates.extend(Update::of(kind, name, [&earlier, &guardrail.spec, &stored.spec]));
        }
    }
    for (name, latest) in shipped::profiles() {
        let kind = ShippedKind::Profile;
        if let Some(earlier) = outdated::<ProfileSpec>(earlier(kind, name), latest)
            && let Some(stored) = store::profiles::latest(db, name).await?
        {
            updates.extend(Update::of(kind, name, [&earlier, latest, &stored.spec]));
        }
    }
    let (_, defaults) = store::settings::with_defaults(db).await?;
    for name in LATER_DEFAULTS {
        let is_on = defaults.iter().any(|default| default.as_str() == name);
        if !is_on && earlier(ShippedKind::Default, name).is_none() {
            let [off, on] = ["off", "deny"].map(|enforcement| json!({"default": enforcement}));
            updates.extend(Update::of(ShippedKind::Default, name, [&off, &on, &off]));
        }
    }
    Ok(updates)
}

fn outdated<T: DeserializeOwned + PartialEq>(earlier: Option<&Value>, latest: &T) -> Option<T> {
    T::deserialize(earlier?).ok().filter(|earlier| earlier != latest)
}

impl Update {
    /// None where what is stored has all of it already.
    fn of<T: Serialize>(kind: ShippedKind, name: &str, versions: [&T; 3]) -> Option<Self> {
        let [earlier, latest, stored] = versions.map(|version| json!(version));
        let (merged, kept) = shipped::merged(&earlier, &latest, &stored);
        let changes = changed_fields(&stored, &merged);
        if changes.is_empty() && kept.is_empty() {
            return None;
        }
        let summary = match kind {
            ShippedKind::Guardrail => {
                format!("A newer guardrail {name}, in force at once wherever it is on")
            }
            ShippedKind::Profile => {
                format!("A newer profile {name}, for new namespaces and roll-outs")
            }
            ShippedKind::Default => {
                format!("The guardrail {name} on by default, for new namespaces and roll-outs")
            }
        };
        Some(Self { kind, name: name.into(), summary, changes, kept, merged, stored, latest })
    }

    fn name<T: std::str::FromStr>(&self) -> Result<T> {
        self.name.parse().map_err(|_| Error::NotFound("update"))
    }
}

async fn find(app: &App, caller: &Caller, kind: ShippedKind, name: &str) -> Result<Update> {
    let mut all = list(app, caller).await?.into_iter();
    all.find(|update| update.kind == kind && update.name == name).ok_or(Error::NotFound("update"))
}

pub async fn impact(
    app: &App,
    caller: &Caller,
    kind: ShippedKind,
    name: &str,
) -> Result<UpdateImpact> {
    let update = find(app, caller, kind, name).await?;
    let mut objects = None;
    let mut namespaces = Vec::new();
    match kind {
        ShippedKind::Guardrail => {
            let spec = input::read(update.merged.clone())?;
            objects = Some(Box::pin(guardrails::impact_of(app, name, &spec, None)).await?);
        }
        ShippedKind::Default => {
            objects = Some(Box::pin(guardrails::impact(app, caller, &update.name()?, None)).await?);
        }
        ShippedKind::Profile => {
            let spec = input::read(update.merged.clone())?;
            namespaces =
                Box::pin(profiles::impact(app, caller, &update.name()?, Some(spec))).await?;
        }
    }
    Ok(UpdateImpact { update, objects, namespaces })
}

/// Accepting stores a new revision, so the earlier ones stay.
pub async fn decide(
    app: &App,
    caller: &Caller,
    (kind, name): (ShippedKind, &str),
    UpdateDecision { accept }: UpdateDecision,
) -> Result<()> {
    caller.must_be_admin()?;
    let update = find(app, caller, kind, name).await?;
    let merged = update.merged.clone();
    match kind {
        ShippedKind::Guardrail if accept => {
            Box::pin(guardrails::put(app, caller, &update.name()?, input::read(merged)?)).await?;
        }
        ShippedKind::Profile if accept => {
            Box::pin(profiles::put(app, caller, &update.name()?, input::read(merged)?)).await?;
        }
        ShippedKind::Guardrail | ShippedKind::Profile | ShippedKind::Default => {}
    }
    let mut tx = app.begin().await?;
    if accept && kind == ShippedKind::Default {
        store::settings::add_default(&mut tx, name).await?;
    }
    store::shipped::settle(&mut tx, kind, name, &update.latest).await?;
    let action = if accept { "update.accepted" } else { "update.dismissed" };
    audit::record(caller.name(), action, format!("{kind} {name}")).write(&mut tx).await?;
    tx.commit().await?;
    requests::refresh(app, Default::default()).await;
    Ok(())
}
