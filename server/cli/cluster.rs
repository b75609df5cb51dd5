//! `leasehold cluster`: the account that Leasehold works under, and its kubeconfig.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    app::clusters,
    domain::{
        clusters::account,
        formats::yaml,
        values::names::{NamespaceName, OWN_NAMESPACE},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the ServiceAccount and role that Leasehold needs, for `kubectl apply -f -`
    Manifest(Home),
    /// Print a kubeconfig for that ServiceAccount, to register the cluster with
    Kubeconfig {
        #[command(flatten)]
        home: Home,
        /// Your own kubeconfig [default: as kubectl finds it]
        #[arg(long, value_name = "FILE")]
        kubeconfig: Option<PathBuf>,
        /// The context to use in it
        #[arg(long)]
        context: Option<String>,
        /// The API server's address as Leasehold reaches it [default: the one that you use]
        #[arg(long, value_name = "URL")]
        server: Option<url::Url>,
    },
}

#[derive(clap::Args)]
pub struct Home {
    /// The namespace of the ServiceAccount
    #[arg(long, short, default_value = OWN_NAMESPACE)]
    namespace: NamespaceName,
}

pub async fn run(command: Command) -> Result<()> {
    super::print(&match command {
        Command::Manifest(home) => yaml::write_all(&account::manifest(&home.namespace)),
        Command::Kubeconfig { home, kubeconfig, context, server } => {
            clusters::account_kubeconfig(kubeconfig.as_deref(), context, &home.namespace, server)
                .await?
        }
    })
}
