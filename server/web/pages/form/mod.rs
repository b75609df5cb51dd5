//! A form as it was typed, with what is wrong in it. It becomes the same JSON that REST takes.

mod field;
mod values;

use actix_web::{HttpMessage, ResponseError, http::StatusCode};
use serde::de::DeserializeOwned;
pub use values::read;

use crate::{
    app::Page,
    error::{Error, FieldError, Result},
    web::extract::{Pairs, extractor},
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
    pairs: Pairs,
    mode: Mode,
    faults: Vec<FieldError>,
    status: StatusCode,
}

extractor!(Form, |request| request.extensions().get().cloned().ok_or(Error::NotFound("form")));

impl Form {
    pub fn fresh(token: &str, pairs: Pairs) -> Self {
        Self {
            token: token.into(),
            pairs,
            mode: Mode::Fresh,
            faults: Vec::new(),
            status: StatusCode::OK,
        }
    }

    pub fn posted(token: &str, pairs: Pairs, by_script: bool) -> Self {
        let checking = by_script || pairs.iter().any(|(name, _)| name == "check");
        Self {
            mode: if checking { Mode::Check } else { Mode::Submit },
            ..Self::fresh(token, pairs)
        }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub fn is_fresh(&self) -> bool {
        self.mode == Mode::Fresh
    }

    /// Acts on a form that was submitted. None means that it is to be shown, with its faults if it
    /// has any.
    pub async fn attempt<I, T>(
        &mut self,
        input: Result<I>,
        act: impl AsyncFnOnce(I) -> Result<T>,
    ) -> Result<Option<T>> {
        match (self.mode, input) {
            (Mode::Fresh, _) => Ok(None),
            (Mode::Check, input) => self.note(input).map(|_| None),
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

    /// Marks the faults of a trial. A field that is still empty is not one yet.
    pub fn note<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error @ Error::Internal(_)) => Err(error),
            Err(error) => {
                if self.faults.is_empty() {
                    self.faults = faults(&error);
                    self.faults.retain(|fault| fault.message != "This is required.");
                }
                Ok(None)
            }
        }
    }

    /// Marks the faults of an act, and takes its status.
    pub fn keep<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        if let Err(error) = &outcome {
            (self.faults, self.status) = (faults(error), error.status_code());
        }
        self.note(outcome)
    }

    /// Shows the faults that the use case reports at `from` under the input `to`.
    pub fn move_faults(&mut self, from: &str, to: &str) {
        self.faults
            .iter_mut()
            .filter(|fault| fault.field == from)
            .for_each(|fault| fault.field = to.into());
    }

    pub fn faults(&self) -> &[FieldError] {
        &self.faults
    }

    pub fn has_fault(&self, name: &str) -> bool {
        self.faults_at(name).next().is_some()
    }

    /// A fault in a part, such as `quota.pods`, is the whole's unless the part has an input of its
    /// own.
    fn faults_at(&self, name: &str) -> impl Iterator<Item = String> {
        self.faults.iter().filter_map(move |FieldError { field, message }| {
            match field.strip_prefix(name)? {
                "" => Some(message.clone()),
                _ if self.pairs.iter().any(|(input, _)| input == field) => None,
                rest => rest.strip_prefix('.').map(|part| match part.parse::<usize>() {
                    Ok(index) => format!("Entry {}: {message}", index + 1),
                    Err(_) => format!("{part}: {message}"),
                }),
            }
        })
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

fn faults(error: &Error) -> Vec<FieldError> {
    match error.fields() {
        [] => vec![FieldError::new("", error.to_string())],
        fields => fields.to_vec(),
    }
}
