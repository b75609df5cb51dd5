//! `leasehold request`.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::{
    lookup::{locate, only},
    output,
    server::Server,
    wait::Patience,
};
use crate::{
    cli::offline::{self, Format},
    domain::{
        formats::yaml,
        manifest::{items, text},
        requests::Kind,
    },
};

type Pair = (String, String);

fn pair(text: &str) -> Result<Pair, &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.trim().into()))
        .ok_or("write KEY=VALUE")
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::VARIANTS.iter().map(<&str>::from);
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[arg(value_parser = kinds())]
    kind: Kind,
    /// The namespace that it is about
    namespace: Option<String>,
    /// Why, for the approvers
    #[arg(long, short = 'm')]
    reason: String,
    /// [default: the namespace's, or your only one]
    #[arg(long)]
    tenant: Option<String>,
    /// [default: the namespace's, or the only one]
    #[arg(long)]
    cluster: Option<String>,
    /// [default for a new namespace: small]
    #[arg(long)]
    profile: Option<String>,
    /// Such as requests.cpu=2. Repeat it, or part several with commas
    #[arg(long, value_name = "KEY=AMOUNT", value_parser = pair, value_delimiter = ',')]
    quota: Vec<Pair>,
    /// As --quota, for a tenant
    #[arg(long, value_name = "KEY=AMOUNT", value_parser = pair, value_delimiter = ',')]
    budget: Vec<Pair>,
    /// A label of the namespace
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    label: Vec<Pair>,
    /// Who gets access: NAME, group:NAME, serviceaccount:NAME or serviceaccount:NAMESPACE:NAME
    #[arg(long)]
    subject: Option<String>,
    /// view, edit, admin, or one that an admin offers
    #[arg(long)]
    role: Option<String>,
    /// An operator of the catalogue
    #[arg(long)]
    operator: Option<String>,
    /// The guardrail to lift
    #[arg(long)]
    guardrail: Option<String>,
    /// The namespace to connect to, or the tenant to transfer to
    #[arg(long)]
    to: Option<String>,
    /// The TCP ports of a connection. Repeat it, or part several with commas
    #[arg(long, value_name = "PORT", value_delimiter = ',')]
    ports: Vec<u16>,
    /// Such as 8h or 30d
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<String>,
    /// Any other field of this kind, with its value in YAML, such as keep=true
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair)]
    set: Vec<Pair>,
    /// Show what it would change and who would approve, and make no request
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    #[command(flatten)]
    patience: Patience,
}

impl Options {
    async fn draft(self, server: &Server) -> Result<Value> {
        let Self { kind, namespace, mut tenant, mut cluster, .. } = self;
        match (&namespace, kind.has_place()) {
            (None, true) => bail!("name the namespace, as in: leasehold request {kind} NAME"),
            (Some(_), false) => bail!(
                "a {kind} request is about no namespace: use --tenant, --cluster or --operator"
            ),
            (Some(name), _) if kind.revises() && (tenant.is_none() || cluster.is_none()) => {
                let found = locate(server, name, cluster).await?;
                (tenant, cluster) = (
                    tenant.or(Some(text(&found["tenant"]).into())),
                    Some(text(&found["cluster"]).into()),
                );
            }
            _ => {}
        }
        if tenant.is_none() && !kind.installs() && kind != Kind::Tenant {
            tenant = Some(only(server, "/tenants", "tenant").await?);
        }
        if cluster.is_none() && kind.has_cluster() {
            cluster = Some(only(server, "/clusters", "cluster").await?);
        }
        let map = |pairs: Vec<Pair>| {
            Some(Map::from_iter(pairs.into_iter().map(|(key, value)| (key, value.into()))))
                .filter(|it| !it.is_empty())
        };
        let mut draft = json!({
            "kind": kind, "tenant": tenant, "cluster": cluster, "namespace": namespace, "reason": self.reason,
            "profile": self.profile.or((kind == Kind::Namespace).then(|| "small".into())),
            "quota": map(self.quota), "budget": map(self.budget), "labels": map(self.label),
            "subject": self.subject, "role": self.role, "operator": self.operator, "guardrail": self.guardrail,
            "to": self.to, "ports": Some(self.ports).filter(|ports| !ports.is_empty()),
            "expires_in": self.expires_in,
        });
        for (field, value) in self.set {
            let read = yaml::read(&value)
                .map_err(|why| anyhow!(why))
                .with_context(|| format!("--set {field}"))?;
            draft[field] = read.into_iter().next().unwrap_or_default();
        }
        Ok(draft)
    }
}

pub async fn run(server: &Server, options: Options, format: Format) -> Result<ExitCode> {
    let (dry_run, patience) = (options.dry_run, options.patience);
    let draft = options.draft(server).await?;
    if dry_run {
        let preview = server.post("/requests/preview", &draft).await?;
        return output::request(&preview, format)
            .map(|()| offline::status(items(&preview["errors"]).is_empty()));
    }
    patience.finish(server, server.post("/requests", &draft).await?, format).await
}
