//! A CRD's metadata, group and names.

use serde_json::Value;

use super::{Code, Form::*, Report};
use crate::domain::{
    cel::NamedFormat,
    crds::upgrade::{APPROVAL, is_protected},
    manifest::{items, text},
};

const NOT_A_LABEL: &str = "must be up to 63 small letters, digits and dashes, from a letter on";

pub(super) fn check(crd: &Value, report: &mut Report<'_>) {
    let spec = &crd["spec"];
    let fields = [
        ("group", Text),
        ("names", Map),
        ("scope", Text),
        ("versions", List),
        ("conversion", Map),
        ("preserveUnknownFields", Flag),
    ];
    report.only(spec, "spec", &fields);
    let group = text(&spec["group"]);
    let is_domain = group.contains('.') && NamedFormat::Dns1123Subdomain.allows(group);
    report.unless(is_domain, "spec.group", "must be a domain in small letters, with a dot");
    let name = format!("{}.{group}", text(&spec["names"]["plural"]));
    let is_named_so = crd["metadata"]["name"] == name && name.len() <= 253;
    report.unless(
        is_named_so,
        "metadata.name",
        &format!("must be the plural and the group, {name}"),
    );
    names(&spec["names"], report);
    marks(&crd["metadata"], report);
    if is_protected(group) && !is_approval(text(&crd["metadata"]["annotations"][APPROVAL])) {
        let what = format!(
            "needs {APPROVAL}, since {group} belongs to Kubernetes: the URL of the review, or a \
             reason that starts with unapproved"
        );
        report.refuse(Code::ProtectedGroup, "metadata.annotations", &what);
    }
}

fn is_approval(text: &str) -> bool {
    text.starts_with("unapproved") || url::Url::parse(text).is_ok_and(|url| url.has_host())
}

fn names(names: &Value, report: &mut Report<'_>) {
    let fields = [
        ("plural", Text),
        ("singular", Text),
        ("kind", Text),
        ("listKind", Text),
        ("shortNames", Texts),
        ("categories", Texts),
    ];
    report.only(names, "spec.names", &fields);
    let is_label = |name: &str| NamedFormat::Dns1035Label.allows(name);
    let kind = text(&names["kind"]);
    let given = |field: &str| Some(text(&names[field])).filter(|name| !name.is_empty());
    let list_kind = given("listKind").map_or_else(|| format!("{kind}List"), String::from);
    report.unless(is_label(text(&names["plural"])), "spec.names.plural", NOT_A_LABEL);
    report.unless(given("singular").is_none_or(is_label), "spec.names.singular", NOT_A_LABEL);
    for (field, name) in [("kind", kind), ("listKind", &list_kind)] {
        let what = "must be up to 63 letters, digits and dashes, from a letter on";
        report.unless(is_label(&name.to_lowercase()), &format!("spec.names.{field}"), what);
    }
    report.unless(list_kind != kind, "spec.names.listKind", "must differ from the kind");
    for list in ["shortNames", "categories"] {
        for (index, name) in items(&names[list]).iter().enumerate() {
            report.unless(
                is_label(text(name)),
                &format!("spec.names.{list}[{index}]"),
                NOT_A_LABEL,
            );
        }
    }
}

fn marks(metadata: &Value, report: &mut Report<'_>) {
    for (key, value) in metadata["labels"].as_object().into_iter().flatten() {
        let is_valid = NamedFormat::QualifiedName.allows(key)
            && Text.fits(value)
            && NamedFormat::LabelValue.allows(text(value));
        report.unless(is_valid, &format!("metadata.labels.{key}"), "is not a valid label");
    }
    for (key, value) in metadata["annotations"].as_object().into_iter().flatten() {
        let is_valid = NamedFormat::QualifiedName.allows(&key.to_lowercase()) && Text.fits(value);
        let what = "needs a valid key, and text as its value";
        report.unless(is_valid, &format!("metadata.annotations.{key}"), what);
    }
}
