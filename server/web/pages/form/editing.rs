//! A form that edits what is stored, and notices when someone else saves first.

use std::rc::Rc;

use serde::Serialize;

use super::Form;
use crate::{
    access::Caller,
    domain::values::etag::{ETag, Editable, Expectation},
};

/// The hidden input with the ETag of what the person has seen.
const BASED_ON: &str = "based_on";
/// The hidden input that keeps what is saved beside the fields, once it has been shown.
const COMPARES: &str = "compares";

pub(super) struct Saved {
    etag: ETag,
    /// The editor as it would be opened now.
    form: Form,
}

impl Form {
    /// Makes this the editor of `stored`, and fills it with `inputs` if it was just opened. Returns
    /// the caller, who can then save only over what the form was opened with.
    pub fn edit(
        &mut self,
        caller: &Caller,
        stored: &impl Editable,
        inputs: &impl Serialize,
    ) -> Caller {
        let etag = stored.etag();
        self.start_with(inputs);
        if self.is_fresh() {
            self.set(BASED_ON, &etag.0);
        }
        let mut form = Self::fresh("", Vec::new());
        form.start_with(inputs);
        self.saved = Some(Rc::new(Saved { etag, form }));
        caller.expecting(match self.value(BASED_ON) {
            Some(tag) => Expectation::OneOf(vec![ETag(tag.into())]),
            None => Expectation::None,
        })
    }

    /// Fills an editor that was just opened with an earlier revision, beside what is saved.
    pub fn restore<Inputs: Serialize>(&mut self, number: i32, inputs: &Inputs) {
        self.start_with(inputs);
        self.set("restores", &number.to_string());
        self.catch_up();
    }

    /// Shows what is saved now, and lets the next save replace it.
    pub(super) fn catch_up(&mut self) {
        if let Some(saved) = self.saved.clone() {
            self.set(BASED_ON, &saved.etag.0);
            self.set(COMPARES, "on");
        }
    }

    /// What is saved, where the fields are to be compared with it.
    pub fn compared_with(&self) -> Option<&Form> {
        let saved = self.saved.as_deref()?;
        let is_overtaken = self.value(BASED_ON).is_some_and(|tag| tag != saved.etag.0);
        (is_overtaken || self.flag(COMPARES)).then_some(&saved.form)
    }

    /// The hidden inputs of an editor.
    pub fn editing_state(&self) -> Vec<(&'static str, &str)> {
        let given = |name| Some((name, self.value(name)?));
        [BASED_ON, COMPARES].into_iter().filter_map(given).collect()
    }
}
