//! What owners and admins do to a namespace without a request.

use super::{namespaces::view, prelude::*};
use crate::{
    app::namespaces::{self, AccountToken, Address, GrantView, NamespaceView, Pause, Protection},
    domain::{
        bundles::allows,
        requests::RequestId,
        values::names::{GuardrailName, OperatorName},
    },
    web::extract::Within,
};

const NEEDS_A_REQUEST: &str = "To get it back, someone must request it again.";

pub fn routes() -> Vec<Route> {
    vec![
        post("/clusters/{cluster}/namespaces/{namespace}/grants/{id}/revoke", revoke),
        post(
            "/clusters/{cluster}/namespaces/{namespace}/operators/{operator}/revoke",
            revoke_operator,
        ),
        post("/clusters/{cluster}/namespaces/{namespace}/protection", protect),
        post("/clusters/{cluster}/namespaces/{namespace}/restore", restore),
        post("/clusters/{cluster}/namespaces/{namespace}/pause", pause),
        post("/clusters/{cluster}/namespaces/{namespace}/tokens", account_token),
        post(
            "/clusters/{cluster}/namespaces/{namespace}/exceptions/{guardrail}/end",
            end_exception,
        ),
    ]
}

/// Does one thing, and returns to the namespace's page.
async fn act(
    visit: Visit,
    mut form: Form,
    at: Address,
    done: &str,
    act: impl AsyncFnOnce(&Visit, &Address) -> Result<()>,
) -> Reply {
    match form.attempt(Ok(()), async |()| act(&visit, &at).await).await? {
        Some(()) => visit.done(at.path(), done),
        None => Box::pin(view(visit, form, At(at))).await,
    }
}

/// The namespace, for someone who may take things from it.
async fn governed(visit: &Visit, at: &Address) -> Result<NamespaceView> {
    let view = namespaces::get(&visit.app, &visit.caller, at).await?;
    visit.caller.must_govern(&view.summary.tenant)?;
    Ok(view)
}

async fn revoking(visit: &Visit, at: &Address, request: RequestId) -> Result<Confirmation> {
    let view = governed(visit, at).await?;
    let question = match view.grants.iter().find(|grant| grant.request == Some(request)) {
        Some(GrantView { subject, role, .. }) => Confirmation::of("Revoke the grant", at.path())
            .says(format!(
                "The grant that lets {subject} {} in {} ends.",
                allows(role),
                at.namespace
            )),
        None => {
            let connections = namespaces::report(&visit.app, &visit.caller, at).await?.connections;
            let made = connections.iter().find(|connection| connection.request == Some(request));
            let connection = made.ok_or(Error::NotFound("grant"))?;
            Confirmation::of("Revoke the connection", at.path())
                .says(format!("The {connection} ends, in both namespaces."))
        }
    };
    Ok(question.says(NEEDS_A_REQUEST))
}

async fn revoke(visit: Visit, form: Form, Within(at, id): Within<RequestId>) -> Reply {
    if visit.asks_first(&form) {
        return Box::pin(revoking(&visit, &at, id)).await?.show(&visit, &form);
    }
    let done = if form.flag("connection") {
        "The connection is revoked."
    } else {
        "The grant is revoked."
    };
    act(visit, form, at, done, async |visit, at| {
        namespaces::revoke(&visit.app, &visit.caller, at, id).await
    })
    .await
}

async fn revoke_operator(
    visit: Visit,
    form: Form,
    Within(at, name): Within<OperatorName>,
) -> Reply {
    if visit.asks_first(&form) {
        let view = governed(&visit, &at).await?;
        let granted = view.operators.get(&name).ok_or(Error::NotFound("operator here"))?;
        let stranded = "Its custom resources stay, and nothing runs their finalizers or cleans up \
            after them. Delete them first if you no longer need them.";
        return Confirmation::of(format!("Revoke the operator {name}"), at.path())
            .says(format!("It stops serving {}, and loses its rights there.", at.namespace))
            .says_if(granted.offer.has_kinds, stranded)
            .says(NEEDS_A_REQUEST)
            .show(&visit, &form);
    }
    let revoke = async |visit: &Visit, at: &Address| {
        namespaces::revoke_operator(&visit.app, &visit.caller, at, &name).await
    };
    act(visit, form, at, "The operator is revoked. Its custom resources stay.", revoke).await
}

async fn end_exception(visit: Visit, form: Form, Within(at, name): Within<GuardrailName>) -> Reply {
    if visit.asks_first(&form) {
        governed(&visit, &at).await?;
        return Confirmation::of("End the exception", at.path())
            .says(format!("The guardrail {name} is in force again in {}.", at.namespace))
            .says("What runs goes on running, but may be refused when it restarts.")
            .says(NEEDS_A_REQUEST)
            .show(&visit, &form);
    }
    let done = format!("The guardrail {name} is in force again.");
    act(visit, form, at, &done, async |visit, at| {
        namespaces::end_exception(&visit.app, &visit.caller, at, &name).await
    })
    .await
}

async fn protect(visit: Visit, form: Form, At(at): At<Address>) -> Reply {
    let protected = form.flag("protected");
    let done = if protected {
        "It is protected from release."
    } else {
        "It is no longer protected from release."
    };
    act(visit, form, at, done, async |visit, at| {
        namespaces::protect(&visit.app, &visit.caller, at, Protection { protected }).await
    })
    .await
}

async fn pause(visit: Visit, form: Form, At(at): At<Address>) -> Reply {
    let paused = form.flag("paused");
    let done = if paused { "It is paused." } else { "It is resumed." };
    act(visit, form, at, done, async |visit, at| {
        namespaces::pause(&visit.app, &visit.caller, at, Pause { paused }).await
    })
    .await
}

async fn restore(visit: Visit, form: Form, At(at): At<Address>) -> Reply {
    act(visit, form, at, "Its release is called off.", async |visit, at| {
        namespaces::restore(&visit.app, &visit.caller, at).await
    })
    .await
}

async fn account_token(visit: Visit, mut form: Form, At(at): At<Address>) -> Reply {
    let input = read(
        json!({"service_account": form.value("service_account"), "expires_in": form.value("expires_in")}),
    );
    match form
        .attempt(input, async |new| {
            namespaces::account_token(&visit.app, &visit.caller, &at, new).await
        })
        .await?
    {
        Some(issued) => {
            render!(visit, form, "namespaces/token.html", path: String = at.path(), issued: AccountToken = issued)
        }
        None => Box::pin(view(visit, form, At(at))).await,
    }
}
