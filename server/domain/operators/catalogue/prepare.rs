//! Narrows an uploaded manifest once, for whichever namespaces will be granted.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    About, Analysis, CustomKind, Extents, GRANTED, INSTALLER, Remark, Template, WatchSetting,
    in_words, probes, template,
};
use crate::{
    domain::{
        bundles::{Offer, OperatorBinding, tenant_role},
        clusters::account,
        manifest::{Bounds, Manifest, ManifestError, Object, RBAC_GROUP, items, text},
        operators::{self, Aids, Narrowed, Options, Report, Withheld},
        rbac::{self, Policy, READS},
        tenancy::adoption,
        values::{
            labels,
            names::{NamespaceName, OperatorName},
        },
    },
    error::{Error, Result},
};

const MOST_OBJECTS: usize = 2000;
const MOST_RIGHTS: usize = 100_000;

pub struct Prepared {
    pub about: About,
    pub analysis: Analysis,
    pub template: Template,
}

fn refused(why: impl ToString) -> Error {
    Error::invalid("manifest", why.to_string())
}

/// `options.namespaces` is not read.
pub fn prepare(name: &OperatorName, text: &str, options: Options) -> Result<Prepared> {
    prepare_with(name, text, options, &Aids::default())
}

pub(crate) fn prepare_with(
    name: &OperatorName,
    text: &str,
    mut options: Options,
    aids: &Aids,
) -> Result<Prepared> {
    let mut manifest = Manifest::read_within(text.as_bytes(), Bounds::OPERATOR).map_err(refused)?;
    if manifest.objects.len() > MOST_OBJECTS {
        return Err(refused(format!("An operator has at most {MOST_OBJECTS} objects.")));
    }
    let mut notes = drop_hooks(&mut manifest);
    let implied = manifest.implied_namespace().and_then(|name| name.parse::<NamespaceName>().ok());
    let home =
        options.operator_namespace.take().or(implied.filter(|name| name.reserved().is_none()));
    let home = home.unwrap_or_else(|| name.parse().expect("both are DNS labels"));
    manifest.place(&home);
    manifest.drop_idle_namespaces();
    let original = Policy::read(&manifest).map_err(refused)?;

    (options.operator_namespace, options.namespaces) =
        (Some(home), [GRANTED.parse().expect("a name")].into());
    let Narrowed { mut manifest, report } =
        operators::narrow_with(manifest, &options, aids).map_err(refused)?;
    let narrowed = Policy::read(&manifest).map_err(refused)?;
    let (before, after, kinds) =
        (Extents::of(&original), Extents::of(&narrowed), custom_kinds(&manifest, &narrowed));
    if before.count() + after.count() > MOST_RIGHTS {
        return Err(refused(format!(
            "An operator has at most {MOST_RIGHTS} rights, before and after narrowing."
        )));
    }
    let offer = take_offer(&mut manifest, &kinds)?;
    notes.extend(report.notes.iter().map(|note| in_words(note)));
    for object in &mut manifest.objects {
        notes.extend(make_ready(object)?);
    }
    manifest.objects.extend(additions(name, &manifest, &offer, &kinds).map_err(refused)?);
    manifest.objects.iter_mut().for_each(|object| object.set_label(labels::OPERATOR, name));

    let analysis = Analysis {
        findings: rbac::review(&original).findings.iter().map(Remark::from).collect(),
        withheld: report.withheld.iter().map(withheld).collect(),
        probes: probes::choose(&original, &narrowed, &kinds),
        outline: manifest.objects.iter().map(|object| template::outline(object.value())).collect(),
        notes,
        before,
        after,
    };
    let about = about(&manifest, report, kinds, offer);
    if holds_nul(&json!([about, analysis])) {
        return Err(refused("Remove the NUL character."));
    }
    Ok(Prepared {
        about,
        analysis,
        template: Template(manifest.objects.into_iter().map(Object::into_value).collect()),
    })
}

/// Postgres cannot store the NUL that a YAML escape can spell.
fn holds_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains('\0') || holds_nul(value)),
        other => items(other).iter().any(holds_nul),
    }
}

fn about(manifest: &Manifest, report: Report, kinds: Vec<CustomKind>, offer: Offer) -> About {
    let containers = manifest
        .objects
        .iter()
        .filter_map(Object::pod_spec)
        .flat_map(|pod| items(&pod["containers"]));
    let images: BTreeSet<_> =
        containers.map(|container| text(&container["image"]).to_owned()).collect();
    let watches = report.watches.into_iter().map(
        |operators::Watch { workload, container, setting, value }| WatchSetting {
            workload,
            container,
            setting: setting.to_string(),
            value,
        },
    );
    let concerns = report.findings.iter().map(Remark::from).collect();
    About {
        images: images.into_iter().collect(),
        kinds,
        offer,
        watches: watches.collect(),
        concerns,
    }
}

fn withheld(Withheld { role, reason, rules }: &Withheld) -> String {
    format!("{role}: {} ({}).", rbac::Rights::of(rules).in_words(), reason.why())
}

/// `helm template` prints the jobs that Helm would run only on a test, a rollback or a removal.
fn drop_hooks(manifest: &mut Manifest) -> Vec<String> {
    let is_for_later = |object: &mut Object| {
        let hooks = text(&object.value()["metadata"]["annotations"]["helm.sh/hook"]);
        !hooks.is_empty() && !hooks.contains("install")
    };
    let dropped = manifest.objects.extract_if(.., is_for_later);
    dropped
        .map(|object| {
            format!("{object} is left out: it is a Helm hook that does not run on install.")
        })
        .collect()
}

fn custom_kinds(manifest: &Manifest, policy: &Policy) -> Vec<CustomKind> {
    let specs = manifest
        .of_kind("apiextensions.k8s.io", "CustomResourceDefinition")
        .map(|crd| &crd.value()["spec"]);
    let kinds = specs.filter(|spec| spec["scope"] != "Cluster").map(|spec| {
        let [group, plural, kind] =
            [&spec["group"], &spec["names"]["plural"], &spec["names"]["kind"]]
                .map(|it| text(it).to_owned());
        CustomKind { group, plural, kind }
    });
    kinds.filter(|kind| policy.catalog.is_own(&kind.group, &kind.plural)).collect()
}

/// Moves the bindings of a granted namespace out of the manifest: they belong to that namespace's
/// bundle.
fn take_offer(manifest: &mut Manifest, kinds: &[CustomKind]) -> Result<Offer> {
    let mut bindings = BTreeSet::new();
    for binding in manifest.objects.extract_if(.., |object| object.namespace() == Some(GRANTED)) {
        let accounts = items(&binding.value()["subjects"])
            .iter()
            .filter(|subject| subject["kind"] == "ServiceAccount");
        for account in accounts {
            bindings.insert(OperatorBinding {
                role: text(&binding.value()["roleRef"]["name"]).into(),
                namespace: text(&account["namespace"])
                    .parse()
                    .map_err(|why| refused(format!("{binding}: {why}")))?,
                account: text(&account["name"]).into(),
            });
        }
    }
    let mut namespaces: BTreeSet<_> =
        manifest.homes().filter_map(|home| home.parse().ok()).collect();
    namespaces.extend(bindings.iter().map(|binding| binding.namespace.clone()));
    if let Some(why) =
        namespaces.iter().find_map(|name| adoption::off_limits(name, &Default::default()))
    {
        return Err(refused(format!(
            "An operator runs in a namespace of its own, so render it for another. {why}"
        )));
    }
    if bindings.is_empty() {
        return Err(refused(
            "No ServiceAccount in it gets rights that a namespace could be granted. Is its RBAC \
             included?",
        ));
    }
    Ok(Offer {
        namespaces: namespaces.into_iter().collect(),
        bindings: bindings.into_iter().collect(),
        has_kinds: !kinds.is_empty(),
    })
}

/// Returns a note where this changes what the object means.
fn make_ready(object: &mut Object) -> Result<Option<String>> {
    let name = text(&object.value()["metadata"]["name"]);
    if name.is_empty() {
        return Err(refused(format!(
            "{object} has only a generateName, so it cannot be applied. Give it a name."
        )));
    }
    let taken = ["cluster-admin", "admin", "edit", "view", account::NAME].contains(&name)
        || name.starts_with("leasehold:");
    if taken && object.group() == RBAC_GROUP && object.namespace().is_none() {
        return Err(refused(format!(
            "{object} would replace one of Kubernetes' or Leasehold's own. Take it out."
        )));
    }
    if let Some(pod) = object.pod_spec_mut() {
        for list in ["initContainers", "containers"] {
            pod.get_mut(list)
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
                .for_each(name_protocols);
        }
    } else if object.is("", "Service") {
        object.fields_mut().get_mut("spec").into_iter().for_each(name_protocols);
    }
    let (shown, fields) = (object.to_string(), object.fields_mut());
    fields.remove("status");
    let Some(metadata) = fields["metadata"].as_object_mut() else { return Ok(None) };
    metadata
        .retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
    let Some(labels) = metadata.get_mut("labels").and_then(Value::as_object_mut) else {
        return Ok(None);
    };
    let count = labels.len();
    labels.retain(|key, _| !key.starts_with(&format!("{RBAC_GROUP}/aggregate-to-")));
    Ok((labels.len() < count).then(|| {
        format!("{shown} no longer joins the built-in roles, which would give it to every tenant.")
    }))
}

/// Before 1.20, server-side apply fails on a port that leaves its protocol to the default.
fn name_protocols(holder: &mut Value) {
    let ports = holder.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
    for port in ports.filter_map(Value::as_object_mut) {
        port.entry("protocol").or_insert("TCP".into());
    }
}

/// Its namespaces, the installer's way into them, and the roles by which tenants and the installer
/// reach its kinds.
fn additions(
    name: &OperatorName,
    manifest: &Manifest,
    offer: &Offer,
    kinds: &[CustomKind],
) -> Result<Vec<Object>, ManifestError> {
    let api = format!("{RBAC_GROUP}/v1");
    let installer = |kind: &str, metadata: Value, role: &str| {
        let (role, user) = (
            json!({"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": role}),
            json!({"apiGroup": RBAC_GROUP, "kind": "User", "name": INSTALLER}),
        );
        json!({"apiVersion": api, "kind": kind, "metadata": metadata, "roleRef": role, "subjects": [user]})
    };
    let mut added = Vec::new();
    for namespace in &offer.namespaces {
        if manifest.of_kind("", "Namespace").all(|known| known.name() != namespace.as_str()) {
            added.push(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}),
            );
        }
        added.push(installer(
            "RoleBinding",
            json!({"name": format!("leasehold-installer-{name}"), "namespace": namespace}),
            "cluster-admin",
        ));
    }
    let writes =
        [&READS[..], &["create", "update", "patch", "delete", "deletecollection"]].concat();
    for (level, verbs) in
        [("view", &READS[..]), ("edit", &writes)].into_iter().filter(|_| offer.has_kinds)
    {
        let rule = |CustomKind { group, plural, .. }: &CustomKind| {
            let resources = [plural.clone(), format!("{plural}/scale")];
            json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
        };
        let (metadata, rules) =
            (json!({"name": tenant_role(name, level)}), Vec::from_iter(kinds.iter().map(rule)));
        added.push(
            json!({"apiVersion": api, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
        );
    }
    if offer.has_kinds {
        added.push(installer(
            "ClusterRoleBinding",
            json!({"name": format!("leasehold-survey-{name}")}),
            &tenant_role(name, "view"),
        ));
    }
    Ok(Manifest::from_values(added)?.objects)
}
