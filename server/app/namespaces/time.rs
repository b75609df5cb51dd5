//! What happens to a namespace when a time in it comes: a grant ends, a reminder goes out, it
//! freezes, it is deleted.

use chrono::Utc;

use super::{Address, direct, tell};
use crate::{
    access::Scope,
    app::{App, requests},
    domain::{
        bundles::Occasion,
        moment,
        notices::notice::Topic,
        values::names::{SYSTEM, UserName},
    },
    error::Result,
    store::{
        self, audit,
        namespaces::{Namespace, Phase},
    },
};

pub(in crate::app) async fn pass_time(app: &App, found: &Namespace) -> Result<()> {
    let mut tx = app.begin().await?;
    let db = &mut *tx;
    let at = Address { cluster: found.cluster.clone(), namespace: found.name.clone() };
    let (namespace, now) = (direct::locked(db, Scope::SYSTEM, &at).await?, Utc::now());
    let Some(since) =
        namespace.due_at.filter(|due| *due <= now && namespace.phase == Phase::Active)
    else {
        return Ok(());
    };
    let current = store::revisions::current(db, &namespace).await?;
    let mut spec = current.spec.clone();
    let (due, label, mut causes) = (spec.pass(since, now), namespace.label(), Vec::new());
    let record = |action| audit::record(SYSTEM, action, &label).tenant(&namespace.tenant);

    for grant in &due.grants {
        let cause = match grant.extra {
            Some(_) => format!("The extra rules of {} ended", grant.subject),
            None => format!("The {} grant of {} ended", grant.role, grant.subject),
        };
        record("grant.ended").before(grant).write(db).await?;
        tell(
            db,
            &namespace,
            Topic::GrantEnded,
            format!("{cause} in {label}"),
            "",
            vec![grant.subject.hat()],
        )
        .await?;
        causes.push(cause);
    }
    for exception in &due.exceptions {
        let cause = format!("The exception from {} ended", exception.guardrail);
        record("exception.ended").before(exception).write(db).await?;
        tell(db, &namespace, Topic::ExceptionEnded, format!("{cause} in {label}"), "", Vec::new())
            .await?;
        causes.push(cause);
    }
    for connection in &due.connections {
        let cause = format!("The {connection} ended");
        record("connection.ended").before(connection).write(db).await?;
        let is_told_by_peer = connection.from.tenant == connection.to.tenant
            && connection.from.namespace == namespace.name;
        if !is_told_by_peer {
            tell(db, &namespace, Topic::ConnectionEnded, cause.clone(), "", Vec::new()).await?;
        }
        causes.push(cause);
    }
    if due.delete && spec.life.ephemeral.is_some() {
        causes.push("It is ephemeral, and has reached its end".into());
    }
    if let Some(end) = spec.life.ends_at.filter(|_| due.remind) {
        let text = "It will then be frozen. Request an extension to keep using it.";
        tell(
            db,
            &namespace,
            Topic::NamespaceEnding,
            format!("{label} ends on {}", moment(&end)),
            text,
            Vec::new(),
        )
        .await?;
    }
    if due.ended {
        record("namespace.frozen").write(db).await?;
        let text = "Its pods and volumes stay. Request an extension to write to it again.";
        tell(
            db,
            &namespace,
            Topic::NamespaceFrozen,
            format!("{label} has ended and is frozen"),
            text,
            Vec::new(),
        )
        .await?;
        causes.push("Frozen at its end date".into());
    }

    store::namespaces::set_due(db, namespace.id, spec.next_due(now)).await?;
    direct::revise(
        db,
        &namespace,
        &current,
        spec,
        Occasion::direct(causes.join(". "), &UserName::system(), now),
    )
    .await?;
    if due.ended && !namespace.life.protected {
        requests::open_release(db, &namespace).await?;
    }
    if due.delete {
        record("namespace.deleting").write(db).await?;
        store::namespaces::set_phase(db, &namespace, Phase::Deleting).await?;
    }
    tx.commit().await?;
    requests::refresh(app, requests::about(&namespace)).await;
    Ok(())
}
