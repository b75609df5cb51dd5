//! Decides which clusters a replica takes and gives up, so that each leads about as many.

use std::time::Duration;

/// A cluster that stays without a leader for this long is one that the others cannot take.
const ORPHANED: Duration = Duration::from_secs(3);

/// How a cluster stands, as one replica sees it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Mine,
    /// It was taken beyond this replica's share, so giving it up would not help.
    Adopted,
    Theirs,
    Vacant {
        since: Duration,
    },
    /// It is vacant, and this replica has just failed to lead it.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Stay,
    Take,
    Adopt,
    GiveUp,
}

/// A move for each cluster.
pub fn moves(clusters: &[Standing], replicas: usize) -> Vec<Move> {
    let share = clusters.len().div_ceil(replicas.max(1));
    let is_held = |standing: &&Standing| matches!(standing, Standing::Mine | Standing::Adopted);
    let mut held = clusters.iter().filter(is_held).count();
    let mut moves = Vec::new();
    for standing in clusters {
        let chosen = match standing {
            Standing::Mine if held > share => Move::GiveUp,
            Standing::Vacant { .. } if held < share => Move::Take,
            Standing::Vacant { since } if *since >= ORPHANED => Move::Adopt,
            Standing::Mine
            | Standing::Adopted
            | Standing::Theirs
            | Standing::Vacant { .. }
            | Standing::Failed => Move::Stay,
        };
        match chosen {
            Move::Take | Move::Adopt => held += 1,
            Move::GiveUp => held -= 1,
            Move::Stay => {}
        }
        moves.push(chosen);
    }
    moves
}

#[cfg(test)]
mod tests {
    use super::{Move::*, Standing::*, *};

    const NEW: Standing = Vacant { since: Duration::ZERO };

    #[test]
    fn a_replica_takes_its_share_and_gives_up_the_rest_when_another_comes() {
        assert_eq!(moves(&[NEW, NEW, NEW], 1), [Take, Take, Take]);
        assert_eq!(moves(&[NEW, NEW, NEW], 2), [Take, Take, Stay]);
        assert_eq!(moves(&[Mine, Mine, Mine, Mine], 2), [GiveUp, GiveUp, Stay, Stay]);
        assert_eq!(moves(&[Mine], 3), [Stay]);
    }

    #[test]
    fn a_cluster_that_nobody_takes_is_adopted_and_kept() {
        assert_eq!(moves(&[Mine, Vacant { since: ORPHANED }], 2), [Stay, Adopt]);
        assert_eq!(moves(&[Adopted, Mine], 2), [Stay, GiveUp]);
        assert_eq!(moves(&[Failed, Theirs], 2), [Stay, Stay]);
    }
}
