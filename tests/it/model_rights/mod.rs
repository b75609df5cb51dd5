//! Random stories, after which the API server must give exactly the rights that were approved.
//!
//! The model shares no code with Leasehold. It does not foretell what is refused. It takes each
//! change that Leasehold accepts, fails if the rules did not allow it, and works out its effect.
//!
//! `LEASEHOLD_STEPS` sets the length of a story, `LEASEHOLD_STORIES` how many are played, and
//! `LEASEHOLD_SEED` the seed of the first.

mod approvals;
mod check;
mod choose;
mod model;
mod namespace;
mod play;
mod steps;

use choose::Chooser;
use play::Player;

use crate::support::setting;

const STEPS_BETWEEN_CHECKS: u64 = 50;

/// What has been played, which is printed if the test fails.
struct Story {
    seed: u64,
    lines: Vec<String>,
}

impl Story {
    async fn play(&mut self, player: &mut Player, steps: Vec<steps::Step>) {
        for step in steps {
            self.lines.push(format!("{step:?}"));
            let outcome = player.play(step).await;
            self.lines.push(format!("    {outcome}"));
        }
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("With LEASEHOLD_SEED={}, the steps were:", self.seed);
            eprintln!("{}", self.lines.join("\n"));
        }
    }
}

#[tokio::test]
async fn every_right_traces_to_a_valid_approval_and_budgets_add_up() {
    let first = setting("LEASEHOLD_SEED", 1);
    for seed in first..first + setting("LEASEHOLD_STORIES", 1) {
        play_a_story(seed, setting("LEASEHOLD_STEPS", 150)).await;
    }
}

async fn play_a_story(seed: u64, length: u64) {
    let mut story = Story { seed, lines: Vec::new() };
    let mut chooser = Chooser::new(seed);
    let mut player = Player::start().await;

    story.play(&mut player, chooser.opening()).await;
    let in_opening = player.model.enacted.len();
    assert_eq!(in_opening, choose::APPROVED_IN_OPENING);

    for count in 1..=length {
        let steps = chooser.next(&player.model);
        story.play(&mut player, steps).await;
        if count % STEPS_BETWEEN_CHECKS == 0 || count == length {
            check::everything(&player).await;
        }
    }

    // A Leasehold that refused everything would break no rule.
    let approved = player.model.enacted.len() - in_opening;
    assert!(approved as u64 >= length / 25, "only {approved} requests were approved");
    println!("Seed {seed}: {length} steps approved {:?}", player.model.enacted_by_kind());
}
