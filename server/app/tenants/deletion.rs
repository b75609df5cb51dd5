//! Deletes a tenant, and all that would pass to the next of its name.

use super::find;
use crate::{
    access::{Caller, Scope},
    app::{
        App, Paging,
        requests::{self, Assumed},
        users,
    },
    domain::{
        listed, people::user::User, requests::Reference, tenancy::declared::Kind,
        values::names::TenantName,
    },
    error::{Error, Result},
    store::{self, Db, audit, namespaces::NamespaceFilter, requests::RequestFilter},
};

pub async fn delete(app: &App, caller: &Caller, name: &TenantName) -> Result<()> {
    let mut tx = app.begin().await?;
    delete_in(&mut tx, caller, name, Assumed::NOTHING).await?;
    Ok(tx.commit().await?)
}

/// Refuses what [`delete`] would, by doing the same and keeping nothing.
pub async fn try_delete(
    app: &App,
    caller: &Caller,
    name: &TenantName,
    assumed: &Assumed,
) -> Result<()> {
    delete_in(&mut *app.begin().await?, caller, name, assumed).await
}

async fn delete_in(
    db: &mut Db,
    caller: &Caller,
    name: &TenantName,
    assumed: &Assumed,
) -> Result<()> {
    find(db, caller.scope(), name).await?;
    caller.must_be_admin()?;
    store::locks::all_tenants(db).await?;
    store::locks::profiles(db).await?;
    store::locks::edits(db).await?;
    let before = find(db, caller.scope(), name).await?;
    caller.must_have_seen(Some(&before))?;
    let own = NamespaceFilter { tenant: Some(name.clone()), ..NamespaceFilter::default() };
    let held = store::namespaces::list(db, Scope::SYSTEM, &own, &Paging::first(5)).await?.items;
    if !held.is_empty() {
        let held = listed(held.iter().map(|namespace| namespace.label()));
        return Err(Error::conflict(format!(
            "{name} still has namespaces, such as {held}. Release or transfer them first."
        )));
    }
    leave_lists(db, caller, name, assumed).await?;
    for account in store::users::automation_of(db, name).await? {
        let disabled = User { disabled: true, ..account.clone() };
        Box::pin(users::save(db, caller, &account, &disabled)).await?;
    }
    // Each round closes a few. None may be left to the background, which would file it anew.
    let its_own = RequestFilter { tenant: Some(name.clone()), ..RequestFilter::default() };
    while !store::requests::pending::matching(db, &its_own).await?.is_empty() {
        requests::void(db, its_own.clone(), "Its tenant was deleted.").await?;
    }
    audit::record(caller.name(), "tenant.deleted", name)
        .tenant(name)
        .before(&before)
        .write(db)
        .await?;
    Ok(store::tenants::delete(db, name).await?)
}

/// Takes its name out of the clusters, profiles, workflows and channels that are limited to it.
async fn leave_lists(
    db: &mut Db,
    caller: &Caller,
    name: &TenantName,
    assumed: &Assumed,
) -> Result<()> {
    let all = &Paging::all();
    let cause = format!("It no longer names the tenant {name}, which was deleted");
    let entry = |action, holder: &str| audit::record(caller.name(), action, holder).after(&cause);
    let leave = |tenants: &mut Vec<TenantName>, sort: &'static str, holder: &str| {
        if !tenants.contains(name) {
            return Ok(false);
        }
        tenants.retain(|other| other != name);
        if tenants.is_empty() {
            return Err(Error::conflict(format!(
                "The {sort} {holder} is for {name} alone, and without it would be for every \
                 tenant. Change or delete it first."
            )));
        }
        Ok(true)
    };
    for stored in store::clusters::list(db, all).await?.items {
        let mut cluster = assumed.clusters.get(&stored.name).cloned().unwrap_or(stored);
        let before = cluster.settings.clone();
        if leave(&mut cluster.settings.tenants, "cluster", &cluster.name)? {
            store::clusters::update(db, &cluster, None).await?;
            entry("cluster.changed", &cluster.name).before(&before).write(db).await?;
        }
    }
    for stored in store::profiles::list(db, all).await?.items {
        let mut profile = assumed.profiles.get(&stored.name).cloned().unwrap_or(stored);
        let stays = !assumed.is_deleted(Kind::Profile, &profile.name);
        if stays && leave(&mut profile.spec.tenants, "profile", &profile.name)? {
            profile.revision += 1;
            store::profiles::insert(db, &profile).await?;
            entry("profile.changed", &profile.name).write(db).await?;
        }
    }
    for mut channel in store::channels::all(db).await? {
        let stays = !assumed.is_deleted(Kind::Channel, &channel.name);
        let before = channel.clone();
        if stays && leave(&mut channel.tenants, "channel", &channel.name)? {
            store::channels::update(db, &channel, None, None).await?;
            entry("channel.changed", &channel.name).before(&before).write(db).await?;
        }
    }
    for mut workflow in store::workflows::list(db, all).await?.items {
        workflow.spec = assumed.workflows.get(&workflow.name).cloned().unwrap_or(workflow.spec);
        let mut references = workflow.spec.when.iter().flat_map(|when| when.references());
        if references.any(|reference| reference == Reference::Tenant(name.to_string())) {
            let why = format!(
                "The condition of the workflow {} names it. Change that first.",
                workflow.name
            );
            return Err(Error::conflict(why));
        }
        drop(references);
        if leave(&mut workflow.spec.matches.tenants, "workflow", &workflow.name)? {
            store::workflows::revise(db, &workflow, caller.name()).await?;
            entry("workflow.changed", &workflow.name).write(db).await?;
        }
    }
    Ok(())
}
