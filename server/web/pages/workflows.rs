//! Workflows and their editor.

use serde_json::Value;
use strum::VariantArray;

use super::prelude::*;
use crate::{
    app::workflows::{self, WorkflowView},
    domain::{
        formats::input,
        requests::{Kind, WorkflowSpec},
        values::names::WorkflowName,
    },
};

/// One more than a workflow may have, so that the limit is refused in its own words.
const MOST_ROWS: usize = 11;

pub fn routes() -> Vec<Route> {
    vec![
        get("/workflows", list),
        form_at("/new/workflow", create),
        form_at("/workflows/{workflow}", edit),
        post("/workflows/{workflow}/delete", delete),
    ]
}

async fn list(visit: Visit, form: Form, paging: Paging) -> Reply {
    let mut found = workflows::list(&visit.app, &visit.caller, &paging).await?;
    found.items.sort_by_key(|view| std::cmp::Reverse(view.workflow.spec.priority));
    render!(visit, form, "workflows/list.html", workflows: Page<WorkflowView> = found)
}

/// The rows of the editor that have anything in them.
fn filled_rows(form: &Form) -> Vec<usize> {
    let parts = [
        "name",
        "approvers.users",
        "approvers.groups",
        "approvers.tenant_owners",
        "approvers.admins",
    ];
    (0..MOST_ROWS)
        .filter(|row| parts.iter().any(|part| form.flag(&format!("stages.{row}.{part}"))))
        .collect()
}

fn stage(form: &Form, row: usize) -> Result<Value> {
    let name = |part: &str| format!("stages.{row}.{part}");
    let approvers = json!({
        "users": form.words(&name("approvers.users")),
        "groups": form.lines(&name("approvers.groups")),
        "tenant_owners": form.flag(&name("approvers.tenant_owners")),
        "admins": form.flag(&name("approvers.admins")),
    });
    Ok(
        json!({"name": form.value(&name("name")), "approvers": approvers, "required": form.number(&name("required"))?}),
    )
}

fn typed(form: &Form) -> Result<WorkflowSpec> {
    let rows = filled_rows(form);
    let matches = json!({
        "kinds": form.words("match.kinds"),
        "tenants": form.words("match.tenants"),
        "cluster_labels": form.map("match.cluster_labels")?,
    });
    let spec = read::<WorkflowSpec>(json!({
        "priority": form.number("priority")?,
        "match": matches,
        "when": form.value("when"),
        "stages": rows.iter().map(|row| stage(form, *row)).collect::<Result<Vec<_>>>()?,
        "allow_self_approval": form.flag("allow_self_approval"),
    }));
    spec.and_then(|spec| spec.check().map(|()| spec)).map_err(|error| at_rows(error, &rows))
}

/// An emptied row is no stage, so a stage's number is not always its row's.
fn at_rows(mut error: Error, rows: &[usize]) -> Error {
    if let Error::Invalid(faults) = &mut error {
        for fault in faults {
            let place = fault.field.strip_prefix("stages.").and_then(|rest| rest.split_once('.'));
            if let Some((row, part)) = place
                .and_then(|(stage, part)| Some((rows.get(stage.parse::<usize>().ok()?)?, part)))
            {
                fault.field = format!(
                    "stages.{row}.{}",
                    if part == "approvers" { "approvers.users" } else { part }
                );
            }
        }
    }
    error
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    caller.must_be_admin()?;
    form.start_with(&WorkflowSpec::fallback());
    let input = input::both(form.name::<WorkflowName>(), typed(&form));
    let create = async |(name, spec)| {
        must_be_free(&name, workflows::get(app, caller, &name).await)?;
        workflows::put(app, caller, &name, spec).await
    };
    match form.attempt(input, create).await? {
        Some(view) => {
            visit.done(format!("/workflows/{}", view.workflow.name), "The workflow is created.")
        }
        None => editor(&visit, &form, None),
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<WorkflowName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let stored = workflows::get(app, caller, &name).await?;
    form.start_with(&stored.workflow.spec);
    match form
        .attempt(typed(&form), async |spec| workflows::put(app, caller, &name, spec).await)
        .await?
    {
        Some(_) => visit.done(
            format!("/workflows/{name}"),
            "Saved. Requests under way keep the workflow that they started with.",
        ),
        None => editor(&visit, &form, Some(stored)),
    }
}

fn editor(visit: &Visit, form: &Form, stored: Option<WorkflowView>) -> Reply {
    let filled = filled_rows(form).last().map_or(0, |last| last + 1);
    render!(visit, form, "workflows/edit.html", stored: Option<WorkflowView> = stored, filled: usize = filled)
}

async fn delete(visit: Visit, mut form: Form, At(name): At<WorkflowName>) -> Reply {
    match form
        .attempt(Ok(()), async |()| workflows::delete(&visit.app, &visit.caller, &name).await)
        .await?
    {
        Some(()) => visit.done("/workflows", format!("The workflow {name} is deleted.")),
        None => list(visit, form, Paging::all()).await,
    }
}
