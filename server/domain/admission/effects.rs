//! What a policy would do to an object that exists.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Attempt, Identity, Policy};
use crate::domain::{
    clusters::account,
    manifest::Catalog,
    values::{labels, names::OWN_NAMESPACE},
};

/// Something that people and controllers do to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[schema(as = ObjectAction)]
pub enum Action {
    #[strum(to_string = "created again")]
    Create,
    /// Any change, even of an annotation.
    #[strum(to_string = "changed")]
    Change,
    /// `kubectl rollout restart`.
    #[strum(to_string = "restarted")]
    Restart,
    /// The garbage collector ends that with an update.
    #[strum(to_string = "deleted in the foreground")]
    DeleteInForeground,
    #[strum(to_string = "deleted")]
    Delete,
}

/// Where a policy is judged.
pub(crate) struct Scene<'s> {
    pub policy: &'s Policy,
    pub params: &'s Value,
    pub namespace: &'s Value,
    pub exempts_platform: bool,
}

#[derive(Default)]
pub(crate) struct Effects {
    pub refused: Vec<Action>,
    pub messages: Vec<String>,
}

impl Scene<'_> {
    /// `creation` is how the object would be made again, if it would. None where the policy
    /// applies to no action.
    pub fn effects(&self, object: &Value, creation: Option<Attempt>) -> Option<Effects> {
        let creation = creation.map(|attempt| (Action::Create, attempt));
        self.of_actions(creation.into_iter().chain(later_actions(object)))
    }

    pub fn of_actions(
        &self,
        actions: impl IntoIterator<Item = (Action, Attempt)>,
    ) -> Option<Effects> {
        let mut effects = None::<Effects>;
        for (action, attempt) in actions {
            if self.exempts_platform && attempt.user() != Identity::tenant().username {
                continue;
            }
            let Some(objections) = self.policy.objections(&attempt, self.namespace, self.params)
            else {
                continue;
            };
            let effects = effects.get_or_insert_default();
            effects.refused.extend((!objections.is_empty()).then_some(action));
            for objection in objections {
                if !effects.messages.contains(&objection) {
                    effects.messages.push(objection);
                }
            }
        }
        effects
    }
}

pub(crate) fn is_managed(object: &Value) -> bool {
    object["metadata"]["labels"][labels::MANAGED_BY] == labels::MANAGER
}

/// Leasehold writes its own objects, and a tenant the others.
fn writer_of(object: &Value) -> Identity {
    if !is_managed(object) {
        return Identity::tenant();
    }
    let groups =
        ["system:serviceaccounts".into(), format!("system:serviceaccounts:{OWN_NAMESPACE}")];
    Identity::new(format!("system:serviceaccount:{OWN_NAMESPACE}:{}", account::NAME), groups)
}

/// The creation of an object as it is now.
pub(crate) fn creation_of(object: &Value) -> Attempt {
    Attempt::write(object.clone(), Value::Null, &writer_of(object), &Catalog::default())
}

fn later_actions(object: &Value) -> Vec<(Action, Attempt)> {
    let update = |patch: Value, by: &Identity| {
        let mut changed = object.clone();
        json_patch::merge(&mut changed, &patch);
        Attempt::write(changed, object.clone(), by, &Catalog::default())
    };
    let writer = writer_of(object);
    let annotation =
        json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}});
    let mut actions = vec![(Action::Change, update(annotation.clone(), &writer))];
    if object["apiVersion"] == "apps/v1" && object["kind"] != "ReplicaSet" {
        actions.push((Action::Restart, update(json!({"spec": {"template": annotation}}), &writer)));
    }
    let collector =
        Identity::new("system:serviceaccount:kube-system:generic-garbage-collector", []);
    let mut last_update =
        update(json!({"metadata": {"deletionTimestamp": "2000-01-01T00:00:00Z"}}), &collector);
    last_update.old = last_update.object.clone();
    last_update.old["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    actions.push((Action::DeleteInForeground, last_update));
    let mut deletion = update(json!({}), &writer);
    deletion.object = Value::Null;
    deletion.request["operation"] = "DELETE".into();
    actions.push((Action::Delete, deletion));
    actions
}
