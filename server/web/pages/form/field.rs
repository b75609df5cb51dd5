//! One labelled input, as templates ask for it: `form.text("name", "Name").hint("…")`.

use std::fmt::Display;

use askama::{Template, filters::HtmlSafe};

use super::{Form, faults::Drawn, values::words};

/// The limit of a form's body, but for an operator's.
const USUAL_FILE_MIB: u8 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    /// With the `type` of an `<input>`.
    Input(&'static str),
    /// With its rows.
    Area(u8),
    Select,
    Check,
    Checks,
}

struct Choice {
    value: String,
    label: String,
    chosen: bool,
}

#[derive(Template)]
#[template(path = "form/field.html")]
pub struct Field<'a> {
    form: &'a Form,
    control: Control,
    name: String,
    label: String,
    value: String,
    /// What is saved, where the form is compared with that.
    saved: Option<String>,
    required: bool,
    hint: String,
    placeholder: String,
    autocomplete: &'static str,
    choices: Vec<Choice>,
    /// Offers to fill it from a file of up to so many MiB.
    file_mib: Option<u8>,
}

impl HtmlSafe for Field<'_> {}

impl Form {
    fn field(&self, control: Control, name: impl Display, label: impl Display) -> Field<'_> {
        let name = name.to_string();
        let separator = if matches!(control, Control::Area(_)) { "\n" } else { ", " };
        let value_in = |form: &Form| form.all(&name).collect::<Vec<_>>().join(separator);
        Field {
            form: self,
            control,
            label: label.to_string(),
            value: value_in(self),
            saved: self.compared_with().map(value_in),
            name,
            required: false,
            hint: String::new(),
            placeholder: String::new(),
            autocomplete: "off",
            choices: Vec::new(),
            file_mib: None,
        }
    }

    pub fn text(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field(Control::Input("text"), name, label)
    }

    /// A day or a time, for a filter.
    pub fn instant(&self, name: &str, label: &str) -> Field<'_> {
        self.text(name, format!("{label} (UTC)")).placeholder("2026-03-01 14:30")
    }

    pub fn password(&self, name: &str, label: &str) -> Field<'_> {
        self.field(Control::Input("password"), name, label)
            .never_shown()
            .autocomplete("new-password")
    }

    pub fn area(&self, name: impl Display, label: &str, rows: u8) -> Field<'_> {
        self.field(Control::Area(rows), name, label)
    }

    /// Lines of `KEY=VALUE`, but for the keys in `apart`, which have inputs of their own.
    pub fn key_values(&self, name: &str, label: &str, apart: &[(&str, &str)]) -> Field<'_> {
        let lines_in = |form: &Form| {
            let typed = form.all(name).collect::<Vec<_>>().join("\n");
            let rest = form.parts(name).filter(|(key, _)| apart.iter().all(|(own, _)| own != key));
            rest.fold(typed, |lines, (key, value)| format!("{lines}{key}={value}\n"))
        };
        let saved = self.compared_with().map(lines_in);
        Field { value: lines_in(self), saved, ..self.area(name, label, 2) }
    }

    pub fn select(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field(Control::Select, name, label)
    }

    pub fn check(&self, name: impl Display, label: &str) -> Field<'_> {
        self.field(Control::Check, name, label)
    }

    pub fn checks(&self, name: &str, label: &str) -> Field<'_> {
        self.field(Control::Checks, name, label)
    }
}

impl Field<'_> {
    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: hint.to_string(), ..self }
    }

    pub fn placeholder(self, placeholder: impl Display) -> Self {
        Self { placeholder: placeholder.to_string(), ..self }
    }

    pub fn autocomplete(self, autocomplete: &'static str) -> Self {
        Self { autocomplete, ..self }
    }

    pub fn required(self) -> Self {
        self.required_if(true)
    }

    pub fn required_if(self, required: bool) -> Self {
        Self { required, ..self }
    }

    pub fn or_file(self) -> Self {
        self.or_file_of(USUAL_FILE_MIB)
    }

    pub fn or_file_of(self, most_mib: u8) -> Self {
        Self { file_mib: Some(most_mib), ..self }
    }

    /// For a credential, which is not sent back even to whoever typed it.
    pub fn never_shown(self) -> Self {
        Self { value: String::new(), ..self.never_saved() }
    }

    /// For an input of an editor that is no part of what it edits.
    pub fn never_saved(self) -> Self {
        Self { saved: None, ..self }
    }

    pub fn choice(mut self, value: impl Display, label: impl Display) -> Self {
        let value = value.to_string();
        let chosen = self.form.all(&self.name).any(|given| given == value);
        self.choices.push(Choice { value, label: label.to_string(), chosen });
        self
    }

    pub fn choices(self, values: &[impl Display]) -> Self {
        values.iter().fold(self, |field, value| field.choice(value, value))
    }

    pub fn labelled<T: Display + Copy>(self, values: &[T], label: fn(T) -> &'static str) -> Self {
        values.iter().fold(self, |field, value| field.choice(value, label(*value)))
    }

    /// Tells the form that it is on the page, and returns its faults.
    fn draw(&self) -> Vec<String> {
        let Self { form, name, label, required, .. } = self;
        if form.drawn.borrow().iter().all(|input| input.name != *name) {
            let input = Drawn { name: name.clone(), label: label.clone(), required: *required };
            form.drawn.borrow_mut().push(input);
        }
        form.faults_at(name)
    }

    /// What is saved, in words, if that is not what the input holds.
    fn saved_instead(&self) -> Option<&str> {
        let saved = self.saved.as_deref()?;
        match self.control {
            Control::Check if saved.is_empty() == self.value.is_empty() => None,
            Control::Check => Some(if saved.is_empty() { "not ticked" } else { "ticked" }),
            // A browser changes the ends of lines, and people the spaces after commas.
            _ if words(saved).eq(words(&self.value)) => None,
            Control::Select => {
                let chosen = self.choices.iter().find(|choice| choice.value == saved);
                Some(chosen.map_or(saved, |choice| &choice.label))
            }
            Control::Input(_) | Control::Area(_) | Control::Checks => {
                Some(if saved.is_empty() { "nothing" } else { saved })
            }
        }
    }
}
