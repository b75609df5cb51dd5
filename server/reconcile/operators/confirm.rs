//! Asks the API server what an operator can and cannot do.

use std::time::Duration;

use futures::future::try_join_all;

use crate::{
    cluster::{Client, Fault},
    domain::operators::catalogue::{self, Answer, Probe},
    store::installations::Installation,
};

/// The authoriser learns of a binding a moment after it is written, so a surprise is asked again.
const TRIES: u32 = 4;
const PAUSE: Duration = Duration::from_millis(250);
const AT_ONCE: usize = 16;

pub async fn ask(
    client: &Client,
    record: &Installation,
    probes: &[Probe],
) -> Result<Vec<Answer>, Fault> {
    let mut newest_first: Vec<_> = record.to_watch.iter().collect();
    newest_first.sort_by_key(|namespace| record.watched.contains(namespace));
    let mut answers = catalogue::questions(probes, &newest_first);
    for attempt in 0..TRIES {
        let mut open: Vec<_> =
            answers.iter_mut().filter(|it| attempt == 0 || it.allowed != it.expected).collect();
        if attempt > 0 && !open.is_empty() {
            tokio::time::sleep(PAUSE).await;
        }
        for batch in open.chunks_mut(AT_ONCE) {
            let verdicts = try_join_all(
                batch.iter().map(|question| client.allows(question)).collect::<Vec<_>>(),
            )
            .await?;
            batch.iter_mut().zip(verdicts).for_each(|(answer, allowed)| answer.allowed = allowed);
        }
    }
    Ok(answers)
}
