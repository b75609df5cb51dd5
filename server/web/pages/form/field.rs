//! One labelled input, as templates ask for it: `form.text("name", "Name").hint("…")`.

use std::fmt::Display;

use askama::{Template, filters::HtmlSafe};

use super::Form;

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
    hint: String,
    placeholder: String,
    autocomplete: &'static str,
    choices: Vec<Choice>,
    /// Offers to fill it from a file.
    from_file: bool,
}

impl HtmlSafe for Field<'_> {}

impl Form {
    fn field(&self, control: Control, name: impl Display, label: impl Display) -> Field<'_> {
        let name = name.to_string();
        let value = self
            .all(&name)
            .collect::<Vec<_>>()
            .join(if matches!(control, Control::Area(_)) { "\n" } else { ", " });
        let (label, hint, placeholder, choices) =
            (label.to_string(), String::new(), String::new(), Vec::new());
        Field {
            form: self,
            control,
            name,
            label,
            value,
            hint,
            placeholder,
            autocomplete: "off",
            choices,
            from_file: false,
        }
    }

    pub fn text(&self, name: impl Display, label: impl Display) -> Field<'_> {
        self.field(Control::Input("text"), name, label)
    }

    pub fn date(&self, name: &str, label: &str) -> Field<'_> {
        self.field(Control::Input("date"), name, label)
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
        let mut field = self.area(name, label, 2);
        let rest = self.parts(name).filter(|(key, _)| apart.iter().all(|(own, _)| own != key));
        field.value.extend(rest.map(|(key, value)| format!("{key}={value}\n")));
        field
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

    pub fn or_file(self) -> Self {
        Self { from_file: true, ..self }
    }

    /// For a credential, which is not sent back even to whoever typed it.
    pub fn never_shown(self) -> Self {
        Self { value: String::new(), ..self }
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

    fn faults(&self) -> Vec<String> {
        self.form.faults_at(&self.name).collect()
    }
}
