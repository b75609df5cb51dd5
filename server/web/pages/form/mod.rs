//! A form as it was typed, with what is wrong in it. It becomes the same JSON that REST takes.

mod body;
mod editing;
mod faults;
mod field;
mod values;
mod wording;

use std::{cell::RefCell, rc::Rc};

use actix_web::{HttpMessage, ResponseError, http::StatusCode};
pub use body::read_fields;
pub use field::Field;
use serde::de::DeserializeOwned;
pub use values::read;

use self::{editing::Saved, faults::Drawn, wording::faults};
use super::visit::{self, Reply};
use crate::{
    app::Page,
    error::{Error, FieldError, Result},
    web::{
        extract::{Pairs, extractor},
        problem,
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Just opened. Its values come from the query.
    Fresh,
    /// Being typed, or sent with a preview button. Nothing is done.
    Check,
    Submit,
}

#[derive(Clone)]
pub struct Form {
    pub token: String,
    /// Tells the forms of this page from those of any other time that it was drawn.
    pub once: String,
    /// Shared with the copy that the request keeps, since a field may hold 32 MiB.
    pairs: Rc<Pairs>,
    mode: Mode,
    /// What is stored, where this form is an editor.
    saved: Option<Rc<Saved>>,
    /// The inputs that held what no text can.
    binary: Vec<FieldError>,
    drawn: RefCell<Vec<Drawn>>,
    /// What kept the inputs from being read while they are typed.
    input_faults: Vec<FieldError>,
    /// What a use case or a submission was refused for.
    faults: Vec<FieldError>,
    status: StatusCode,
    /// In seconds, where the act may succeed later.
    retry_after: Option<u64>,
}

extractor!(Form, |request| request.extensions().get().cloned().ok_or(Error::NotFound("form")));

impl Form {
    pub fn fresh(token: &str, pairs: Pairs) -> Self {
        Self {
            token: token.into(),
            once: hex::encode(rand::random::<[u8; 16]>()),
            pairs: pairs.into(),
            mode: Mode::Fresh,
            saved: None,
            binary: Vec::new(),
            drawn: RefCell::default(),
            input_faults: Vec::new(),
            faults: Vec::new(),
            status: StatusCode::OK,
            retry_after: None,
        }
    }

    pub fn posted(token: &str, mut pairs: Pairs, by_script: bool) -> Self {
        let checking = by_script || pairs.iter().any(|(name, _)| name == "check");
        let binary = body::without_nul(&mut pairs);
        Self {
            mode: if checking { Mode::Check } else { Mode::Submit },
            binary,
            ..Self::fresh(token, pairs)
        }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The page that shows this form, with the status of its act.
    pub fn reply(&self, view: &impl askama::Template) -> Reply {
        if !self.status.is_success() {
            // The alert comes first on the page, and names inputs by the labels that follow it.
            view.render().map_err(anyhow::Error::from)?;
        }
        let mut page = visit::html(self.status, view)?;
        problem::advise_retry(&mut page, self.retry_after);
        Ok(page)
    }

    pub fn is_fresh(&self) -> bool {
        self.mode == Mode::Fresh
    }

    /// Whether it was sent to be acted on, with text in every input.
    pub fn is_submitted(&self) -> bool {
        self.mode == Mode::Submit && self.binary.is_empty()
    }

    /// What tells a submission from every other: the page that it came from, and all that it holds.
    /// None for a form that is only checked, or that a script sent without the page's key.
    pub fn submission(&self) -> Option<Vec<u8>> {
        if self.mode != Mode::Submit || !self.flag("once") {
            return None;
        }
        Some(serde_json::to_vec(&*self.pairs).expect("pairs of strings are JSON"))
    }

    /// Acts on a form that was submitted. None means that it is to be shown, with its faults if it
    /// has any.
    pub async fn attempt<I, T>(
        &mut self,
        input: Result<I>,
        act: impl AsyncFnOnce(I) -> Result<T>,
    ) -> Result<Option<T>> {
        let input = Error::unless_empty(self.binary.clone()).and(input);
        match (self.mode, input) {
            (Mode::Fresh, _) => Ok(None),
            (Mode::Check, input) => self.note_input(input).map(|_| None),
            (Mode::Submit, Ok(input)) => self.keep(act(input).await),
            (Mode::Submit, Err(error)) => self.keep(Err(error)),
        }
    }

    /// Lists with the filter that this form holds. A bad filter is marked at its field, and finds
    /// nothing.
    pub async fn listing<F: DeserializeOwned, T>(
        &mut self,
        list: impl AsyncFnOnce(F) -> Result<Page<T>>,
    ) -> Result<Page<T>> {
        match read(self.everything()) {
            Ok(filter) => list(filter).await,
            Err(error) => self.keep::<()>(Err(error)).map(|_| Vec::new().into()),
        }
    }

    /// Marks what kept the inputs from being read. An input that is still blank is not at fault
    /// until the form is submitted.
    pub fn note_input<T>(&mut self, input: Result<T>) -> Result<Option<T>> {
        match input {
            Ok(value) => Ok(Some(value)),
            Err(error @ Error::Internal(_)) => Err(error),
            Err(error) => {
                self.input_faults = faults(&error);
                Ok(None)
            }
        }
    }

    /// Marks the faults of a trial, unless there are some already.
    pub fn note<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error @ Error::Internal(_)) => Err(error),
            Err(error) => {
                if self.faults.is_empty() {
                    self.faults = faults(&error);
                }
                Ok(None)
            }
        }
    }

    /// Marks the faults of an act, and takes its status.
    pub fn keep<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        if let Err(error) = &outcome {
            self.faults = faults(error);
            self.status = error.status_code();
            self.retry_after = problem::retry_after(error);
            if error.is_stale() {
                self.catch_up();
            }
        }
        self.note(outcome)
    }
}

/// A form for something new must not replace what is `found` under its name.
pub fn must_be_free<T>(name: &impl std::fmt::Display, found: Result<T>) -> Result<()> {
    match found {
        Ok(_) => Err(Error::taken("name", format!("The name {name} is taken."))),
        Err(Error::NotFound(_)) => Ok(()),
        Err(other) => Err(other),
    }
}
