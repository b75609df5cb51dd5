//! Uploads operators, and shows what each asks for and what it is left with.

use std::collections::BTreeSet;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{computing, find, purpose};
use crate::{
    access::Caller,
    app::{App, Page, Paging, requests},
    domain::{
        listed,
        operators::{
            Aids, Argument, Options, Recipe, Setting, Takes, WatchOption,
            catalogue::{self, Edition, Grid, Prepared, Remark, UploadOptions},
        },
        values::names::{Image, Line, NamespaceName, OperatorName},
    },
    error::{Error, Result},
    store::{self, Db, audit},
};

const MOST_WITHOUT: usize = 100;

/// The options are those of `leasehold narrow`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// A name that is in the catalogue gets its next version.
    pub name: OperatorName,
    /// YAML or JSON, as `kubectl apply` takes it.
    #[schema(value_type = String)]
    pub manifest: SecretString,
    /// Where objects that name no namespace go.
    pub operator_namespace: Option<NamespaceName>,
    #[serde(default)]
    pub without: Vec<Line>,
    #[serde(default)]
    pub allow_cluster_read: bool,
    #[schema(value_type = Option<String>)]
    pub watch: Option<Setting>,
    #[serde(default)]
    pub watch_one: bool,
    pub watch_container: Option<Line>,
    /// More settings that take the same namespaces as `watch`.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub watch_also: Vec<Setting>,
    /// The flag is written once for each namespace.
    #[serde(default)]
    pub watch_repeat: bool,
    /// Arguments to take out, such as `--all-namespaces`. One that takes a value ends with `=`.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub watch_remove: Vec<Argument>,
    /// Arguments to put in, such as `--namespaced` or `SCOPE=namespace`.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub watch_set: Vec<Argument>,
    /// The image of Leasehold that its scope proxy runs from, if it needs one. By default, the
    /// server's `LEASEHOLD_IMAGE`.
    pub scope: Option<Image>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichVersion {
    /// The latest unless given.
    #[serde(default, deserialize_with = "number")]
    pub version: Option<i32>,
}

fn number<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<i32>, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map(Some)
        .map_err(|_| serde::de::Error::custom("Use a whole number."))
}

#[derive(Debug, Serialize, ToSchema)]
pub struct EditionView {
    #[serde(flatten)]
    pub edition: Edition,
    pub latest_version: i32,
    /// What is dangerous or dead in the manifest as it was uploaded.
    pub findings: Vec<Remark>,
    /// Each account's rights before and after narrowing.
    pub rights: Vec<Grid>,
    pub withheld: Vec<String>,
    pub notes: Vec<String>,
    /// How its narrowed rights differ from those of the version before.
    pub upgrade: Vec<String>,
}

/// A version, with how it was uploaded.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct EditionReport {
    #[serde(flatten)]
    pub view: EditionView,
    /// Send these with the next version, to narrow it alike. Null where they were not kept.
    pub options: Option<UploadOptions>,
    /// The parts that the version before left out, and this one does not.
    pub warnings: Vec<String>,
}

impl Upload {
    fn as_given(&self) -> UploadOptions {
        fn texts<T: ToString>(values: &[T]) -> Vec<String> {
            values.iter().map(T::to_string).collect()
        }
        UploadOptions {
            operator_namespace: self.operator_namespace.as_ref().map(ToString::to_string),
            without: texts(&self.without),
            allow_cluster_read: self.allow_cluster_read,
            watch: self.watch.as_ref().map(ToString::to_string),
            watch_one: self.watch_one,
            watch_container: self.watch_container.as_ref().map(ToString::to_string),
            watch_also: texts(&self.watch_also),
            watch_repeat: self.watch_repeat,
            watch_remove: texts(&self.watch_remove),
            watch_set: texts(&self.watch_set),
            scope: self.scope.as_ref().map(ToString::to_string),
        }
    }

    fn options(&self) -> Result<Options> {
        if self.without.len() > MOST_WITHOUT {
            return Err(Error::invalid("without", format!("Name at most {MOST_WITHOUT}.")));
        }
        let watch = self.watch.clone().map(|setting| WatchOption {
            setting,
            takes: if self.watch_one { Takes::One } else { Takes::List },
            container: self.watch_container.as_ref().map(ToString::to_string),
        });
        Ok(Options {
            namespaces: BTreeSet::new(),
            operator_namespace: self.operator_namespace.clone(),
            allow_cluster_read: self.allow_cluster_read,
            without: self.without.iter().map(ToString::to_string).collect(),
            watch,
        })
    }

    fn aids(&self, app: &App) -> Result<Aids> {
        let recipe = Recipe {
            also: self.watch_also.clone(),
            repeat: self.watch_repeat,
            remove: self.watch_remove.clone(),
            set: self.watch_set.clone(),
        };
        recipe.check(self.watch.as_ref()).map_err(|(field, why)| Error::invalid(field, why))?;
        // An admin who lets it read everywhere has chosen the other way.
        let usual = app.offers.image.as_ref().filter(|_| !self.allow_cluster_read);
        Ok(Aids {
            image: self.scope.as_ref().or(usual).map(ToString::to_string),
            recipe,
            record: None,
        })
    }
}

pub async fn upload(app: &App, caller: &Caller, upload: Upload) -> Result<EditionView> {
    caller.must_be_admin()?;
    let (options, aids, name) = (upload.options()?, upload.aids(app)?, upload.name.clone());
    let given = upload.as_given();
    let Prepared { about, analysis, template } = computing(move || {
        catalogue::prepare_with(&upload.name, upload.manifest.expose_secret(), options, &aids)
    })
    .await??;
    let template = serde_json::to_vec(&template).map_err(anyhow::Error::from)?;

    let mut tx = app.begin().await?;
    store::locks::all_tenants(&mut tx).await?;
    let version =
        store::operators::get(&mut tx, &name, None).await?.map_or(1, |latest| latest.version + 1);
    let edition = Edition {
        name,
        version,
        uploaded_by: caller.name().clone(),
        uploaded_at: chrono::Utc::now(),
        about,
    };
    store::operators::insert(
        &mut tx,
        &edition,
        &analysis,
        &app.key.seal(&purpose(&edition.name, version), &template),
    )
    .await?;
    store::operators::set_options(&mut tx, &edition, &given).await?;
    audit::record(caller.name(), "operator.uploaded", &edition.name)
        .after(&edition)
        .write(&mut tx)
        .await?;
    tx.commit().await?;
    requests::refresh(app, requests::installs()).await;
    get(app, caller, &edition.name, Some(version)).await
}

/// Anyone who is signed in: tenants choose among them.
pub async fn list(app: &App, _: &Caller, paging: &Paging) -> Result<Page<Edition>> {
    Ok(store::operators::list(&mut *app.db().await?, paging).await?.map(shown))
}

fn shown(mut edition: Edition) -> Edition {
    edition.about.watches = edition.about.watches_for(&["GRANTED".into()]);
    edition
}

pub async fn get(
    app: &App,
    _: &Caller,
    name: &OperatorName,
    version: Option<i32>,
) -> Result<EditionView> {
    let db = &mut *app.db().await?;
    let (edition, latest_version) =
        (find(db, name, version).await?, find(db, name, None).await?.version);
    let analysis = store::operators::analysis(db, name, edition.version).await?;
    let upgrade = match edition.version {
        1 => Vec::new(),
        version => store::operators::analysis(db, name, version - 1)
            .await?
            .after
            .changes_to(&analysis.after),
    };
    let (rights, catalogue::Analysis { findings, withheld, notes, .. }) =
        (analysis.before.against(&analysis.after), analysis);
    Ok(EditionView {
        edition: shown(edition),
        latest_version,
        findings,
        rights,
        withheld,
        notes,
        upgrade,
    })
}

pub(crate) async fn report(app: &App, view: EditionView) -> Result<EditionReport> {
    let db = &mut *app.db().await?;
    let Edition { name, version, .. } = &view.edition;
    let options = store::operators::options(db, name, *version).await?;
    let mut warnings = Vec::new();
    if let Some(options) = &options {
        warnings.extend(regained_parts(db, &view.edition, options).await?);
    }
    Ok(EditionReport { view, options, warnings })
}

async fn regained_parts(
    db: &mut Db,
    edition: &Edition,
    options: &UploadOptions,
) -> Result<Option<String>> {
    let previous = edition.version - 1;
    let before = store::operators::options(db, &edition.name, previous).await?;
    let mut regained = before.unwrap_or_default().without;
    regained.retain(|part| !options.without.iter().any(|other| other.eq_ignore_ascii_case(part)));
    if regained.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!(
        "Version {previous} left out {}. This version does not, so it has those rights again.",
        listed(regained)
    )))
}

pub async fn delete(app: &App, caller: &Caller, name: &OperatorName) -> Result<()> {
    caller.must_be_admin()?;
    let mut tx = app.begin().await?;
    store::locks::all_tenants(&mut tx).await?;
    let edition = find(&mut tx, name, None).await?;
    if let Some(installed) = store::installations::list(&mut tx, None, Some(name)).await?.first() {
        return Err(Error::conflict(format!(
            "It is installed on {}. Request its removal first.",
            installed.cluster
        )));
    }
    store::operators::delete(&mut tx, name).await?;
    audit::record(caller.name(), "operator.deleted", name).before(&edition).write(&mut tx).await?;
    tx.commit().await?;
    requests::refresh(app, requests::installs()).await;
    Ok(())
}
