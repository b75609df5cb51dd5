//! Leasehold's CEL gives what a real API server's does: the same value, an error, or a refusal to
//! compile.

mod generator;

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use leasehold::domain::{
    admission::{
        Identity, Policy,
        preflight::{self, World},
    },
    manifest::Manifest,
};
use serde_json::{Value, json};

use self::generator::Generator;
use crate::support::{Cluster, NEW, eventually, rest::Rest, setting, unique};

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";
const PROBES: &str = "/api/v1/namespaces/default/configmaps?dryRun=All";
const IN_ONE_POLICY: usize = 40;
/// The API server loads new policies once a second, so several wait together.
const POLICIES_AT_ONCE: usize = 8;

#[derive(Clone, Debug, PartialEq)]
enum Outcome {
    DoesNotCompile,
    Error,
    /// The type and the value, as CEL prints them.
    Value(String),
}

impl Outcome {
    /// A message that fails gives way to the fixed one, which is no hexadecimal.
    fn in_message(message: &str) -> Self {
        let shown = hex::decode(message.rsplit("denied request: ").next().unwrap());
        shown.map_or(Self::Error, |it| Self::Value(String::from_utf8_lossy(&it).into()))
    }
}

/// Refuses the probe that picks an expression, with its value in hexadecimal as the message.
fn policy_spec(name: &str, expressions: &[String]) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let (mut variables, mut validations) = (Vec::new(), Vec::new());
    for (index, expression) in expressions.iter().enumerate() {
        let it = format!("variables.v{index}");
        let digits = format!("(type(dyn({it})) == double ? string(dyn({it})) : '')");
        let shown = format!("'%x'.format(['%s %s'.format([type({it}), [{it}]]) + {digits}])");
        let others = format!("object.metadata.labels.pick != '{index}'");
        variables.push(json!({"name": format!("v{index}"), "expression": expression}));
        validations.push(
            json!({"expression": others, "message": "It failed", "messageExpression": shown}),
        );
    }
    let matches =
        json!({"objectSelector": {"matchLabels": {"policy": name}}, "resourceRules": [rule]});
    json!({"matchConstraints": matches, "variables": variables, "validations": validations})
}

fn probe(policy: &str, pick: usize) -> Value {
    let labels = json!({"policy": policy, "pick": pick.to_string()});
    let metadata = json!({"name": "probe", "namespace": "default", "labels": labels});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"n": "3", "a.b-c": "x"}})
}

fn ours(expression: &str, user: &Identity) -> Outcome {
    let policy = match Policy::compile(&policy_spec("ours", &[expression.into()])) {
        Ok(policy) if policy.refused_by(34, false).is_empty() => policy,
        _ => return Outcome::DoesNotCompile,
    };
    let metadata = json!({"name": "default", "labels": {"kubernetes.io/metadata.name": "default"}});
    let mut world = World::new(&Manifest::default(), "default").unwrap();
    world.user = user.clone();
    let mut attempt = preflight::created(probe("ours", 0), &world);
    attempt.request["dryRun"] = true.into();
    let namespace = json!({"metadata": metadata, "status": {"phase": "Active"}});
    Outcome::in_message(&policy.objections(&attempt, &namespace, &Value::Null).unwrap()[0])
}

/// The places of those that the API server does not compile.
async fn refused(server: &Rest, expressions: &[String]) -> BTreeSet<usize> {
    let mut spec = policy_spec("tried", expressions);
    spec["validations"] = json!([{"expression": "true"}]);
    let policy = json!({"metadata": {"name": "tried"}, "spec": spec});
    let refusal = server.post(&format!("{POLICIES}?dryRun=All"), &policy).await.err();
    let causes = refusal.map(|status| status.details.unwrap().causes).unwrap_or_default();
    causes.iter().map(|it| it.field.split(['[', ']']).nth(1).unwrap().parse().unwrap()).collect()
}

async fn theirs(server: &Rest, expressions: &[String]) -> Vec<Outcome> {
    let (name, refused) = (unique("cel"), refused(server, expressions).await);
    let mut compiled = expressions.to_vec();
    refused.iter().for_each(|index| compiled[*index] = "true".into());
    let object = |spec: Value| json!({"metadata": {"name": name}, "spec": spec});
    server.post(POLICIES, &object(policy_spec(&name, &compiled))).await.unwrap();
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    server.post(BINDINGS, &object(binding)).await.unwrap();
    let mut outcomes = Vec::new();
    for index in 0..expressions.len() {
        let refusal = eventually("the policy is in force", async || {
            server.post(PROBES, &probe(&name, index)).await.err().ok_or("admitted".into())
        });
        let outcome = Outcome::in_message(&refusal.await.message);
        outcomes.push(if refused.contains(&index) { Outcome::DoesNotCompile } else { outcome });
    }
    server.delete(&format!("{BINDINGS}/{name}")).await;
    server.delete(&format!("{POLICIES}/{name}")).await;
    outcomes
}

async fn whoami(server: &Rest) -> Identity {
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    let user = server.post(path, &json!({})).await.unwrap()["status"]["userInfo"].take();
    let groups = serde_json::from_value(user["groups"].clone()).unwrap();
    Identity { username: user["username"].as_str().unwrap().into(), groups }
}

#[tokio::test]
async fn generated_expressions_come_out_as_on_the_api_server() {
    let server = Rest::of(Cluster::shared(NEW).await).await;
    let mut generator = Generator::new(setting("LEASEHOLD_SEED", 1));
    let count = setting("LEASEHOLD_CASES", 320);
    let expressions: Vec<_> = (0..count).map(|_| generator.expression()).collect();
    let batches = stream::iter(expressions.chunks(IN_ONE_POLICY)).map(|it| theirs(&server, it));
    let real: Vec<Outcome> = batches.buffered(POLICIES_AT_ONCE).concat().await;

    let user = whoami(&server).await;
    let differences: Vec<_> = (expressions.iter().zip(&real))
        .map(|(expression, real)| (expression, real, ours(expression, &user)))
        .filter(|(_, real, ours)| ours != *real)
        .collect();
    let counted = |outcome: Outcome| real.iter().filter(|it| **it == outcome).count();
    let (errors, refusals) = (counted(Outcome::Error), counted(Outcome::DoesNotCompile));
    println!("Of {count}, {errors} fail and {refusals} do not compile.");
    assert!(differences.is_empty(), "{} differ: {differences:#?}", differences.len());
    assert!(errors > 0 && refusals > 0 && errors + refusals < real.len() * 2 / 3);
}
