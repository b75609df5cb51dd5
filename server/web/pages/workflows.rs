//! Workflows and their editor.

use serde_json::Value;
use strum::VariantArray;

use super::{
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::{
        requests::{self, Matched, Matches, Selection},
        workflows::{self, WorkflowView},
    },
    domain::{
        formats::input,
        requests::{Kind, USUAL, WorkflowSpec},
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

/// The fields that say which requests get it.
fn selection(form: &Form) -> Result<Value> {
    let matches = json!({
        "kinds": form.words("match.kinds"),
        "tenants": form.words("match.tenants"),
        "cluster_labels": form.map("match.cluster_labels")?,
    });
    Ok(json!({"match": matches, "when": form.value("when")}))
}

/// Adds the usual condition whose button was pressed to the one that is typed.
fn add_usual_condition(form: &mut Form) {
    let pressed = USUAL.iter().find(|usual| form.value("check") == Some(usual.title));
    let Some(added) = pressed.map(|usual| usual.source) else { return };
    let both = match form.value("when") {
        Some(typed) => format!("{}\n&& {}", as_operand(typed), as_operand(added)),
        None => added.into(),
    };
    form.set("when", &both);
}

/// `&&` binds tighter than `||` and `? :`, and a comment would swallow what follows on its line.
fn as_operand(condition: &str) -> String {
    if condition.contains("//") {
        return format!("({condition}\n)");
    }
    let binds_loosely = condition.contains("||") || condition.contains(':');
    if binds_loosely { format!("({condition})") } else { condition.into() }
}

fn typed(form: &Form) -> Result<WorkflowSpec> {
    let rows = filled_rows(form);
    let mut fields = selection(form)?;
    fields["priority"] = form.number("priority")?.into();
    fields["stages"] = rows.iter().map(|row| stage(form, *row)).collect::<Result<_>>()?;
    fields["allow_self_approval"] = form.flag("allow_self_approval").into();
    let spec = read::<WorkflowSpec>(fields);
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
    add_usual_condition(&mut form);
    let input = input::both(form.name::<WorkflowName>(), typed(&form));
    let create = async |(name, spec)| {
        must_be_free(&name, workflows::get(app, caller, &name).await)?;
        workflows::put(app, caller, &name, spec).await
    };
    match form.attempt(input, create).await? {
        Some(view) => {
            visit.done(format!("/workflows/{}", view.workflow.name), "The workflow is created.")
        }
        None => editor(&visit, &form, None).await,
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<WorkflowName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let stored = workflows::get(app, caller, &name).await?;
    let caller = &form.edit(caller, &stored.workflow, &stored.workflow.spec);
    saves::fill_to_restore(&visit, &mut form, Edited::Workflow(name.clone()), WorkflowSpec::clone)
        .await?;
    add_usual_condition(&mut form);
    match form
        .attempt(typed(&form), async |spec| workflows::put(app, caller, &name, spec).await)
        .await?
    {
        Some(_) => visit.done(
            format!("/workflows/{name}"),
            "Saved. Requests under way keep the workflow that they started with.",
        ),
        None => editor(&visit, &form, Some(stored)).await,
    }
}

async fn editor(visit: &Visit, form: &Form, stored: Option<WorkflowView>) -> Reply {
    let rows_of = |form: &Form| filled_rows(form).last().map_or(0, |last| last + 1);
    // Whatever is wrong with the selection is marked at its input already.
    let mut matches = None;
    if let Ok(selection) = selection(form).and_then(read::<Selection>) {
        matches = match requests::matches(&visit.app, &visit.caller, selection).await {
            Err(Error::Invalid(_)) => None,
            found => Some(found?),
        };
    }
    render!(
        visit,
        form,
        "workflows/edit.html",
        stored: Option<WorkflowView> = stored,
        has_stages: bool = rows_of(form) > 0,
        filled: usize = rows_of(form).max(form.compared_with().map_or(0, rows_of)),
        matches: Option<Matches> = matches,
    )
}

fn holding(matched: &[Matched]) -> usize {
    matched.iter().filter(|request| request.error.is_none()).count()
}

async fn delete(visit: Visit, mut form: Form, At(name): At<WorkflowName>) -> Reply {
    if visit.asks_first(&form) {
        visit.caller.must_be_admin()?;
        workflows::get(&visit.app, &visit.caller, &name).await?;
        return Confirmation::of(
            format!("Delete the workflow {name}"),
            format!("/workflows/{name}"),
        )
        .says("New requests that it would match get the next workflow that matches, or one admin.")
        .says("Requests under way keep it. Its revisions are deleted with it.")
        .show(&visit, &form);
    }
    match form
        .attempt(Ok(()), async |()| workflows::delete(&visit.app, &visit.caller, &name).await)
        .await?
    {
        Some(()) => visit.done("/workflows", format!("The workflow {name} is deleted.")),
        None => list(visit, form, Paging::all()).await,
    }
}
