//! Which faults a form shows, at which input, and under which name.

use actix_web::http::StatusCode;

use super::Form;
use crate::error::FieldError;

/// An input that the page has drawn.
#[derive(Clone)]
pub(super) struct Drawn {
    pub name: String,
    pub label: String,
    pub required: bool,
}

/// A fault, for a place on the page other than its input.
pub struct Labelled {
    /// The input's name and its label, where the page has it.
    pub input: Option<(String, String)>,
    pub message: String,
}

impl Form {
    /// Shows the faults that the use case reports at `from` under the input `to`.
    pub fn move_faults(&mut self, from: &str, to: &str) {
        for fault in self.faults.iter_mut().chain(&mut self.input_faults) {
            if fault.field == from {
                fault.field = to.into();
            }
        }
    }

    /// The faults to show. An input that is still blank is not at fault while the form is typed.
    pub fn faults(&self) -> Vec<FieldError> {
        let mut shown = self.faults.clone();
        for fault in &self.input_faults {
            if !self.is_blank(&fault.field) && !shown.contains(fault) {
                shown.push(fault.clone());
            }
        }
        for name in self.left_empty() {
            if shown.iter().all(|fault| fault.field != name) {
                shown.push(FieldError::missing(name));
            }
        }
        shown
    }

    /// Reading an input stops at the first field that is missing, so the page finds the others.
    fn left_empty(&self) -> Vec<String> {
        if self.status != StatusCode::UNPROCESSABLE_ENTITY {
            return Vec::new();
        }
        let was_sent_empty = |name: &str| self.all(name).next().is_some() && !self.flag(name);
        let drawn = self.drawn.borrow();
        let empty = drawn.iter().filter(|input| input.required && was_sent_empty(&input.name));
        empty.map(|input| input.name.clone()).collect()
    }

    /// In the order of their inputs.
    pub fn labelled_faults(&self) -> Vec<Labelled> {
        self.labelled(self.faults())
    }

    /// All that keeps a preview from being shown, blank inputs included.
    pub fn obstacles(&self) -> Vec<Labelled> {
        let mut all = self.faults();
        all.extend(self.input_faults.iter().filter(|it| self.is_blank(&it.field)).cloned());
        all.dedup();
        self.labelled(all)
    }

    fn labelled(&self, mut faults: Vec<FieldError>) -> Vec<Labelled> {
        let drawn = self.drawn.borrow();
        let place_of = |fault: &FieldError| {
            let holders = drawn.iter().enumerate().filter(|(_, it)| holds(&it.name, &fault.field));
            holders.max_by_key(|(_, input)| input.name.len()).map(|(place, _)| place)
        };
        faults.sort_by_key(place_of);
        let label = |fault: &FieldError| match place_of(fault).map(|place| &drawn[place]) {
            Some(Drawn { name, label, .. }) => Labelled {
                input: Some((name.clone(), label.clone())),
                message: within(name, fault),
            },
            None if *fault == FieldError::missing(&fault.field) => Labelled {
                input: None,
                message: format!("The form came without its {}.", fault.field.replace('_', " ")),
            },
            None => Labelled { input: None, message: fault.message.clone() },
        };
        faults.iter().map(label).collect()
    }

    /// Whether nothing is typed in a field, in a part of it, or in the whole that it is a part of.
    fn is_blank(&self, field: &str) -> bool {
        let fills_it = |(input, value): &(String, String)| {
            (holds(field, input) || holds(input, field)) && !value.trim().is_empty()
        };
        // A fault without a field is about the whole form.
        !field.is_empty() && !self.pairs.iter().any(fills_it)
    }

    pub fn has_fault(&self, name: &str) -> bool {
        !self.faults_at(name).is_empty()
    }

    /// A fault in a part, such as `quota.pods`, is the whole's unless the part has an input of its
    /// own.
    pub(super) fn faults_at(&self, name: &str) -> Vec<String> {
        let has_input = |field: &str| self.all(field).next().is_some();
        let mut own = self.faults();
        own.retain(|FieldError { field, .. }| {
            field == name || (holds(name, field) && !has_input(field))
        });
        own.iter().map(|fault| within(name, fault)).collect()
    }
}

/// Whether `field` is `whole`, or a part of it.
fn holds(whole: &str, field: &str) -> bool {
    field.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The message, after the entry or key of `whole` that it is about.
fn within(whole: &str, FieldError { field, message }: &FieldError) -> String {
    let Some(part) = field[whole.len()..].strip_prefix('.') else { return message.clone() };
    let (first, rest) = part.split_once('.').unwrap_or((part, ""));
    match (first.parse::<usize>(), rest) {
        (Ok(index), "") => format!("Entry {}: {message}", index.saturating_add(1)),
        (Ok(index), key) => format!("Entry {}, {key}: {message}", index.saturating_add(1)),
        (Err(_), _) => format!("{part}: {message}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    fn being_typed(pairs: &[(&str, &str)]) -> Form {
        let pairs = pairs.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Form::posted("", pairs.collect(), true)
    }

    #[test]
    fn a_blank_input_is_not_at_fault_while_typing_whatever_the_message() {
        let mut form = being_typed(&[("name", " "), ("owners", "a b"), ("quota", "pods=x")]);
        let found = ["name", "reason", "owners", "quota.pods", ""];
        let found = found.map(|field| FieldError::new(field, "Any words."));
        form.note_input::<()>(Err(Error::Invalid(found.into()))).unwrap();
        let shown: Vec<_> = form.faults().into_iter().map(|fault| fault.field).collect();
        assert_eq!(shown, ["owners", "quota.pods", ""]);
    }

    #[test]
    fn a_trial_can_fault_a_blank_input() {
        let mut form = being_typed(&[("quota.pods", "")]);
        form.note::<()>(Err(Error::invalid("quota.pods", "Over the budget."))).unwrap();
        assert!(form.has_fault("quota.pods"));
    }
}
