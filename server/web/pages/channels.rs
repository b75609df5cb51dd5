//! The form of a channel.

use serde_json::Value;
use strum::VariantArray;

use super::{
    notices,
    prelude::*,
    saves::{self, Edited},
};
use crate::{
    app::channels,
    domain::{
        notices::{
            channel::{Channel, ChannelKind},
            notice::Topic,
        },
        values::names::ChannelName,
    },
};

pub fn routes() -> Vec<Route> {
    vec![
        form_at("/new/channel", create),
        form_at("/notices/channels/{channel}", edit),
        post("/notices/channels/{channel}/delete", delete),
    ]
}

fn typed(form: &Form) -> Value {
    json!({
        "url": form.value("url"),
        "secret": form.value("secret"),
        "topics": form.words("topics"),
        "tenants": form.words("tenants"),
    })
}

async fn create(visit: Visit, mut form: Form) -> Reply {
    visit.caller.must_be_admin()?;
    let mut fields = typed(&form);
    (fields["name"], fields["kind"]) = (json!(form.value("name")), json!(form.value("kind")));
    match form
        .attempt(read(fields), async |new| channels::create(&visit.app, &visit.caller, new).await)
        .await?
    {
        Some(view) => visit.done(
            notices::PATH,
            format!("The channel {} is added. Send it a test.", view.channel.name),
        ),
        None => editor(&visit, &form, None),
    }
}

async fn edit(visit: Visit, mut form: Form, At(name): At<ChannelName>) -> Reply {
    let (app, caller) = (&visit.app, &visit.caller);
    let stored = channels::get(app, caller, &name).await?.channel;
    let caller = &form.edit(caller, &stored, &stored);
    saves::fill_to_restore(&visit, &mut form, Edited::Channel(name.clone()), Value::clone).await?;
    match form
        .attempt(read(typed(&form)), async |patch| {
            channels::update(app, caller, &name, patch).await
        })
        .await?
    {
        Some(_) => visit.done(notices::PATH, format!("The channel {name} is saved.")),
        None => editor(&visit, &form, Some(stored)),
    }
}

fn editor(visit: &Visit, form: &Form, stored: Option<Channel>) -> Reply {
    let topics = Topic::offered().collect();
    render!(visit, form, "notices/channel.html", stored: Option<Channel> = stored, topics: Vec<Topic> = topics)
}

async fn delete(visit: Visit, mut form: Form, At(name): At<ChannelName>) -> Reply {
    if visit.asks_first(&form) {
        visit.caller.must_be_admin()?;
        let waiting = channels::get(&visit.app, &visit.caller, &name).await?.backlog.retrying;
        return Confirmation::of(format!("Delete the channel {name}"), notices::PATH)
            .says("It gets no more notices. Its URL, its secret and its deliveries are deleted.")
            .says_if(waiting > 0, format!("Deliveries that are still being retried: {waiting}."))
            .show(&visit, &form);
    }
    let deleted = form
        .attempt(Ok(()), async |()| channels::delete(&visit.app, &visit.caller, &name).await)
        .await?;
    notices::back(visit, form, deleted.map(|()| format!("The channel {name} is deleted."))).await
}
