//! Today's set-up as objects that `apply` takes, and that change nothing when it does.

use serde_json::{Value, json};

use super::tenant;
use crate::{
    access::{Caller, Scope},
    app::{App, Paging},
    domain::{
        admission::shipped,
        formats::yaml,
        tenancy::declared::{Kind, Namespace, Within},
        values::names::slug,
    },
    error::Result,
    store::{self, Db, audit, namespaces::NamespaceFilter},
};

/// The objects of one file.
pub(crate) struct File {
    /// Without its ending, such as `tenants/search`.
    pub path: String,
    pub objects: Vec<Value>,
}

/// All of it as one text.
pub(crate) async fn export(app: &App, caller: &Caller) -> Result<String> {
    caller.for_files().must_oversee()?;
    let db = &mut *app.db().await?;
    let mut text = String::new();
    today(db, |file| {
        text.push_str("---\n");
        text.push_str(yaml::write_all(&file.objects).trim_start_matches("---\n"));
        Ok(())
    })
    .await?;
    audit::record(caller.name(), "download.declared", "leasehold.yaml").write(db).await?;
    Ok(text)
}

/// Leaves out credentials, what ends by itself, and the guardrails that are as they ship.
pub(crate) async fn today(db: &mut Db, mut write: impl FnMut(File) -> Result<()>) -> Result<()> {
    let all = &Paging::all();
    let mut one = |kind: Kind, name: &str, spec: Value| {
        let path = format!("{}s/{name}", kind.to_string().to_lowercase());
        write(File { path, objects: vec![kind.object(name, spec)] })
    };
    for guardrail in store::guardrails::list(db, all).await?.items {
        if shipped::named(&guardrail.name).is_none_or(|shipped| shipped.spec != guardrail.spec) {
            one(Kind::Guardrail, &guardrail.name, json!(guardrail.spec))?;
        }
    }
    let profiles = store::profiles::list(db, all).await?.items;
    for profile in &profiles {
        one(Kind::Profile, &profile.name, json!(profile.spec))?;
    }
    for tenant in store::tenants::list(db, Scope::SYSTEM, &Default::default(), all).await?.items {
        one(Kind::Tenant, &tenant.name, tenant::spec_of(&tenant))?;
    }
    for workflow in store::workflows::list(db, all).await?.items {
        one(Kind::Workflow, &workflow.name, json!(workflow.spec))?;
    }
    for channel in store::channels::all(db).await? {
        let spec =
            json!({"kind": channel.kind, "topics": channel.topics, "tenants": channel.tenants});
        one(Kind::Channel, &channel.name, spec)?;
    }
    for cluster in store::clusters::list(db, all).await?.items {
        let name = &cluster.name;
        let mut objects = vec![Kind::Cluster.object(name, json!(cluster.settings))];
        for installation in store::installations::list(db, Some(name), None).await? {
            if let Some(wanted) = installation.wanted {
                let spec = json!({"cluster": name, "version": wanted.version, "rbac_only": wanted.rbac_only});
                objects.push(Kind::Operator.object(&installation.operator, spec));
            }
        }
        write(File { path: format!("clusters/{name}"), objects })?;
    }
    for record in
        store::namespaces::list(db, Scope::SYSTEM, &NamespaceFilter::default(), all).await?.items
    {
        let life = &record.life;
        if life.ephemeral.is_some() || life.deletes_at.is_some() || life.let_go {
            continue;
        }
        let spec = store::revisions::current(db, &record).await?.spec;
        let latest = profiles.iter().find(|profile| profile.name == record.profile);
        let mut objects = vec![
            Kind::Namespace
                .object(&record.name, Namespace::spec_of(&record.cluster, &spec, latest)),
        ];
        for within in Within::all_in(&record.cluster, &spec) {
            objects.push(within.kind().object(&slug(&within.label()), within.spec()));
        }
        write(File { path: format!("namespaces/{}", record.label()), objects })?;
    }
    Ok(())
}
