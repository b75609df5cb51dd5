//! Keeps the sums of what is promised and used on a cluster, for the fleet's page.

use super::context::Context;
use crate::{
    app::loops::{Job, Next},
    error::Result,
    store,
};

pub async fn run(context: Context) {
    let tally = context.new_loop(Job::Tally);
    loop {
        let next = tally.turn(add_up(&context)).await;
        tally.wait(next).await;
    }
}

async fn add_up(context: &Context) -> Result<Next> {
    let db = &mut *context.db().await?;
    let tally = store::charges::of_cluster(db, &context.cluster).await?;
    store::fleet::set_tally(db, &context.cluster, &tally).await?;
    Ok(None)
}
