//! Plans for histories that are written out, and for random ones.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, from_value, json};
use uuid::Uuid;

use super::plan::{Contents, Goal, Others, Pause, Plan, plan};
use crate::{
    domain::{
        DateTime,
        bundles::{
            Backlog, BundleKey, Era, Extra, Occasion, Revision, Spec, Stage, key_of, render,
            tests::{grant, sample},
        },
        people::subject::Subject,
        values::names::UserName,
    },
    reconcile::history::History,
    store::namespaces::{Namespace, Phase},
};

#[derive(Clone, Debug)]
enum Edit {
    Grant(u8),
    Permit(u8),
    Revoke(u8),
    Quota(u8),
    Label(Option<u8>),
    Freeze(bool),
    /// The version of the operator that is granted, which is in its role's name.
    Operator(Option<u8>),
}

fn edit(spec: &mut Spec, edit: &Edit) {
    let user = |number: &u8| format!("user{number}");
    match edit {
        Edit::Grant(number) => {
            spec.grant(grant(&user(number), None));
        }
        Edit::Permit(number) => {
            let rules = json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]);
            let extra = Extra { rules: from_value(rules).unwrap(), cluster_wide: true };
            let mut permission = grant(&user(number), None);
            permission.role = extra.role(&spec.name);
            permission.extra = Some(extra);
            spec.grant(permission);
        }
        Edit::Revoke(number) => {
            spec.revoke(|grant| grant.subject == Subject::user(&user(number)));
        }
        Edit::Quota(pods) => {
            spec.quota.insert("pods".into(), pods.to_string().parse().unwrap());
        }
        Edit::Label(number) => {
            spec.labels = number.iter().map(|it| (format!("label{it}"), "on".into())).collect();
        }
        Edit::Freeze(frozen) => spec.life.ended = *frozen,
        Edit::Operator(None) => spec.operators.clear(),
        Edit::Operator(Some(version)) => {
            let binding =
                json!({"role": format!("cache-v{version}"), "namespace": "ops", "account": "op"});
            let offer = json!({"namespaces": ["ops"], "bindings": [binding], "has_kinds": false});
            let granted = from_value(json!({"offer": offer, "approvers": []})).unwrap();
            spec.operators.insert("cache".parse().unwrap(), granted);
        }
    }
}

/// A namespace with one revision for each edit, after its first.
struct Story {
    history: History,
    record: Namespace,
    revisions: Vec<Revision>,
}

impl Story {
    fn new(applied: &[Edit], unapplied: &[Edit]) -> Self {
        let actor = UserName::system();
        let mut spec = sample();
        let mut revisions = Vec::new();
        for step in [None].into_iter().chain(applied.iter().chain(unapplied).map(Some)) {
            if let Some(step) = step {
                edit(&mut spec, step);
            }
            let occasion = Occasion::direct("A test", &actor, DateTime::UNIX_EPOCH);
            let next = Revision::following(revisions.last(), spec.clone(), render(&spec), occasion);
            revisions.push(next);
        }
        let record = Namespace {
            id: Uuid::from_u128(7),
            cluster: "main".parse().unwrap(),
            name: spec.name.clone(),
            tenant: spec.tenant.clone(),
            phase: Phase::Active,
            created_at: DateTime::UNIX_EPOCH,
            revision: revisions.len() as i32,
            applied_revision: applied.len() as i32 + 1,
            profile: spec.profile.name.clone(),
            profile_revision: 1,
            life: spec.life,
            due_at: None,
            claim: BTreeMap::new(),
            held: BTreeMap::new(),
            generation: 2,
            drift_generation: 0,
            synced_generation: 1,
            uids: BTreeMap::new(),
            attempts: 0,
            error: None,
            refused: false,
            paused_by: None,
            contested_until: None,
            quotas: Vec::new(),
        };
        let era = Era { id: "0123456789ab".into(), epoch: 0 };
        Self { history: History { era, cluster_paused: false }, record, revisions }
    }

    /// From the applied revision to the current one.
    fn unsettled(&self) -> &[Revision] {
        &self.revisions[self.record.applied_revision as usize - 1..]
    }

    fn backlog(&self) -> Backlog {
        let mut backlog = Backlog::starting_at(self.record.applied_revision);
        backlog.add(self.unsettled());
        backlog
    }

    fn plan(&self) -> Plan {
        plan(&self.history, &self.record, self.revisions.last().unwrap(), &self.backlog())
    }
}

fn contents(plan: &Plan) -> &Contents {
    match &plan.goal {
        Goal::Keep(contents) => contents,
        Goal::Delete => panic!("it is to be deleted"),
    }
}

/// The keys without the hash that ends a binding's name.
fn stems(keys: &[BundleKey]) -> Vec<String> {
    let stem = |key: &BundleKey| key.to_string().rsplit_once('-').unwrap().0.to_owned();
    keys.iter().map(stem).collect()
}

#[test]
fn a_change_touches_only_its_own_objects_until_something_drifts() {
    let mut story = Story::new(&[], &[Edit::Quota(7)]);
    let plan = story.plan();
    let due: Vec<_> = contents(&plan).due().iter().map(|due| key_of(&due.object)).collect();
    assert_eq!(due, ["ResourceQuota/leasehold"]);
    assert!(!plan.revokes() && plan.sweep.is_none());

    story.record.drift_generation = 2;
    let plan = story.plan();
    assert_eq!(contents(&plan).due().len(), contents(&plan).objects.len());
    assert!(plan.sweep.is_some());
}

#[test]
fn a_grant_that_came_and_went_between_two_passes_is_revoked() {
    let plan = Story::new(&[], &[Edit::Grant(1), Edit::Quota(7), Edit::Revoke(1)]).plan();
    assert_eq!(stems(&plan.revoke), ["RoleBinding/leasehold-edit-user1"]);
}

#[test]
fn a_deletion_revokes_every_binding_first() {
    let mut story = Story::new(&[Edit::Permit(1)], &[]);
    story.record.phase = Phase::Deleting;
    let plan = story.plan();
    assert!(matches!(plan.goal, Goal::Delete));
    let kinds: Vec<_> = plan.revoke.iter().map(|key| key.kind.row().name).collect();
    assert_eq!(kinds, ["ClusterRoleBinding", "RoleBinding", "RoleBinding"]);
    assert_eq!(plan.withdraw.last().unwrap().kind.row().name, "ClusterRole");
}

#[test]
fn a_thaw_restores_what_a_freeze_may_have_suspended() {
    assert_eq!(Story::new(&[], &[Edit::Freeze(true)]).plan().others, Others::Suspend(Vec::new()));
    let brief = [Edit::Freeze(true), Edit::Freeze(false)];
    assert_eq!(Story::new(&[], &brief).plan().others, Others::Restore);
    assert_eq!(Story::new(&brief, &[]).plan().others, Others::Leave);
}

#[test]
fn no_pause_cuts_off_an_operator_whose_role_is_renamed() {
    let mut story = Story::new(&[Edit::Operator(Some(1))], &[Edit::Operator(Some(2))]);
    story.record.paused_by = Some(UserName::system());
    let plan = story.plan();
    assert_eq!(stems(&plan.revoke), ["RoleBinding/leasehold-cache-v1-op"]);
    let roles: Vec<_> = plan.rebind.iter().map(|due| &due.object["roleRef"]["name"]).collect();
    assert_eq!(roles, ["cache-v2"]);

    story.history.cluster_paused = true;
    let plan = story.plan();
    assert_eq!(plan.pause, Some(Pause::Cluster));
    assert!(plan.revoke.is_empty() && plan.rebind.is_empty());
}

#[test]
fn a_pause_lets_no_new_operator_in() {
    let mut story = Story::new(&[], &[Edit::Operator(Some(1))]);
    story.record.paused_by = Some(UserName::system());
    assert!(story.plan().rebind.is_empty());
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let one = prop_oneof![
        (0..3u8).prop_map(Edit::Grant),
        (0..3u8).prop_map(Edit::Permit),
        (0..3u8).prop_map(Edit::Revoke),
        (1..4u8).prop_map(Edit::Quota),
        proptest::option::of(0..3u8).prop_map(Edit::Label),
        any::<bool>().prop_map(Edit::Freeze),
        proptest::option::of(0..3u8).prop_map(Edit::Operator),
    ];
    proptest::collection::vec(one, 0..8)
}

fn by_key<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeMap<String, Value> {
    objects.into_iter().map(|object| (key_of(object), object.clone())).collect()
}

fn without_annotations(mut object: Value) -> Value {
    object["metadata"].as_object_mut().unwrap().remove("annotations");
    object
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(12),
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_parts_of_earlier_revisions_the_cluster_has_it_ends_as_the_current_one(
        applied in edits(),
        unapplied in edits(),
        reached in proptest::collection::vec(any::<bool>(), 37),
    ) {
        let story = Story::new(&applied, &unapplied);
        let mut cluster = by_key(story.unsettled()[0].bundle.objects());
        let mut reached = reached.into_iter().cycle();
        for revision in story.unsettled() {
            let written = revision.bundle.objects().into_iter().filter(|_| reached.next().unwrap());
            cluster.extend(by_key(written));
        }

        let plan = story.plan();
        let contents = contents(&plan);
        for key in plan.revoke.iter().chain(&contents.prune) {
            cluster.remove(&key.to_string());
        }
        json_patch::merge(cluster.get_mut("Namespace/search-dev").unwrap(), &contents.metadata);
        cluster.extend(by_key(contents.due().iter().map(|due| &due.object)));

        let found: Vec<_> = cluster.into_values().map(without_annotations).collect();
        let wanted = by_key(story.revisions.last().unwrap().bundle.objects());
        let wanted: Vec<_> = wanted.into_values().map(without_annotations).collect();
        prop_assert_eq!(found, wanted);
    }

    #[test]
    fn access_goes_first_and_comes_last(applied in edits(), unapplied in edits()) {
        let mut plan = Story::new(&applied, &unapplied).plan();
        prop_assert!(contents(&plan).prune.iter().all(|key| !key.grants_access()));
        prop_assert!(contents(&plan).objects.is_sorted_by_key(|due| Stage::of(&due.object)));
        plan.hold_access();
        prop_assert!(contents(&plan).objects.iter().all(|due| due.object["roleRef"].is_null()));
    }

    #[test]
    fn leaving_withdraws_every_binding_that_the_cluster_may_hold(
        applied in edits(),
        unapplied in edits(),
    ) {
        let story = Story::new(&applied, &unapplied);
        let plan = story.plan();
        let withdrawn: BTreeSet<_> = plan.withdraw.iter().map(ToString::to_string).collect();
        for object in story.unsettled().iter().flat_map(|revision| revision.bundle.objects()) {
            if object["roleRef"].is_object() || object["kind"] == "ClusterRole" {
                prop_assert!(withdrawn.contains(&key_of(object)), "{object}");
            }
        }
    }

    #[test]
    fn a_backlog_is_the_same_however_many_tries_sum_it_up(
        unapplied in edits(),
        per_try in 1..4usize,
    ) {
        let story = Story::new(&[], &unapplied);
        let mut backlog = Backlog::starting_at(1);
        for first in (0..story.revisions.len()).step_by(per_try) {
            let end = story.revisions.len().min(first + per_try + 1);
            backlog.add(&story.revisions[first..end]);
            backlog = from_value(json!(backlog)).unwrap();
        }
        prop_assert_eq!(backlog, story.backlog());
    }
}
