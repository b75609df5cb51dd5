//! Policies give the verdicts that their examples expect, here and on a real API server.

use leasehold::domain::{
    admission::{
        self, Attempt, GuardrailSpec, Identity, Rules, install, naming,
        preflight::{self, World},
        shipped,
    },
    manifest::{Catalog, Manifest, items},
};
use serde_json::{Value, json};

use crate::support::{
    NEW, Site, assert_has,
    guardrails::{DryRuns, WORKLOADS, as_kind, examples},
    workloads,
};

fn failures(guardrail: &str, object: Value, old: Value) -> Vec<String> {
    let objects = install::policy(
        "site",
        shipped::named(guardrail).unwrap(),
        &[admission::Enforcement::Deny].into(),
        &Default::default(),
    );
    let rules = Rules::read(&Manifest::from_values(objects).unwrap()).unwrap();
    let labels = json!({"leasehold.dev/guarded-by": "site", format!("guardrails.leasehold.dev/{guardrail}"): "deny"});
    let [object, old] =
        [object, old].map(|it| if it.is_null() { it } else { preflight::with_api_defaults(it) });
    let attempt = Attempt::write(object, old, &Identity::tenant(), &Catalog::default());
    let isolated = json!({"leasehold.dev/reach-in": ""});
    let namespace = json!({"metadata": {"labels": labels, "annotations": isolated}});
    let violations = rules.judge(&attempt, &namespace).violations;
    assert!(violations.iter().all(|it| it.failure.fault.is_none()), "{guardrail}: {violations:?}");
    violations.into_iter().map(|violation| violation.failure.message).collect()
}

#[test]
fn each_shipped_guardrail_judges_its_examples_in_every_kind_of_workload() {
    for guardrail in shipped::all() {
        let advice =
            admission::advice(&guardrail.spec.compile().unwrap(), &guardrail.spec.params, &[]);
        assert_eq!(advice, [], "{}", guardrail.name);
        for (object, because) in examples(&guardrail.name, "team") {
            let uncapped = |kind: &&str| {
                guardrail.name.as_str() == "replica-cap" && ["Pod", "DaemonSet"].contains(kind)
            };
            let kinds = WORKLOADS
                .into_iter()
                .filter(|kind| object["kind"] == "Deployment" && !uncapped(kind));
            for object in kinds.map(|kind| as_kind(object.clone(), kind)).chain([object.clone()]) {
                let found = failures(&guardrail.name, object.clone(), Value::Null);
                match &because {
                    Some(words) => assert_has(format!("{}: {found:?}", guardrail.name), words),
                    None => assert!(found.is_empty(), "{}: {found:?} for {object}", guardrail.name),
                }
            }
        }
    }
}

#[test]
fn what_predates_a_guardrail_can_be_scaled_but_not_changed() {
    let sized = |replicas| workloads::deployment("team", "old", replicas, workloads::privileged());
    assert!(failures("pod-security-baseline", sized(0), sized(3)).is_empty());
    let mut changed = sized(3);
    changed["spec"]["template"]["spec"]["containers"][0]["image"] = "other".into();
    assert_has(&failures("pod-security-baseline", changed, sized(3))[0], "privileged");
    assert!(failures("replica-cap", sized(15), sized(20)).is_empty());
}

#[tokio::test]
async fn a_real_api_server_compiles_every_shipped_guardrail_and_agrees_on_its_examples() {
    let (site, cluster) = Site::on(NEW).await;
    let warn: Value =
        shipped::all().iter().map(|guardrail| (guardrail.name.as_str(), "warn")).collect();
    let (name, server) =
        (site.namespace_on(cluster, json!({"guardrails": warn})).await, DryRuns::on(cluster).await);
    for guardrail in shipped::all() {
        // The scale subresource is tried on a live Deployment in another test.
        for (object, because) in
            examples(&guardrail.name, &name).into_iter().filter(|(it, _)| it["kind"] != "Scale")
        {
            let answer = server.of(&object, &name).await;
            assert_eq!(answer.refusal, None, "{object}");
            let own = answer
                .warnings
                .iter()
                .filter(|words| naming::guardrail_in(words) == Some(&guardrail.name));
            let own = own.cloned().collect::<Vec<_>>().join("\n");
            assert!(
                because.map_or(own.is_empty(), |words| own.contains(&words)),
                "{}: {own:?} for {object}",
                guardrail.name
            );
        }
    }
}

#[test]
fn expressions_as_people_first_write_them_work_or_get_their_working_form() {
    let containers = "object.spec.template.spec.containers";
    for (expression, working) in [
        (
            r#""app" in object.metadata.labels"#.into(),
            r#""app" in object.metadata.?labels.orValue({})"#,
        ),
        (
            r#"object.metadata.annotations.get("example.com/managed", "") == "true""#.into(),
            "annotations[?'key'].orValue('')",
        ),
        (format!(r#"{containers}.all(c, c.image.startsWith("registry.example.com/"))"#), ""),
        (
            format!("{containers}.all(c, c.resources.limits.cpu != null)"),
            "c.resources.?limits.cpu.hasValue())",
        ),
        (
            "!object.spec.template.spec.hostNetwork".into(),
            "!object.spec.template.spec.?hostNetwork.orValue(false)",
        ),
        (
            "object.spec.template.spec.securityContext.runAsNonRoot == true".into(),
            ".?runAsNonRoot.orValue(false) == true",
        ),
        (
            "object.spec.replicas >= oldObject.spec.replicas".into(),
            "oldObject == null || (object.spec.replicas >=",
        ),
        (r#"request.userInfo.username.startsWith("system:")"#.into(), ""),
    ] {
        let expression: String = expression;
        let rule = json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["deployments"]});
        let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]});
        let said = match GuardrailSpec::read(&json!({"policy": policy}).to_string(), None)
            .unwrap()
            .compile()
        {
            Ok(policy) => admission::advice(&policy, &Value::Null, &[])
                .into_iter()
                .map(|it| it.working.unwrap())
                .collect(),
            Err(error) => error.to_string(),
        };
        assert!(
            said.contains(working) && said.is_empty() == working.is_empty(),
            "{expression}: {said}"
        );
    }
}

#[test]
#[ignore = "reads other people's policies from LEASEHOLD_SAMPLES"]
fn published_policies_give_their_published_verdicts() {
    let path = std::path::Path::new(&std::env::var("LEASEHOLD_SAMPLES").unwrap())
        .join("policies/cases.jsonl.gz");
    let unpacked = std::process::Command::new("gzip").arg("-dc").arg(path).output().unwrap().stdout;
    let cases: Vec<Value> =
        serde_json::Deserializer::from_slice(&unpacked).into_iter().map(Result::unwrap).collect();
    assert!(cases.len() > 100);
    let is_wrong = |case: &&Value| {
        let world =
            World::new(&Manifest::from_values(items(&case["rules"]).to_vec()).unwrap(), "default")
                .unwrap();
        let report = preflight::run(
            &Manifest::from_values([case["object"].clone()]).unwrap(),
            "default",
            world,
        )
        .unwrap();
        report.objects[0].allowed != (case["verdict"] == "admit")
    };
    assert_eq!(
        cases.iter().filter(is_wrong).map(|case| &case["id"]).collect::<Vec<_>>(),
        Vec::<&Value>::new()
    );
}
