//! Takes the namespaces that are behind from Postgres, and gives each a pass, several at a time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    task::{Id, JoinError, JoinSet},
};
use uuid::Uuid;

use super::pass;
use crate::{
    error::Result,
    reconcile::{
        context::Context,
        history::History,
        metrics::{Subject, measured},
    },
    store::{self, namespaces::Namespace},
};

const AT_ONCE: usize = 16;
/// The timer behind NOTIFY, which also starts retries.
const POLL: Duration = Duration::from_millis(500);

pub async fn run(context: Context, history: History, wake: Arc<Notify>) {
    let mut passes = JoinSet::new();
    let mut busy: HashMap<Id, Uuid> = HashMap::new();
    loop {
        while let Some(ended) = passes.try_join_next_with_id() {
            busy.remove(&task_id(ended));
        }
        let behind = next(&context, &busy).await.unwrap_or_else(|error| {
            let cluster = &context.cluster;
            tracing::warn!(%cluster, error = error.for_log(), "cannot read the work");
            Vec::new()
        });
        for record in behind {
            let id = record.id;
            let task = passes.spawn(one_pass(context.clone(), history.clone(), record));
            busy.insert(task.id(), id);
        }
        tokio::select! {
            Some(ended) = passes.join_next_with_id() => {
                busy.remove(&task_id(ended));
            }
            () = wake.notified(), if busy.len() < AT_ONCE => {}
            () = tokio::time::sleep(POLL) => {}
        }
    }
}

async fn next(context: &Context, busy: &HashMap<Id, Uuid>) -> Result<Vec<Namespace>> {
    let taken: Vec<_> = busy.values().copied().collect();
    let room = AT_ONCE - taken.len();
    Ok(store::sync::work(&mut *context.db().await?, &context.cluster, &taken, room).await?)
}

fn task_id(ended: Result<(Id, ()), JoinError>) -> Id {
    match ended {
        Ok((id, ())) => id,
        Err(panic) => panic.id(),
    }
}

async fn one_pass(context: Context, history: History, record: Namespace) {
    let pass = pass::run(&context, &history, &record);
    if measured(&context.cluster, Subject::Namespace, &record.name, pass).await.is_err() {
        // The back-off could not be stored, so it is served here.
        tokio::time::sleep(POLL * 2).await;
    }
}
