//! The overloads of each function and operator, read from `signatures.txt`.

use std::{collections::HashMap, sync::LazyLock};

use super::Type;

pub struct Overload {
    /// The first minor version of Kubernetes that takes it in a new expression.
    pub since: u32,
    pub has_receiver: bool,
    /// Here and in `result`, the parameters 0 and 1 stand for any types.
    pub arguments: Vec<Type>,
    pub result: Type,
}

pub fn overloads(name: &str) -> &'static [Overload] {
    static ALL: LazyLock<HashMap<String, Vec<Overload>>> = LazyLock::new(read);
    let name = if matches!(name, "<=" | ">" | ">=") { "<" } else { name };
    ALL.get(name).map_or(&[], Vec::as_slice)
}

fn read() -> HashMap<String, Vec<Overload>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    let mut since = 0;
    for line in include_str!("signatures.txt").lines() {
        if let Some(minor) = line.strip_prefix("since 1.") {
            since = minor.parse().expect("the file is fixed");
        }
        let (form, choices) = line.split_once(" for ").unwrap_or((line, "T"));
        for choice in choices.split(' ').filter(|_| form.contains(" -> ")) {
            let form = form.replace('T', choice);
            let mut words = form.split(' ').filter(|word| *word != "->");
            let name = words.next().expect("the file is fixed");
            let mut arguments: Vec<_> =
                words.map(|word| read_type(&mut word.split(['<', ',', '>']))).collect();
            let result = arguments.pop().expect("the file is fixed");
            let overload =
                Overload { since, has_receiver: name.starts_with('.'), arguments, result };
            all.entry(name.trim_start_matches('.').into()).or_default().push(overload);
        }
    }
    all
}

fn read_type<'n>(names: &mut impl Iterator<Item = &'n str>) -> Type {
    match names.find(|name| !name.is_empty()).expect("the file is fixed") {
        "A" => Type::Parameter(0),
        "B" => Type::Parameter(1),
        "dyn" => Type::Dyn,
        "list" => Type::list(read_type(names)),
        "map" => Type::map(read_type(names), read_type(names)),
        "optional" => Type::optional(read_type(names)),
        "type" => Type::Named("type", vec![read_type(names)]),
        name => Type::plain(name),
    }
}
