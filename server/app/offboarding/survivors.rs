//! The access that a person keeps after their account is disabled, and what to do about each.

use chrono::Utc;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    access::Scope,
    app::account::made,
    domain::{
        bundles::{Origin, role_in_words},
        listed,
        values::names::UserName,
    },
    error::Result,
    store::{
        self, Db, Paging,
        access_review::{self, AccessFilter, Holding},
        users::leaving::UnconfirmedRevocation,
    },
};

#[derive(Debug, Serialize, ToSchema)]
pub struct Survivor {
    /// What survives, and what to do about it.
    pub text: String,
    pub holding: Option<Holding>,
}

pub(super) async fn of(
    db: &mut Db,
    name: &UserName,
    unconfirmed: &[UnconfirmedRevocation],
) -> Result<Vec<Survivor>> {
    let without_holding = |text| Survivor { text, holding: None };
    let mut survivors = Vec::new();
    for revocation in unconfirmed {
        survivors.push(without_holding(still_bound(name, revocation)));
    }
    survivors.extend(groups_and_foreign_bindings(db, name).await?);
    survivors.extend(service_accounts(db, name).await?);
    survivors.extend(made::lasting(db, name).await?.into_iter().map(without_holding));
    survivors.extend(automation_accounts(db, name).await?.into_iter().map(without_holding));
    Ok(survivors)
}

fn still_bound(name: &UserName, revocation: &UnconfirmedRevocation) -> String {
    let UnconfirmedRevocation { cluster, namespace, roles, obstacle } = revocation;
    format!(
        "{name} may still have {} in {cluster}/{namespace}: the cluster has not confirmed its end. \
         {}",
        listed(roles.iter().map(|role| role_in_words(role))),
        obstacle.as_deref().unwrap_or("Leasehold is applying it.")
    )
}

async fn holdings(db: &mut Db, filter: &AccessFilter) -> Result<Vec<Holding>> {
    let found = access_review::list(db, Scope::SYSTEM, filter, Utc::now(), &Paging::all()).await?;
    Ok(found.items)
}

fn role_and_place(holding: &Holding) -> String {
    let role = role_in_words(&holding.role);
    match &holding.namespace {
        Some(namespace) => format!("{role} in {}/{namespace}", holding.cluster),
        None => format!("{role} in all of {}", holding.cluster),
    }
}

async fn groups_and_foreign_bindings(db: &mut Db, name: &UserName) -> Result<Vec<Survivor>> {
    let theirs = AccessFilter { user: Some(name.to_string()), ..AccessFilter::default() };
    let mut survivors = Vec::new();
    for holding in holdings(db, &theirs).await? {
        let role = role_and_place(&holding);
        let text = if holding.subject_kind == "Group" {
            let group = &holding.subject;
            format!("The group {group} has {role}. Take {name} out of it at the identity provider.")
        } else if let (Origin::Foreign, Some(binding)) = (holding.origin, &holding.binding) {
            format!(
                "The binding {binding}, which Leasehold did not make, gives {name} {role}. Delete \
                 it."
            )
        } else {
            continue;
        };
        survivors.push(Survivor { text, holding: Some(holding) });
    }
    Ok(survivors)
}

/// Whoever could write in a namespace could take the token of any ServiceAccount there.
async fn service_accounts(db: &mut Db, name: &UserName) -> Result<Vec<Survivor>> {
    let written = access_review::once_written_by(db, name).await?;
    let mut survivors = Vec::new();
    for holding in holdings(db, &AccessFilter::default()).await? {
        let Some(home) = &holding.subject_namespace else { continue };
        if written.contains(&(holding.cluster.clone(), home.clone())) {
            let text = format!(
                "The ServiceAccount {home}/{} has {}, and {name} could have taken its token. \
                 Delete it and make it again.",
                holding.subject,
                role_and_place(&holding)
            );
            survivors.push(Survivor { text, holding: Some(holding) });
        }
    }
    Ok(survivors)
}

async fn automation_accounts(db: &mut Db, name: &UserName) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    for account in store::users::list(db, &Paging::all()).await?.items {
        if account.automation_for.is_none() || account.created_by != *name || account.disabled {
            continue;
        }
        let tokens = store::credentials::tokens_of(db, &account.name).await?;
        let account = account.name;
        sentences.push(if tokens.is_empty() {
            format!(
                "The automation account {account}, which {name} made, stays without tokens. Its \
                 scripts need an account that another owner makes."
            )
        } else {
            format!(
                "The automation account {account} has tokens that {name} made. Offboarding ends \
                 them, so its scripts need an account that another owner makes."
            )
        });
    }
    Ok(sentences)
}
