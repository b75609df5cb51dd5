//! CEL's grammar, from the loosest operator down to literals.

use serde_json::{Number, Value};

use super::{
    Node, Reads, Selection,
    tokens::{Token, tokens},
};
use crate::domain::{cel::operators::Operator, clipped};

const LONGEST: usize = 20_000;
const MOST_BRACKETS: usize = 32;
const DEEPEST: usize = 100;
const PRECEDENCE: [&[&str]; 3] =
    [&["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

pub(super) type Parsed<T = Node> = Result<T, String>;

pub(super) struct Parser<'s> {
    source: &'s str,
    tokens: Vec<Token<'s>>,
    next: usize,
    /// The variables of the loops around the current place, outermost first.
    pub locals: Vec<&'s str>,
    pub reads: Reads,
    pub not_in_kubernetes: Option<&'static str>,
    depth: usize,
}

pub struct Syntax {
    pub root: Node,
    pub reads: Reads,
    /// Why Kubernetes could not read it, though CEL allows it.
    pub not_in_kubernetes: Option<&'static str>,
}

pub fn parse(source: &str) -> Parsed<Syntax> {
    if source.len() > LONGEST {
        return Err(format!("An expression has at most {LONGEST} characters."));
    }
    let tokens: Vec<_> = tokens(source).collect();
    limit_brackets(&tokens)?;
    let mut parser = Parser {
        source,
        tokens,
        next: 0,
        locals: Vec::new(),
        reads: Reads::default(),
        not_in_kubernetes: None,
        depth: 0,
    };
    let root = parser.expression()?;
    parser.expect("")?;
    if nests_deeper(&root, DEEPEST) {
        return Err(too_deep());
    }
    Ok(Syntax { root, reads: parser.reads, not_in_kubernetes: parser.not_in_kubernetes })
}

fn limit_brackets(tokens: &[Token<'_>]) -> Parsed<()> {
    let mut open = 0_usize;
    for token in tokens {
        match token.text {
            "(" | "[" | "{" if open == MOST_BRACKETS => {
                return Err(format!(
                    "An expression has at most {MOST_BRACKETS} levels of brackets."
                ));
            }
            "(" | "[" | "{" => open += 1,
            ")" | "]" | "}" => open = open.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

fn nests_deeper(node: &Node, limit: usize) -> bool {
    limit == 0 || node.children().into_iter().any(|child| nests_deeper(child, limit - 1))
}

fn too_deep() -> String {
    format!("An expression nests at most {DEEPEST} operations. Move a part into a variable.")
}

/// A chain is built without recursion, but is dropped with it, so it may not grow far.
pub(super) fn chained(node: Node) -> Parsed {
    let first_operands = std::iter::successors(Some(&node), |it| it.children().first().copied());
    if first_operands.count() > DEEPEST { Err(too_deep()) } else { Ok(node) }
}

impl<'s> Parser<'s> {
    /// Past the last token comes an empty one.
    pub fn peek(&self, ahead: usize) -> Token<'s> {
        let end = Token { text: "", offset: self.source.len() };
        self.tokens.get(self.next + ahead).copied().unwrap_or(end)
    }

    pub fn take(&mut self) -> Token<'s> {
        let token = self.peek(0);
        self.next += 1;
        token
    }

    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.peek(0).text == text;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        match text {
            _ if self.skip(text) => Ok(()),
            "" => Err(self.unexpected("an operator")),
            _ => Err(self.unexpected(text)),
        }
    }

    pub fn unexpected(&self, wanted: &str) -> String {
        match self.peek(0).text {
            "" => self.fault(&format!("it ends where {wanted} is needed")),
            found => self.fault(&format!("{wanted} is needed, not {}", clipped(found, 40))),
        }
    }

    pub fn fault(&self, what: &str) -> String {
        let before = &self.source[..self.peek(0).offset];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        format!("This does not compile at line {line}, column {column}: {what}.")
    }

    pub fn expression(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(too_deep());
        }
        let mut node = self.logic(true)?;
        if self.skip("?") {
            let then = self.logic(true)?;
            self.expect(":")?;
            node = Node::Choose([node, then, self.expression()?].into());
        }
        self.depth -= 1;
        Ok(node)
    }

    /// A run of `||` where true decides, and of `&&` where false does.
    fn logic(&mut self, decides: bool) -> Parsed {
        let mut terms = Vec::new();
        while terms.is_empty() || self.skip(if decides { "||" } else { "&&" }) {
            terms.push(if decides { self.logic(false)? } else { self.binary(0)? });
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Node::Logic(terms, decides) })
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(signs) = PRECEDENCE.get(level) else { return self.unary() };
        let mut node = self.binary(level + 1)?;
        while signs.contains(&self.peek(0).text) {
            let operator: Operator = self.take().text.parse().expect("each sign is an operator");
            let right = self.binary(level + 1)?;
            node = chained(Node::Binary(operator, [node, right].into()))?;
        }
        Ok(node)
    }

    /// Two signs cancel, whatever they stand before.
    fn unary(&mut self) -> Parsed {
        let sign = self.peek(0).text;
        let is_operator = matches!(sign, "!" | "-") && !self.at_negative_number();
        let mut is_negated = false;
        while is_operator && self.skip(sign) {
            is_negated = !is_negated;
        }
        let operand = self.member()?;
        match sign {
            _ if !is_negated => Ok(operand),
            "!" => Ok(Node::Not(operand.into())),
            _ => super::calls::call("-", false, vec![operand]),
        }
    }

    fn at_negative_number(&self) -> bool {
        let number = self.peek(1);
        self.peek(0).text == "-" && number.is_number() && !number.text.ends_with(['u', 'U'])
    }

    fn member(&mut self) -> Parsed {
        let mut node = self.primary()?;
        loop {
            node = if self.skip("[") {
                let selection = self.selection();
                let key = self.expression()?;
                self.expect("]")?;
                chained(Node::Index([node, key].into(), selection))?
            } else if self.skip(".") {
                chained(self.field_or_method(node)?)?
            } else if self.peek(0).text == "{" {
                return Err("Write a map instead of a typed object.".into());
            } else {
                return Ok(node);
            };
        }
    }

    pub fn selection(&mut self) -> Selection {
        if self.skip("?") { Selection::Optional } else { Selection::Plain }
    }

    fn primary(&mut self) -> Parsed {
        let token = self.peek(0);
        let constant = match token.text {
            "true" | "false" => Value::Bool(token.text == "true"),
            "null" => Value::Null,
            "(" | "[" | "{" => return self.bracketed(),
            _ if token.is_number() || self.at_negative_number() => return self.number(),
            _ if token.is_string() => return self.string(),
            _ => return self.name_or_function(),
        };
        self.take();
        Ok(Node::Constant(constant))
    }

    fn bracketed(&mut self) -> Parsed {
        match self.take().text {
            "[" => Ok(Node::List(self.separated("]", Self::item)?).folded()),
            "{" => Ok(Node::Map(self.separated("}", Self::entry)?).folded()),
            _ => {
                let inner = self.expression()?;
                self.expect(")")?;
                Ok(inner)
            }
        }
    }

    /// A literal may end in a comma.
    fn separated<T>(&mut self, end: &str, part: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut parts = Vec::new();
        while self.peek(0).text != end {
            parts.push(part(self)?);
            if !self.skip(",") {
                break;
            }
        }
        self.expect(end)?;
        Ok(parts)
    }

    fn item(&mut self) -> Parsed<(Node, bool)> {
        let is_optional = self.skip("?");
        Ok((self.expression()?, is_optional))
    }

    fn entry(&mut self) -> Parsed<(Node, Node, bool)> {
        let (key, is_optional) = self.item()?;
        self.expect(":")?;
        Ok((key, self.expression()?, is_optional))
    }

    fn number(&mut self) -> Parsed {
        let too_large = self.fault("the number is too large");
        let sign = if self.skip("-") { "-" } else { "" };
        let text = self.take().text;
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |hex| (hex, 16));
        let node = if let Some(digits) = digits.strip_suffix(['u', 'U']) {
            u64::from_str_radix(digits, radix).ok().map(Node::Uint)
        } else if radix == 10 && digits.contains(['.', 'e', 'E']) {
            let double = format!("{sign}{digits}").parse().ok().and_then(Number::from_f64);
            double.map(|double| Node::Constant(double.into()))
        } else {
            let int = i64::from_str_radix(&format!("{sign}{digits}"), radix).ok();
            int.map(|int| Node::Constant(int.into()))
        };
        node.ok_or(too_large)
    }

    fn string(&mut self) -> Parsed {
        let bad_escape = r"the string has an unknown escape. Write a backslash as \\, or use r'…'";
        let content = self.peek(0).unquoted().ok_or_else(|| self.fault(bad_escape))?;
        if self.take().is_bytes() {
            return Ok(Node::Bytes(content));
        }
        Ok(Node::Constant(String::from_utf8_lossy(&content).into()))
    }
}
