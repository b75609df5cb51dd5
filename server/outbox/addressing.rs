//! Makes out a delivery for each channel and person that a new notice is for.

use crate::{
    app::App,
    error::Result,
    store::{self, deliveries::Receiver},
};

const BATCH: i64 = 500;

pub async fn address_next(app: &App, by_mail: bool) -> Result<()> {
    let mut tx = app.begin().await?;
    let notices = store::notices::take_unaddressed(&mut tx, BATCH).await?;
    if !notices.is_empty() {
        let channels = store::channels::all(&mut tx).await?;
        let people =
            if by_mail { store::users::reachable_by_mail(&mut tx).await? } else { Vec::new() };
        let people: Vec<_> = people.into_iter().map(|user| (user.hats(), user.name)).collect();
        for notice in notices {
            let channels = channels.iter().filter(|channel| channel.takes(&notice));
            let people = people.iter().filter(|(hats, _)| notice.is_for(hats));
            let mut receivers: Vec<_> =
                channels.map(|channel| Receiver::Channel(&channel.name)).collect();
            receivers.extend(people.map(|(_, name)| Receiver::Account(name)));
            if !receivers.is_empty() {
                store::deliveries::insert(&mut tx, notice.id, &receivers).await?;
            }
        }
    }
    Ok(tx.commit().await?)
}
