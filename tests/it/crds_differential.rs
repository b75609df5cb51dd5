//! `crd check` refuses the CRDs that a real API server does, and what `crd fix` passes is accepted.

use leasehold::domain::{
    crds::{self, Code, Descriptions},
    manifest::{Manifest, items},
    yaml,
};
use serde_json::{Value, json};

use crate::support::{Cluster, NEW, rest::Rest};

const DRY_RUN: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All&fieldValidation=Strict";
const RULE_BUDGET: u64 = 10_000_000;

fn trials() -> Value {
    yaml::read(include_str!("../fixtures/crd-trials.yaml")).unwrap().remove(0)
}

fn crd(spec: &Value, version_patch: &Value, patch: &Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let mut version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    json_patch::merge(&mut version, version_patch);
    let names = json!({"kind": "Toy", "plural": "toys"});
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "toys.trial.example"},
        "spec": {"group": "trial.example", "scope": "Namespaced", "names": names, "versions": [version]},
    });
    json_patch::merge(&mut crd, patch);
    crd
}

fn manifest(crd: &Value) -> Manifest {
    Manifest::from_values([crd.clone()]).unwrap()
}

/// The API server cannot know that a webhook's Service is not in the file.
fn refusals(crd: &Value) -> Vec<String> {
    let faults = crds::check(&manifest(crd), NEW.parse().unwrap());
    let mut faults = match faults {
        Ok(faults) => faults,
        Err(error) => return vec![error.to_string()],
    };
    faults.retain(|fault| fault.code != Code::ConversionPointsNowhere);
    faults.into_iter().map(|fault| fault.message).collect()
}

#[tokio::test]
async fn the_same_crds_are_refused() {
    let (server, trials) = (Rest::of(Cluster::shared(NEW).await).await, trials());
    let (text, nothing) = (json!({"type": "string"}), json!({}));
    let schemas = items(&trials["schemas"]).iter().map(|it| (it, crd(it, &nothing, &nothing)));
    let versions = items(&trials["versions"]).iter().map(|it| (it, crd(&text, it, &nothing)));
    let wholes = items(&trials["definitions"]).iter().map(|it| (it, crd(&text, &nothing, it)));
    let mut differences = Vec::new();
    for (trial, crd) in schemas.chain(versions).chain(wholes) {
        let real = server.post(DRY_RUN, &crd).await.err().map(|status| status.message);
        let ours = refusals(&crd);
        if ours.is_empty() != real.is_none() {
            differences.push(format!("{trial}: {ours:?} against {real:?}"));
        }
        if let Ok(fixed) = crds::fix(manifest(&crd), NEW.parse().unwrap(), Descriptions::Keep)
            && fixed.remaining.is_empty()
            && let Err(status) = server.post(DRY_RUN, fixed.manifest.objects[0].value()).await
        {
            differences.push(format!("{trial} is refused once it is repaired: {}", status.message));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A rule's cost is multiplied by the length of the list that it is in.
#[tokio::test]
async fn a_rule_passes_its_budget_at_the_same_length() {
    let (server, trials) = (Rest::of(Cluster::shared(NEW).await).await, trials());
    for rule in items(&trials["rules"]) {
        let item = json!({"type": "object", "properties": trials["fields"], "x-kubernetes-validations": [{"rule": rule}]});
        let list_of = |length: u64| {
            crd(
                &json!({"type": "array", "maxItems": length, "items": item}),
                &json!({}),
                &json!({}),
            )
        };
        let (mut fits, mut too_long) = (0, RULE_BUDGET + 1);
        while too_long - fits > 1 {
            let length = fits.midpoint(too_long);
            *if refusals(&list_of(length)).is_empty() { &mut fits } else { &mut too_long } = length;
        }
        assert_eq!(server.post(DRY_RUN, &list_of(fits)).await.err(), None, "{rule}");
        let refusal = server.post(DRY_RUN, &list_of(too_long)).await.err();
        assert!(refusal.is_some_and(|it| it.message.contains("exceeds budget")), "{rule}");
    }
}
