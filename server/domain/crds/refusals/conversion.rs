//! How a CRD converts between its versions.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::{Form::*, Report};
use crate::domain::{
    cel::NamedFormat,
    manifest::{items, text},
};

const WEBHOOK: &str = "spec.conversion.webhook";

pub(super) fn check(conversion: &Value, report: &mut Report<'_>) {
    if conversion.is_null() {
        return;
    }
    report.only(conversion, "spec.conversion", &[("strategy", Text), ("webhook", Map)]);
    let webhook = &conversion["webhook"];
    report.only(webhook, WEBHOOK, &[("clientConfig", Map), ("conversionReviewVersions", Texts)]);
    let reviews = items(&webhook["conversionReviewVersions"]);
    match text(&conversion["strategy"]) {
        "None" => {
            let is_empty = webhook["clientConfig"].is_null() && reviews.is_empty();
            report.unless(is_empty, WEBHOOK, "belongs only to the strategy Webhook");
        }
        "Webhook" => {
            let names: BTreeSet<_> = reviews.iter().map(text).collect();
            let are_valid = names.len() == reviews.len()
                && names.iter().all(|name| NamedFormat::Dns1035Label.allows(name))
                && (names.contains("v1") || names.contains("v1beta1"));
            let path = format!("{WEBHOOK}.conversionReviewVersions");
            report.unless(are_valid, &path, "must have v1 or v1beta1, and no version twice");
            client(&webhook["clientConfig"], &format!("{WEBHOOK}.clientConfig"), report);
        }
        _ => report.unless(false, "spec.conversion.strategy", "must be None or Webhook"),
    }
}

fn client(client: &Value, path: &str, report: &mut Report<'_>) {
    report.only(client, path, &[("url", Text), ("service", Map), ("caBundle", Text)]);
    let (address, service) = (&client["url"], &client["service"]);
    report.unless(address.is_null() != service.is_null(), path, "needs either a url or a service");
    let is_base64 =
        BASE64_STANDARD.decode(text(&client["caBundle"]).replace(['\n', '\r'], "")).is_ok();
    report.unless(is_base64, &format!("{path}.caBundle"), "must be base64");
    if let Some(address) = address.as_str() {
        let is_plain = |url: url::Url| {
            url.scheme() == "https" && url.username().is_empty() && !address.contains(['?', '#'])
        };
        let what = "must be an https URL with no user, query or fragment";
        report.unless(url::Url::parse(address).is_ok_and(is_plain), &format!("{path}.url"), what);
    }
    if service.is_object() {
        check_service(service, &format!("{path}.service"), report);
    }
}

fn check_service(service: &Value, path: &str, report: &mut Report<'_>) {
    report.only(
        service,
        path,
        &[("namespace", Text), ("name", Text), ("path", Text), ("port", Whole)],
    );
    let is_named = !text(&service["name"]).is_empty() && !text(&service["namespace"]).is_empty();
    report.unless(is_named, path, "needs a name and a namespace");
    let is_port = service["port"].as_i64().is_none_or(|port| (1..=65535).contains(&port));
    report.unless(is_port, &format!("{path}.port"), "must be from 1 to 65535");
    let route = text(&service["path"]);
    let mut steps = route.split_terminator('/').skip(1);
    let is_route = route.is_empty()
        || (route.starts_with('/') && steps.all(|step| NamedFormat::Dns1123Subdomain.allows(step)));
    let what = "must start with a slash, and have only small letters, digits, dots and dashes";
    report.unless(is_route, &format!("{path}.path"), what);
}
