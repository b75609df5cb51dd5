//! Checks the credential with which Leasehold reaches a cluster, and makes one.

use secrecy::{ExposeSecret, SecretString};

use crate::{
    app::App,
    cluster::{Client, Fault, account},
    domain::{
        clusters::{Capabilities, Credential},
        formats::yaml,
        listed,
        values::names::NamespaceName,
    },
    error::{Error, Result},
};

/// A credential that has all the rights that Leasehold needs, and the cluster that it leads to.
pub(super) struct Reached {
    pub credential: Credential,
    pub capabilities: Capabilities,
    pub uid: String,
}

pub(super) fn credential(kubeconfig: &SecretString) -> Result<Credential> {
    Credential::from_kubeconfig(kubeconfig.expose_secret())
        .map_err(|why| Error::invalid("kubeconfig", why))
}

/// Takes a pasted kubeconfig or the name of a context, if either is given.
pub(super) async fn reach(
    app: &App,
    given: (Option<SecretString>, Option<String>),
) -> Result<Option<Reached>> {
    let field = if given.1.is_some() { "context" } else { "kubeconfig" };
    let refused = |why: String| Error::invalid(field, why);
    let failed = |fault: Fault| match fault.code {
        Some(401) => refused("The cluster does not accept this credential. Has it expired?".into()),
        _ => refused(fault.message),
    };
    let (client, credential) = match given {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => {
            return Err(refused("Give a kubeconfig or a context, and not both.".into()));
        }
        (None, Some(context)) => app.own_context(context).await.map_err(refused)?,
        (Some(kubeconfig), None) => {
            let credential = credential(&kubeconfig)?;
            (Client::connect(&credential).await.map_err(failed)?, credential)
        }
    };
    let missing = client.missing_rights().await.map_err(failed)?;
    if !missing.is_empty() {
        let more = if missing.len() > 6 {
            format!(" and {} more", missing.len() - 6)
        } else {
            String::new()
        };
        let lacks = listed(missing.iter().take(6));
        return Err(refused(format!(
            "This account cannot {lacks}{more}. `leasehold cluster manifest` prints the role it \
             needs."
        )));
    }
    let capabilities = client.capabilities().await.map_err(failed)?;
    Ok(Some(Reached { credential, capabilities, uid: client.uid().await.map_err(failed)? }))
}

/// A kubeconfig for Leasehold's ServiceAccount in `home`. `file` and `context` are the admin's own,
/// and are trusted.
pub async fn account_kubeconfig(
    file: Option<&std::path::Path>,
    context: Option<String>,
    home: &NamespaceName,
    server: Option<url::Url>,
) -> anyhow::Result<String> {
    let mut credential = account::credential(file, context, home).await?;
    if let Some(server) = server {
        credential.endpoint.server = server.as_str().trim_end_matches('/').into();
    }
    Ok(yaml::write(&credential.to_kubeconfig()))
}
