//! Random workflows and random acts, against what must hold whatever happens.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{from_value, json};

use super::*;
use crate::domain::requests::Approvers;

/// p0 is the author and p1 the grant's recipient. Even ones are in the group, p0 to p2 own the
/// tenant, p2 to p4 are admins.
fn person(index: usize) -> User {
    User {
        name: format!("p{index}").parse().unwrap(),
        email: None,
        groups: index.is_multiple_of(2).then(|| "sre".parse().unwrap()).into_iter().collect(),
        admin: (2..5).contains(&index),
        auditor: false,
        disabled: false,
        local: true,
        automation_for: (index == 6).then(|| "search".parse().unwrap()),
        owns: (index < 3).then(|| "search".parse().unwrap()).into_iter().collect(),
        created_by: UserName::system(),
        created_at: DateTime::UNIX_EPOCH,
    }
}

fn review(stages: Vec<Stage>, allow_self_approval: bool) -> Review {
    let draft = json!({"kind": "access", "tenant": "search", "cluster": "c", "namespace": "n", "reason": "r", "subject": "p1", "role": "edit"});
    let rules = WorkflowSpec { stages, allow_self_approval, ..WorkflowSpec::fallback() };
    Review::new(None, rules, &Draft::read(draft).unwrap(), &person(0))
}

fn stage() -> impl Strategy<Value = Stage> {
    (prop::collection::vec(0..7_usize, 0..3), any::<[bool; 3]>(), 1..3_usize).prop_map(
        |(users, flags, required)| {
            let approvers = Approvers {
                users: users.into_iter().map(|index| person(index).name).collect(),
                groups: flags[0].then(|| "sre".parse().unwrap()).into_iter().collect(),
                tenant_owners: flags[1],
                admins: flags[2],
            };
            Stage { name: "stage".parse().unwrap(), approvers, required }
        },
    )
}

fn names(approvers: &Approvers, user: &User) -> bool {
    approvers.users.contains(&user.name)
        || approvers.groups.iter().any(|group| user.groups.contains(group))
        || (approvers.tenant_owners && !user.owns.is_empty())
        || (approvers.admins && user.admin)
}

/// Tries every order of approvals.
fn can_finish(review: &Review, people: &[User]) -> bool {
    let finishes_after = |user| {
        let mut next = review.clone();
        next.approve(user, DateTime::UNIX_EPOCH).is_ok() && can_finish(&next, people)
    };
    review.stage().is_none() || people.iter().any(finishes_after)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn no_run_of_acts_approves_without_the_right_people(
        stages in prop::collection::vec(stage(), 1..4),
        allow_self in any::<bool>(),
        acts in prop::collection::vec((0..12_u8, 0..7_usize), 0..60),
    ) {
        let mut review = review(stages.clone(), allow_self);
        for (act, who) in acts {
            let (user, before) = (person(who), review.clone());
            let in_inbox = user.can_approve() && overlap(&user.hats(), &review.waiting()) && !overlap(&user.hats(), &review.barred());
            match act {
                0 => prop_assert_eq!((review.lapse(), review.stage()), (!before.approvals.is_empty(), Some(0))),
                1 => drop(review.ask_for_changes(&user)),
                2 => review.strike(&user.name),
                _ => {
                    let outcome = review.approve(&user, DateTime::UNIX_EPOCH);
                    match &before.changes_requested_by {
                        None => prop_assert_eq!(outcome.is_ok(), in_inbox),
                        Some(asker) => prop_assert!(outcome.is_err() || *asker == user.name),
                    }
                    let Ok(last) = outcome else {
                        prop_assert_eq!(&review, &before);
                        continue;
                    };
                    let at = review.approvals.last().unwrap().stage;
                    prop_assert!(names(&stages[at].approvers, &user) && who != 6 && (allow_self || who > 1));
                    prop_assert!(!before.approvers().contains(&user.name));
                    let full = |stage: usize| review.given(stage).count() == stages[stage].required;
                    prop_assert!((0..at).all(full));
                    prop_assert_eq!(last, (0..stages.len()).all(full));
                    if last {
                        break;
                    }
                }
            }
        }
    }

    #[test]
    fn a_stage_is_flagged_exactly_when_no_order_of_approvals_finishes(stages in prop::collection::vec(stage(), 1..4)) {
        let (review, people) = (review(stages, false), (0..7).map(person).collect::<Vec<_>>());
        prop_assert_eq!(review.unsatisfiable(&people).is_none(), can_finish(&review, &people));
    }
}

#[test]
fn whoever_made_an_automation_account_does_not_approve_its_requests() {
    let robot = User { created_by: person(2).name, ..person(6) };
    let draft =
        from_value(json!({"kind": "budget", "tenant": "search", "reason": "r", "budget": {}}))
            .unwrap();
    let review = Review::new(None, WorkflowSpec::fallback(), &draft, &robot);
    assert!(review.may_approve(&person(2)).unwrap_err().to_string().contains("their own request"));
    assert!(review.may_approve(&person(3)).is_ok());
}
