//! What becomes of the credentials that a person made, once they lose the role that let them.

use crate::{
    domain::{
        listed, moment,
        values::names::{TenantName, UserName},
    },
    error::Result,
    store::{Db, audit, credentials::made},
};

const MOST_NAMED: usize = 50;

/// Ends the tokens of the automation accounts that `maker` made in tenants which they do not
/// govern, and says so. To be called once their new roles are stored.
pub(in crate::app) async fn end_automation_tokens(
    db: &mut Db,
    actor: &UserName,
    maker: &UserName,
) -> Result<Vec<String>> {
    let mut sentences = Vec::new();
    for account in made::delete_automation_tokens(db, maker).await? {
        let sentence = format!(
            "The tokens of the automation account {} have ended, because {maker} made them.",
            account.name
        );
        audit::record(actor, "token.revoked", &account.name)
            .tenant(&account.tenant)
            .after(&sentence)
            .write(db)
            .await?;
        sentences.push(sentence);
    }
    Ok(sentences)
}

/// The ServiceAccount tokens that `taker` got, in one tenant or in all. Kubernetes cannot revoke
/// one by itself.
pub(in crate::app) async fn service_account_tokens(
    db: &mut Db,
    taker: &UserName,
    tenant: Option<&TenantName>,
) -> Result<Vec<String>> {
    let tokens = made::service_account_tokens(db, taker, tenant).await?;
    let in_words = |token: &made::ServiceAccountToken| {
        format!(
            "The token that {taker} took of the ServiceAccount {} in {} stays valid until {}. \
             Delete the ServiceAccount to end it.",
            token.service_account,
            token.namespace,
            moment(&token.expires_at)
        )
    };
    Ok(tokens.iter().map(in_words).collect())
}

/// Every credential of `maker`'s making that stays when their account is disabled, and how to end
/// it.
pub(in crate::app) async fn lasting(db: &mut Db, maker: &UserName) -> Result<Vec<String>> {
    let mut sentences = service_account_tokens(db, maker, None).await?;
    let accounts = made::passwords_set_by(db, maker).await?;
    if !accounts.is_empty() {
        let mut names = listed(accounts.iter().take(MOST_NAMED));
        if accounts.len() > MOST_NAMED {
            names += &format!(" and {} more", accounts.len() - MOST_NAMED);
        }
        sentences.push(format!(
            "These accounts stay, and {maker} gave each a password: {names}. Reset or disable any \
             that {maker} could sign in to."
        ));
    }
    for cluster in made::ingest_tokens_of(db, maker).await? {
        sentences.push(format!(
            "The ingest token of the cluster {cluster} stays, and {maker} made it. Replace it."
        ));
    }
    Ok(sentences)
}
