//! Whether there are enough people for a workflow's stages, when each person counts only once.

/// Fills seats one at a time, and moves people between stages where that makes room.
pub(super) struct Seating {
    /// For each stage, the people who may approve it, by their number.
    candidates: Vec<Vec<usize>>,
    /// For each person, the stage in which they count.
    stage_of: Vec<Option<usize>>,
}

impl Seating {
    pub fn new(candidates: Vec<Vec<usize>>, people: usize) -> Self {
        Self { candidates, stage_of: vec![None; people] }
    }

    /// Finds a person for one more seat of `stage`. Returns false when there is none.
    pub fn fill_seat(&mut self, stage: usize) -> bool {
        let mut tried = vec![false; self.stage_of.len()];
        self.fill_from_untried(stage, &mut tried)
    }

    fn fill_from_untried(&mut self, stage: usize, tried: &mut [bool]) -> bool {
        for index in 0..self.candidates[stage].len() {
            let person = self.candidates[stage][index];
            if tried[person] {
                continue;
            }
            tried[person] = true;
            let is_free = match self.stage_of[person] {
                None => true,
                Some(other) => other != stage && self.fill_from_untried(other, tried),
            };
            if is_free {
                self.stage_of[person] = Some(stage);
                return true;
            }
        }
        false
    }
}
