//! CEL: whole expressions, and each library function over the values that an object may hold.

use leasehold::domain::cel::{Expression, Run};
use serde_json::{Value, json};

use crate::{
    amounts::{duration, quantity},
    dice::Dice,
    harness::{fuzz, replay},
};

/// Each capital letter stands for a value of one type. See `value_of`.
const CALLS: &str = "S.charAt(I) S.indexOf(S) S.indexOf(S,I) S.lastIndexOf(S) S.lastIndexOf(S,I) \
    S.lowerAscii() S.upperAscii() S.replace(S,S) S.replace(S,S,I) S.split(S) S.split(S,I) \
    S.substring(I) S.substring(I,I) S.trim() S.reverse() strings.quote(S) L.join() L.join(S) \
    F.format(L) F.format([D,I,S]) F.format([url(U),quantity(Q),duration(T)]) S.matches(R) \
    S.find(R) S.findAll(R) S.findAll(R,I) S.startsWith(S) size(A) L.isSorted() L.sum() L.min() \
    L.max() L.indexOf(A) L.lastIndexOf(A) L.slice(I,I) L.sort() L.flatten() L.flatten(I) \
    L.distinct() L.reverse() L.first() lists.range(I) L.sortBy(x,x) L.map(x,x/D).sort() \
    L.map(x,(x-x)/x).sort() L.map(x,duration(T)).sum() L.map(x,uint(x)).sum() L[I] \
    sets.contains(L,L) sets.equivalent(L,L) sets.intersects(L,L) int(A) uint(A) double(A) \
    string(A) bool(A) string(bytes(S)) base64.decode(S) base64.encode(bytes(S)) bytes(S)+bytes(S) \
    math.abs(I) math.ceil(D) math.round(D) math.sign(A) math.sqrt(A) math.greatest(L) \
    math.least(A,A) math.bitShiftLeft(I,I) math.bitShiftRight(I,I) math.bitNot(I) I/I I%I I*I \
    isQuantity(Q) quantity(Q).asInteger() quantity(Q).isInteger() quantity(Q).sign() \
    quantity(Q).asApproximateFloat() quantity(Q).add(quantity(Q)) quantity(Q).sub(I) \
    quantity(Q).isGreaterThan(quantity(Q)) quantity(Q).compareTo(quantity(Q)) \
    quantity(Q)==quantity(Q) string(quantity(Q)) duration(T)+duration(T) duration(T)-duration(T) \
    duration(T).getSeconds() duration(T).getMilliseconds() string(duration(T)) \
    duration(T)<duration(T) timestamp(W)+duration(T) timestamp(W)-duration(T) \
    duration(T)+timestamp(W) timestamp(W)-timestamp(W) (timestamp(W)+duration(T)).getDayOfYear() \
    timestamp(W).getDayOfWeek() string(timestamp(W)) int(timestamp(W)) url(U).getHost() \
    url(U).getHostname() url(U).getPort() url(U).getQuery() url(U).getEscapedPath() isURL(U) \
    ip(N).family() ip.isCanonical(N) isIP(N) cidr(N).containsIP(N) cidr(N).containsCIDR(N) \
    cidr(N).masked() semver(V).compareTo(semver(V)) semver(V,true).major() isSemver(V,true) \
    format.named(K).value().validate(S) format.named(K).value().validate(W) \
    format.named(K).value().validate(U) jsonpatch.escapeKey(S) optional.ofNonZeroValue(A) \
    {A:A}[?A] A==A A<A A+A";
const PLACEHOLDERS: &str = "SILFDUQTRAWNVK";

#[derive(Debug)]
struct Case {
    source: String,
    object: Value,
}

fn value_of(dice: &mut Dice, placeholder: char) -> Value {
    let text = match placeholder {
        'I' => return integer(dice).into(),
        'D' => return dice.pick(&[0.0, -0.5, 1.5, 1e19, 1e308, -1e308, 5e-324]).into(),
        'L' => return list(dice),
        'A' => {
            let any = dice.pick(&['S', 'I', 'D', 'L']);
            return value_of(dice, any);
        }
        'Q' => return quantity(dice).into(),
        'T' => format!("{}{}", dice.pick(&["", "-"]), duration(dice).replace(' ', "")),
        'F' => dice.several(3, clause).concat(),
        'R' => dice
            .several(4, |dice| dice.word(r"a* (a|b) [a- ] \Q \E \pL{999} {2, \x{ . ^ \"))
            .concat(),
        'U' => {
            dice.word("https://u:p@a.io:80/é?x=%&x=%e9#y /path http://[::1]:99999 a:b //").into()
        }
        'W' => {
            dice.word("2026-02-28T23:59:60Z 0001-01-01T00:00:00+23:59 9999-12-31T23:59:59Z").into()
        }
        'N' => dice.word("10.0.0.1 10.0.0.0/8 0.0.0.0/0 ::1 ::/0 ::ffff:1.2.3.4/128").into(),
        'V' => format!("{}{}.0.1{}", dice.pick(&["", "v"]), dice.digits(), dice.word("-a.1 +b -0")),
        'K' => {
            return dice
                .word("uri uuid byte date datetime qualifiedName dns1123LabelPrefix")
                .into();
        }
        _ => dice
            .pick(&["", "a", "é", "a,b", "12", "-1e3", "🙂a"])
            .repeat(dice.pick(&[1, 1, 2, 30, 5000])),
    };
    dice.now_and_then_damaged(text).into()
}

fn integer(dice: &mut Dice) -> i64 {
    let size = dice.digits().parse().unwrap_or(i64::MIN);
    if dice.one_in(4) { size.wrapping_neg() } else { size }
}

fn clause(dice: &mut Dice) -> String {
    let precision = if dice.one_in(2) { format!(".{}", dice.digits()) } else { String::new() };
    format!("%{precision}{}", dice.word("s s d f e b o x X %"))
}

fn list(dice: &mut Dice) -> Value {
    let item = dice.pick(&['S', 'I', 'I', 'D', 'D', 'A']);
    let most = if item == 'A' { 4 } else { dice.pick(&[3, 3, 60]) };
    dice.several(most, |dice| value_of(dice, item)).into()
}

/// Fills the placeholders of a call. A capital letter inside a function's name is none.
fn filled(call: &str, mut operand: impl FnMut(char) -> String) -> String {
    let mut source = String::new();
    let mut in_name = false;
    for character in call.chars() {
        if PLACEHOLDERS.contains(character) && !in_name {
            source.push_str(&operand(character));
        } else {
            source.push(character);
        }
        in_name = character.is_ascii_alphanumeric();
    }
    source
}

/// The source repeats, so it is parsed once and most of the time goes to the functions.
fn call(dice: &mut Dice) -> Case {
    let mut values = Vec::new();
    let source = filled(dice.word(CALLS), |placeholder| {
        let wrong_type = dice.one_in(20);
        values.push(value_of(dice, if wrong_type { 'A' } else { placeholder }));
        format!("object[{}]", values.len() - 1)
    });
    Case { source, object: values.into() }
}

fn expression(dice: &mut Dice, depth: usize) -> String {
    if depth == 0 {
        let leaves = r#"1 -1 0u 1.5 0x7f 9223372036854775807 true null 'a' "\u00e9" r'\' b'\xff'
            '''a''' [] {} int x object object.list object.text object.?none.deeper"#;
        return dice.word(leaves).into();
    }
    let forms = "(A) !A --A A?A:A A&&A A||A A-A A>=A [A,?A] {A:A,?A:A} A.b A.?b A[A] has(A.b) \
        A.all(x,A) A.exists_one(x,A) A.map(x,A,A) A.filter(x,A) A.all(x,y,A) A.optMap(x,A) \
        A.transformMap(x,y,A) A.transformMapEntry(x,y,A) cel.bind(x,A,A) cel.bind(x,A,x+x+x+x) \
        A.orValue(A) type(A) dyn(A) lists.range(900).map(x,A) object.list.map(x,[x,A]) a.b{c:A}";
    let form = if dice.one_in(3) { dice.word(CALLS) } else { dice.word(forms) };
    filled(form, |_| {
        let shallower = dice.below(depth);
        expression(dice, shallower)
    })
}

fn program(dice: &mut Dice) -> Case {
    let source = format!("cel.bind(x, 2, {})", expression(dice, 4));
    let object = json!({"list": list(dice), "text": value_of(dice, 'S')});
    Case { source: dice.now_and_then_damaged(source), object }
}

fn verdict(source: &str, object: &Value) -> Result<bool, String> {
    let expression = Expression::compile(source, &["object"])?;
    Run::new(&[("object", object)], &[]).holds(&expression).map_err(|fault| fault.to_string())
}

fn evaluate(case: &Case) {
    if let Err(fault) = verdict(&case.source, &case.object) {
        assert!(fault.len() < 2000, "a fault is quoted to users, and this one is long: {fault}");
    }
}

#[test]
fn any_call_has_a_value_or_a_fault() {
    fuzz(2000, call, evaluate);
}

#[test]
fn any_expression_has_a_value_or_a_fault() {
    fuzz(100, program, evaluate);
}

#[test]
fn what_once_panicked_or_filled_memory_is_refused() {
    let findings = [
        ("'%.70000f'.format([1.0]) != ''", "a precision from 0 to 1000"),
        ("'%.65535e'.format([1.0]) != ''", "a precision from 0 to 1000"),
        (
            "cel.bind(n, lists.range(40000), n.map(i, '%.999f').join().format(n.map(i, 1.0)))",
            "cost limit",
        ),
        ("cel.bind(n, lists.range(900).map(i, 1e308), '%s'.format([n.map(i, n)]))", "cost limit"),
        ("'%s'.format([url('https://example.com')])", "format() cannot take"),
        ("quantity('1e999999999') == quantity('1')", "at most 1000 digits"),
        ("isQuantity('10e2147483647')", "at most 1000 digits"),
        ("[66, 9223372036854775807].sum() < 0", "integer overflow"),
        ("[18446744073709551615u, 1u].sum() == 0u", "integer overflow"),
        ("string(duration('9000000000s9000000000s')) != ''", "up to 292 years"),
        ("lists.range(60).map(i, double(i % 3 - 1) / 0.0).sort()", "one ordered type"),
    ];
    replay(findings, |(source, reason)| {
        let fault = verdict(source, &Value::Null).unwrap_err();
        assert!(fault.contains(reason), "{fault}");
    });
}

#[test]
fn what_is_near_those_still_has_its_value() {
    let sources = [
        "'%.2f%%.9999'.format([1.0]) == '1.00%.9999' && '%.1000f'.format([1.0]).size() == 1002",
        "quantity('7Ei').add(quantity('7Ei')).isGreaterThan(quantity('1e-30'))",
        "quantity('-1.5Gi').isLessThan(quantity('0')) && quantity('0.1n') == quantity('1n')",
        "isQuantity('1e40') && !isQuantity('1GB')",
        "[9223372036854775806, 1].sum() > 0 && [2, 1.5].sort() == [1.5, 2] && [[]].sort() == [[]]",
    ];
    replay(sources, |source| assert_eq!(verdict(source, &Value::Null), Ok(true)));
}
