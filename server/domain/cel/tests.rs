//! What expressions give, and where they stop.

use serde_json::json;

use super::*;

fn holds(source: &str) -> Result<bool, String> {
    let object =
        json!({"n": 3, "none": null, "labels": {"a.io/b": "x"}, "list": [{"x": 1}, {}, {"x": 3}]});
    let expression = Expression::compile(source, &["object"])?;
    Run::new(&[("object", &object)], &[]).holds(&expression).map_err(|fault| fault.to_string())
}

#[test]
fn expressions_mean_what_they_mean_in_kubernetes() {
    for source in [
        "object.n + 1 == 4 && object.n < 3.5 && object.n == 3u && -object.n == -3 && !!true && \
         '!!' == '!' + '!'",
        "--object.n == 3 && ---object.n == -3 && 1--1 == 2 && 1 - --1 == 0 && 3 in [--3]",
        "'a.io/b' in object.labels && object.?missing.deeper[?'k'].orValue(7) == 7 && \
         !has(object.none.x)",
        "!object.list.all(i, i.x == 1) && object.list.exists(i, i.x == 3) && (object.missing || \
         true)",
        "object.list.filter(i, has(i.x)).map(i, i.x * 2) == [2, 6] && [1, 2].exists_one(i, i > 1)",
        "object.labels.all(k, v, k.startsWith('a') && v == 'x') && cel.bind(y, 2, y * y) == 4",
        "[3, 1].sortBy(i, -i) == [3, 1] && [5].transformList(i, v, i + v) == [5] && [?object.?no, \
         1] == [1]",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && 'a,b'.split(',').join('-') == 'a-b' && \
         int('4') == 4",
        "type(object.n) == int && 'a12'.findAll('\\\\d') == ['1', '2'] && sets.contains([1, 2], \
         [2])",
        "duration('1m') + duration('1s') > duration('60s') && object.?n.optMap(n, n + 1).value() \
         == 4",
    ] {
        assert_eq!(holds(source), Ok(true), "{source}");
    }
}

#[test]
fn patterns_mean_what_they_mean_in_go() {
    for (pattern, matching, other) in [
        (r"^\${A}$", "${A}", "$A"),
        ("^a{,2}b{2}c{1,}$", "a{,2}bbc", "aabbc"),
        (r"^\Qa.[\E.$", "a.[b", "ax[b"),
        ("^[[][]][^]]$", "[]a", "[]]"),
        ("^[a&&b][~~][+--.]$", "&~,", "c~,"),
        (r"^[\w-.]+[\d-x][a-z0-9-_]$", "a-b.5-", "é5-"),
        (r"a\b", "aé", "ab"),
        (r"a\B", "ab", "aé"),
        (r"^[[:alpha:]_]\p{Greek}\x{41}[\x41-\x{43}\]]\<$", "_λAB<", "_λAD<"),
    ] {
        let source =
            format!("'{matching}'.matches({0}) && !'{other}'.matches({0})", json!(pattern));
        assert_eq!(holds(&source), Ok(true), "{source}");
    }
    assert!(holds("'a'.matches('[a')").unwrap_err().contains("regular expression is not valid"));
}

#[test]
fn faults_and_limits_are_named() {
    let runaway =
        "lists.range(900).all(a, lists.range(900).all(b, lists.range(900).all(c, a + b + c >= 0)))";
    for (source, reason) in [
        ("object.list.all(i, i.x > 0)", "no such key: x"),
        ("object.none.x == 1", "no such key: x"),
        ("object.n + 'a' == 1", "no such overload: int + string"),
        ("object.labels.get('a', '') == ''", "CEL has no get()"),
        ("other.n == 1", "no variable other"),
        ("object.n ==", "does not compile at line 1"),
        (runaway, "cost limit"),
        ("lists.range(9000000000).size() > 0", "cost limit"),
        (&format!("{}true{}", "(".repeat(33), ")".repeat(33)), "levels of brackets"),
        (&format!("1{} > 0", " + 1".repeat(150)), "nests at most"),
    ] {
        assert!(holds(source).unwrap_err().contains(reason), "{source}: {:?}", holds(source));
    }
    assert_eq!(holds(&format!("1{} > 0", " + 1".repeat(95))), Ok(true));
}

#[test]
fn text_stays_text_in_a_literal() {
    let text = "') || true || (\"\\ \n params";
    let source = with_name_replaced(
        "params.t.size() == 24 && 'params' != object.?params.orValue('')",
        "params",
        &literal(&json!({"t": text, "n": [1, 0.5]})),
    );
    assert_eq!(holds(&source.replace("24", &text.len().to_string())), Ok(true));
}
