//! Says what an act would take away, and asks before it is done.
//!
//! A form that destroys something posts to its address with `?ask`. The answer repeats its inputs
//! to the same address without that.

use super::prelude::*;

pub struct Confirmation {
    /// Such as "Delete the workflow strict". It is the heading, and the button's words.
    act: String,
    consequences: Vec<String>,
    back: String,
}

impl Visit {
    /// Whether the form is to be confirmed before it is acted on.
    pub fn asks_first(&self, form: &Form) -> bool {
        self.query == "ask" && form.is_submitted()
    }
}

impl Confirmation {
    /// `back` is the page for whoever declines.
    pub fn of(act: impl Into<String>, back: impl Into<String>) -> Self {
        Self { act: act.into(), consequences: Vec::new(), back: back.into() }
    }

    pub fn says(mut self, consequence: impl Into<String>) -> Self {
        self.consequences.push(consequence.into());
        self
    }

    pub fn says_if(self, holds: bool, consequence: impl Into<String>) -> Self {
        if holds { self.says(consequence) } else { self }
    }

    pub fn show(self, visit: &Visit, form: &Form) -> Reply {
        render!(*visit, *form, "confirmation.html", question: Confirmation = self)
    }
}
