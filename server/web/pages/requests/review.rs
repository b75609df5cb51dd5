//! Deciding requests, one at a time or many from the inbox.

use crate::{
    app::requests::{
        self, Decided, Decision, EndingState, RequestFilter, RequestReport, RequestView, Verdict,
        WaitingFor,
    },
    domain::requests::{Kind, RequestId, Source, State},
    web::pages::prelude::*,
};

#[derive(serde::Deserialize)]
struct Pressed {
    verdict: Verdict,
}

/// The button that was pressed. On a page, a refusal always comes with its reason.
fn verdict(form: &Form) -> Result<Verdict> {
    match read::<Pressed>(json!({"verdict": form.value("verdict")}))?.verdict {
        Verdict::Reject if !form.flag("comment") => {
            Err(Error::invalid("comment", "Say why it is rejected."))
        }
        verdict => Ok(verdict),
    }
}

fn in_words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Approve => "You approved",
        Verdict::Reject => "You rejected",
        Verdict::RequestChanges => "You asked for changes to",
        Verdict::Withdraw => "You withdrew",
    }
}

pub async fn review(visit: Visit, mut form: Form, At(id): At<RequestId>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    if visit.asks_first(&form) && form.value("verdict") == Some("withdraw") {
        let summary = requests::get(app, caller, id).await?.request.terms.summary;
        return Confirmation::of("Withdraw the request", &visit.path)
            .says(format!("This closes “{summary}” for good, with any approvals that it has."))
            .show(&visit, &form);
    }
    let done = if form.value("verdict") == Some("comment") {
        let comment = async |comment| {
            requests::comment(app, caller, id, comment).await.map(|()| "You commented on")
        };
        form.attempt(read(json!({"comment": form.value("comment")})), comment).await?
    } else {
        let decision = read::<Decision>(
            json!({"digest": form.value("digest"), "comment": form.value("comment")}),
        );
        let decide = async |(verdict, decision)| {
            requests::decide(app, caller, id, verdict, decision).await.map(|_| in_words(verdict))
        };
        form.attempt(verdict(&form).and_then(|verdict| Ok((verdict, decision?))), decide).await?
    };
    if let Some(what) = done {
        return visit.done(format!("/requests/{id}"), format!("{what} this request."));
    }
    let report = requests::report(app, caller, id).await?;
    // The page refreshes itself with the digest that it was opened with.
    let opened = form.value("opened").unwrap_or(&report.detail.request.terms.digest).to_owned();
    render!(
        visit,
        form,
        "requests/review.html",
        report: RequestReport = report,
        opened: String = opened,
    )
}

pub async fn inbox(visit: Visit, mut form: Form, paging: Paging) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let chosen = form.lines("requests").into_iter().filter_map(|chosen| chosen.split_once(' '));
    let chosen: Vec<_> = chosen
        .map(|(id, digest)| json!({"id": id.parse::<i64>().ok(), "digest": digest}))
        .collect();
    let bulk = json!({"verdict": form.value("verdict"), "requests": chosen, "comment": form.value("comment")});
    let input = verdict(&form).and_then(|verdict| Ok((verdict, read(bulk)?)));
    let decide =
        async |(verdict, bulk)| Ok((verdict, requests::decide_all(app, caller, bulk).await?));
    let mut outcomes = Vec::new();
    if let Some((verdict, decided)) = form.attempt(input, decide).await? {
        if decided.iter().all(|one| one.error.is_none()) {
            return visit.done(
                "/inbox",
                format!("{} {}.", in_words(verdict), show::counted(decided.len(), "request")),
            );
        }
        outcomes = decided;
    }
    let mine = RequestFilter { waiting: Some(WaitingFor::Me), ..RequestFilter::default() };
    let waiting = requests::list(app, caller, &mine, &paging).await?;
    render!(visit, form, "requests/inbox.html", requests: Page<RequestView> = waiting, outcomes: Vec<Decided> = outcomes)
}
