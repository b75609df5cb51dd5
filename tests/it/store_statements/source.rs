//! Finds the store's functions and their strings, with macros and constants expanded.

use std::collections::BTreeMap;

use super::tokens::{self, Token};

const VERBS: [&str; 7] = ["select", "insert", "update", "delete", "with", "set", "lock"];
const QUERIES: [&str; 4] = ["query", "query_as", "query_scalar", "raw_sql"];
/// sqlx takes SQL that is not a constant only through these.
const BUILDERS: [&str; 4] = ["QueryBuilder", "AssertSqlSafe", "push_bind", "separated"];

pub struct Function {
    /// With its file.
    pub name: String,
    texts: Vec<String>,
    /// How many times it hands SQL to sqlx.
    pub queries: usize,
    pub builds_sql: bool,
}

impl Function {
    pub fn statements(&self) -> Vec<&str> {
        let starts_with_verb = |text: &&str| {
            let first = text.split_whitespace().next().unwrap_or_default();
            VERBS.contains(&first.to_lowercase().as_str())
        };
        self.texts.iter().map(String::as_str).filter(starts_with_verb).collect()
    }

    /// Its strings, other than the sentences of its errors.
    pub fn pieces(&self) -> impl Iterator<Item = &String> {
        self.texts.iter().filter(|text| !text.starts_with(char::is_uppercase))
    }
}

/// A macro with one rule, or a constant.
struct Definition {
    file: String,
    parameters: Vec<String>,
    body: Vec<Token>,
}

struct FunctionCode {
    file: String,
    name: String,
    /// From `fn` to its body.
    code: Vec<Token>,
}

#[derive(Default)]
struct Items {
    definitions: Vec<(String, Definition)>,
    functions: Vec<FunctionCode>,
}

pub fn of_the_store() -> Vec<Function> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/server/store/");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            files.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    read(&files)
}

/// Takes each file's name and text.
pub fn read(files: &[(String, String)]) -> Vec<Function> {
    let mut items = Items::default();
    for (file, text) in files {
        items.collect(file, &tokens::read(text));
    }
    // A function that is handed its SQL stands in for `query` where it is called.
    let helpers = items.functions.iter().filter(|function| function.takes_sql());
    let runners: Vec<_> = helpers.map(|helper| helper.name.as_str()).chain(QUERIES).collect();
    let function = |function: &FunctionCode| {
        let FunctionCode { file, name, code } = function;
        Function {
            name: format!("{file}: {name}"),
            texts: items.texts(file, code, &BTreeMap::new()),
            queries: if function.takes_sql() { 0 } else { count_calls(code, &runners) },
            builds_sql: function.builds_sql(),
        }
    };
    items.functions.iter().map(function).collect()
}

impl FunctionCode {
    fn builds_sql(&self) -> bool {
        let words = tokens::flatten(&self.code);
        words.iter().any(|word| BUILDERS.iter().any(|builder| word.is(builder)))
    }

    fn takes_sql(&self) -> bool {
        let signature = tokens::flatten(&self.code[..self.code.len() - 1]);
        let has_parameter = signature.windows(2).any(|pair| pair[0].is("sql") && pair[1].is(":"));
        has_parameter && !self.builds_sql()
    }
}

fn count_calls(code: &[Token], names: &[&str]) -> usize {
    let mut count = 0;
    for (index, token) in code.iter().enumerate() {
        let is_called = match &code[index + 1..] {
            [Token::Group('(', _), ..] => true,
            [first, second, third, ..] => first.is(":") && second.is(":") && third.is("<"),
            _ => false,
        };
        if let Token::Group(_, inner) = token {
            count += count_calls(inner, names);
        } else if is_called && names.iter().any(|name| token.is(name)) {
            count += 1;
        }
    }
    count
}

impl Items {
    fn collect(&mut self, file: &str, mut code: &[Token]) {
        let is_block = |token: &Token| matches!(token, Token::Group('{', _));
        while !code.is_empty() {
            let mut taken = 1;
            match code {
                [first, _, Token::Word(name), Token::Group(_, rule), ..]
                    if first.is("macro_rules") =>
                {
                    self.definitions.push((name.clone(), Definition::of_macro(file, name, rule)));
                    taken = 4;
                }
                [first, Token::Word(name), colon, rest @ ..]
                    if first.is("const") && colon.is(":") =>
                {
                    let body = rest.iter().take_while(|token| !token.is(";")).cloned().collect();
                    let constant = Definition { file: file.into(), parameters: Vec::new(), body };
                    self.definitions.push((name.clone(), constant));
                }
                [first, Token::Word(name), ..] if first.is("fn") => {
                    taken += code.iter().position(is_block).expect("a function has a body");
                    self.functions.push(FunctionCode {
                        file: file.into(),
                        name: name.clone(),
                        code: code[..taken].to_vec(),
                    });
                }
                [Token::Group('{', inner), ..] => self.collect(file, inner),
                _ => {}
            }
            code = &code[taken..];
        }
    }

    /// A file's own definition goes before another's of the same name.
    fn definition(&self, file: &str, name: &str) -> Option<&Definition> {
        let named = self.definitions.iter().filter(|(known, _)| known == name);
        named.map(|(_, definition)| definition).min_by_key(|definition| definition.file != file)
    }

    /// The strings in `code`, where a macro's call is one string. `given` holds the arguments of
    /// the macro whose body this is.
    fn texts(&self, file: &str, mut code: &[Token], given: &BTreeMap<&str, String>) -> Vec<String> {
        let mut texts = Vec::new();
        while !code.is_empty() {
            let mut taken = 1;
            match code {
                [Token::Text(text), ..] => texts.push(text.clone()),
                [dollar, Token::Word(name), ..] if dollar.is("$") => {
                    texts.extend(given.get(name.as_str()).cloned());
                    taken = 2;
                }
                [Token::Word(name), bang, Token::Group(_, arguments), ..] if bang.is("!") => {
                    texts.extend(self.expand(file, name, arguments, given));
                    taken = 3;
                }
                [Token::Word(name), ..] if name.starts_with(char::is_uppercase) => {
                    if let Some(constant) = self.definition(file, name) {
                        texts.extend(self.texts(&constant.file, &constant.body, given));
                    }
                }
                [Token::Group(_, inner), ..] => texts.extend(self.texts(file, inner, given)),
                _ => {}
            }
            code = &code[taken..];
        }
        texts
    }

    fn expand(
        &self,
        file: &str,
        name: &str,
        arguments: &[Token],
        given: &BTreeMap<&str, String>,
    ) -> Vec<String> {
        let texts = self.texts(file, arguments, given);
        if name == "concat" {
            return vec![texts.concat()];
        }
        if name == "include_str" {
            return vec![included(file, &texts.concat())];
        }
        let Some(definition) = self.definition(file, name) else { return texts };
        // The last parameter may repeat, and takes all that is left.
        let mut bound = BTreeMap::<&str, String>::new();
        for (index, text) in texts.iter().enumerate() {
            let parameter = definition.parameters.get(index).or(definition.parameters.last());
            bound.entry(parameter.expect("it takes arguments")).or_default().push_str(text);
        }
        self.texts(&definition.file, &definition.body, &bound)
    }
}

/// A file of SQL beside `file`, without its lines of comment.
fn included(file: &str, name: &str) -> String {
    let store = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("server/store");
    let sql = std::fs::read_to_string(store.join(file).with_file_name(name)).unwrap();
    sql.split_inclusive('\n').filter(|line| !line.starts_with("--")).collect()
}

impl Definition {
    fn of_macro(file: &str, name: &str, rule: &[Token]) -> Self {
        let mut groups = rule.iter().filter(|token| matches!(token, Token::Group(..)));
        let (Some(Token::Group(_, pattern)), Some(Token::Group(_, body)), None) =
            (groups.next(), groups.next(), groups.next())
        else {
            panic!("{file}: {name}! must have one rule, or this test cannot expand it");
        };
        let mut parameters = Vec::new();
        for pair in tokens::flatten(pattern).windows(2) {
            if let [Token::Word(parameter), colon] = pair
                && colon.is(":")
            {
                parameters.push(parameter.clone());
            }
        }
        Self { file: file.into(), parameters, body: body.clone() }
    }
}
