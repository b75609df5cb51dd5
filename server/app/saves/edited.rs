//! Each thing that can be edited: where its revisions are, and how it is read and saved.

use std::str::FromStr;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    access::Caller,
    app::{
        App, capacity::limits, channels, clusters, guardrails, profiles, settings,
        suggestions::periods, tenants, usage::prices, users, workflows,
    },
    domain::{
        editable::{AccountFields, ChannelFields, ClusterFields, TenantFields},
        formats::input,
        metering::Prices,
        suggestions::Periods,
        tenancy::{limits::Limits, settings::Settings},
        values::names::{
            ChannelName, ClusterName, GuardrailName, ProfileName, TenantName, UserName,
            WorkflowName,
        },
    },
    error::{Error, Result},
    store::saves::{Table, Trail},
};

/// The `kind` in the path of a revision.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SavedKind {
    Channel,
    Cluster,
    Guardrail,
    Prices,
    Profile,
    Settings,
    Tenant,
    User,
    Workflow,
}

pub enum Edited {
    Channel(ChannelName),
    Cluster(ClusterName),
    Guardrail(GuardrailName),
    Limits,
    Periods,
    Prices(ClusterName),
    Profile(ProfileName),
    Settings,
    Tenant(TenantName),
    User(UserName),
    Workflow(WorkflowName),
}

pub(super) enum Source<'a> {
    Table(Table, &'a str),
    Trail(Trail<'a>),
}

impl Edited {
    pub fn named(kind: SavedKind, name: &str) -> Result<Self> {
        Ok(match kind {
            SavedKind::Channel => Self::Channel(parsed(name)?),
            SavedKind::Cluster => Self::Cluster(parsed(name)?),
            SavedKind::Guardrail => Self::Guardrail(parsed(name)?),
            SavedKind::Prices => Self::Prices(parsed(name)?),
            SavedKind::Profile => Self::Profile(parsed(name)?),
            SavedKind::Settings => match name {
                "general" => Self::Settings,
                "limits" => Self::Limits,
                "suggestions" => Self::Periods,
                _ => return Err(Error::NotFound("revision")),
            },
            SavedKind::Tenant => Self::Tenant(parsed(name)?),
            SavedKind::User => Self::User(parsed(name)?),
            SavedKind::Workflow => Self::Workflow(parsed(name)?),
        })
    }

    pub(super) fn source(&self) -> Source<'_> {
        Source::Trail(match self {
            Self::Guardrail(name) => return Source::Table(Table::Guardrail, name),
            Self::Profile(name) => return Source::Table(Table::Profile, name),
            Self::Workflow(name) => return Source::Table(Table::Workflow, name),
            Self::Channel(name) => {
                Trail::of::<ChannelFields>(name, &["channel.changed"]).since("channel.created")
            }
            Self::Cluster(name) => {
                Trail::of::<ClusterFields>(name, &["cluster.changed"]).since("cluster.registered")
            }
            Self::Limits => Trail::of::<Limits>("limits", &["limits.changed"]),
            Self::Periods => Trail::of::<Periods>("suggestions", &["settings.changed"]),
            Self::Prices(name) => {
                Trail::of::<Prices>(name, &["cluster.prices_changed"]).since("cluster.registered")
            }
            Self::Settings => Trail::of::<Settings>("settings", &["settings.changed"]),
            Self::Tenant(name) => {
                Trail::of::<TenantFields>(name, &["tenant.changed"]).since("tenant.created")
            }
            Self::User(name) => Trail::of::<AccountFields>(name, &["user.changed", "user.lapsed"])
                .since("user.created"),
        })
    }

    /// As it is now, in the shape in which the audit trail has it.
    pub(super) async fn stored(&self, app: &App, caller: &Caller) -> Result<Value> {
        Ok(match self {
            Self::Channel(name) => json!(channels::get(app, caller, name).await?.channel),
            Self::Cluster(name) => json!(clusters::get(app, caller, name).await?.settings),
            Self::Guardrail(name) => json!(guardrails::get(app, caller, name).await?),
            Self::Limits => json!(limits::get(app, caller).await?),
            Self::Periods => json!(periods::get(app, caller).await?),
            Self::Prices(name) => json!(prices::get(app, caller, name).await?),
            Self::Profile(name) => json!(profiles::get(app, caller, name).await?),
            Self::Settings => json!(settings::get(app, caller).await?),
            Self::Tenant(name) => json!(tenants::get(app, caller, name).await?.tenant),
            Self::User(name) => json!(users::get(app, caller, name).await?),
            Self::Workflow(name) => json!(workflows::get(app, caller, name).await?.workflow),
        })
    }

    /// Why its revisions can only be read, if so.
    pub async fn why_not_restored(
        &self,
        app: &App,
        caller: &Caller,
    ) -> Result<Option<&'static str>> {
        let Self::User(name) = self else { return Ok(None) };
        let user = users::get(app, caller, name).await?;
        let is_from_the_provider = !user.local && user.automation_for.is_none();
        Ok(is_from_the_provider.then_some(
            "The identity provider sets this account's groups and some of its roles. A restore \
             would make such a role last, so these revisions can only be read.",
        ))
    }

    /// Does what a PUT or a PATCH of `spec` does, and returns the warnings of its reply.
    pub(super) async fn save(
        &self,
        app: &App,
        caller: &Caller,
        spec: Value,
    ) -> Result<Vec<String>> {
        Ok(match self {
            Self::Channel(name) => {
                channels::update(app, caller, name, input::read(spec)?).await?;
                Vec::new()
            }
            Self::Cluster(name) => {
                let saved = clusters::update(app, caller, name, input::read(spec)?).await?;
                clusters::with_warnings(app, caller, saved).await?.warnings
            }
            Self::Guardrail(name) => {
                let saved = guardrails::put(app, caller, name, input::read(spec)?).await?;
                guardrails::warned(app, saved).await?.warnings
            }
            Self::Limits => {
                limits::put(app, caller, input::read(spec)?).await?;
                Vec::new()
            }
            Self::Periods => {
                periods::put(app, caller, input::read(spec)?).await?;
                Vec::new()
            }
            Self::Prices(name) => {
                prices::put(app, caller, name, input::read(spec)?).await?;
                Vec::new()
            }
            Self::Profile(name) => {
                profiles::put_with_warnings(app, caller, name, input::read(spec)?).await?.warnings
            }
            Self::Settings => {
                let saved = settings::put(app, caller, input::read(spec)?).await?;
                settings::with_warnings(app, caller, saved).await?.warnings
            }
            Self::Tenant(name) => {
                let patch = input::read(spec)?;
                tenants::update_with_warnings(app, caller, name, patch).await?.consequences()
            }
            Self::User(name) => {
                users::update_with_warnings(app, caller, name, input::read(spec)?).await?.warnings
            }
            Self::Workflow(name) => {
                workflows::put(app, caller, name, input::read(spec)?).await?.warnings
            }
        })
    }
}

fn parsed<Name: FromStr>(name: &str) -> Result<Name> {
    name.parse().map_err(|_| Error::NotFound("revision"))
}
