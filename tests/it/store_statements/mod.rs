//! Postgres accepts every statement of `server/store`, which is found by reading the source.
//!
//! A statement that is whole in the source is prepared. One that is built at run time is run, and
//! each piece of it must then be in Postgres' log.

mod source;
mod tokens;

use leasehold::{
    sandbox::{Durability, Postgres, free_port, scratch_dir},
    store::sealed,
};
use regex::Regex;
use serde_json::{Value, json};
use source::Function;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqlSafeStr};

use crate::support::{Api, TestApp, app::bootstrapped_database, assert_has};

/// What is wrong with the statements that are whole in these functions.
async fn faults(functions: &[Function]) -> Vec<String> {
    let mut db = PgConnection::connect(&bootstrapped_database().await).await.unwrap();
    let mut faults = Vec::new();
    for function in functions.iter().filter(|function| !function.builds_sql) {
        let name = &function.name;
        let statements = function.statements();
        if statements.len() < function.queries {
            faults.push(format!("{name} runs SQL that is not written in it, or in a constant"));
        }
        for sql in statements.iter().flat_map(|text| text.split(';')) {
            if let Err(error) = db.prepare(AssertSqlSafe(sql.to_owned()).into_sql_str()).await {
                faults.push(format!("{name}: {error}\n    {sql}"));
            }
        }
    }
    faults
}

#[tokio::test]
async fn each_that_is_whole_in_the_source_is_prepared() {
    let functions = source::of_the_store();
    let count: usize = functions.iter().map(|function| function.statements().len()).sum();
    assert!(count > 100, "only {count} statements were found");
    let faults = faults(&functions).await;
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn a_wrong_column_and_a_statement_from_elsewhere_are_found() {
    let planted = r#"
        macro_rules! select_user {
            ($column:literal, $($rest:tt)*) => { concat!("select ", $column, $($rest)*) };
        }
        const TABLE: &str = "select from people";
        fn right() { query(select_user!("name", " from users", " where admin")); }
        fn in_macro() { query(select_user!("nmae", " from users")); }
        fn in_constant() { query(TABLE); }
        fn helper(sql: &str) { query_as::<_, User>(sql); }
        fn handed_in(user: &User) { helper(user.sql); }
    "#;
    let faults = faults(&source::read(&[("planted".into(), planted.into())])).await;
    assert_eq!(faults.len(), 3, "{faults:#?}");
    assert_has(&faults[0], r#"column "nmae" does not exist"#);
    assert_has(&faults[1], r#"relation "people" does not exist"#);
    assert_has(&faults[2], "planted: handed_in runs SQL that is not written in it");
}

#[tokio::test]
async fn each_piece_of_those_that_are_built_is_run() {
    let dir = scratch_dir("postgres").unwrap();
    let postgres = Postgres::start(&dir, Durability::Throwaway).await.unwrap();
    let mut db =
        PgConnection::connect(&postgres.database("postgres").await.unwrap()).await.unwrap();
    db.execute("alter role postgres set log_statement = 'all'").await.unwrap();
    let app = TestApp::start_on(&postgres, free_port().unwrap(), &[]).await;

    run_what_is_built(&app).await;

    let log = std::fs::read_to_string(dir.join("postgres.log")).unwrap();
    let log = log.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut never_run = Vec::new();
    for function in source::of_the_store().iter().filter(|function| function.builds_sql) {
        for piece in function.pieces().filter(|piece| !pattern(piece).is_match(&log)) {
            never_run.push(format!("{}: {piece:?}", function.name));
        }
    }
    assert!(never_run.is_empty(), "Make `run_what_is_built` reach these: {never_run:#?}");
}

/// Matches a piece of SQL, with anything in the places that `format!` fills.
fn pattern(piece: &str) -> Regex {
    let piece = piece.split_whitespace().collect::<Vec<_>>().join(" ");
    let places = Regex::new(r"\{\w*\}").unwrap();
    let parts: Vec<_> = places.split(&piece).map(regex::escape).collect();
    Regex::new(&parts.join("[^\n]{1,80}?")).unwrap()
}

/// Every call must succeed, so whatever is in the log afterwards was accepted.
async fn run_what_is_built(app: &TestApp) {
    let alice = app.user("alice", json!({})).await;
    app.admin.post("/tenants", json!({"name": "search", "owners": ["alice"]})).await.ok();
    let budget =
        json!({"kind": "budget", "tenant": "search", "budget": {"pods": 5}, "reason": "r"});
    let request = alice.post("/requests", budget).await.ok();
    alice.reread(&request).await;
    app.admin.approve(&request).await.ok();

    for caller in [&app.admin, &alice] {
        filter_every_list(caller).await;
    }

    app.admin.get("/audit?target=request+1").await.ok();

    let db = &mut app.database().await;
    for column in sealed::COLUMNS {
        column.purposes(db).await.unwrap();
        column.values(db, "none").await.unwrap();
        column.replace(db, "none", b"old", b"new").await.unwrap();
    }
}

/// Tries each filter that the OpenAPI document gives a list.
async fn filter_every_list(caller: &Api) {
    let document = caller.get("/openapi.json").await.ok();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.trim_start_matches("/api/v1");
        let parameters = methods["get"]["parameters"].as_array().into_iter().flatten();
        for parameter in parameters.filter(|_| !path.contains('{')) {
            let name = parameter["name"].as_str().unwrap();
            for value in samples(&document, &parameter["schema"]) {
                let reply = caller.get(&format!("{path}?{name}={value}")).await;
                assert!(reply.status < 500, "{path}?{name}={value}: {}", reply.text);
            }
        }
    }
}

/// One of a filter's choices, or else a word, a number, an action and a date.
fn samples(document: &Value, schema: &Value) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        return samples(document, document.pointer(&reference[1..]).unwrap());
    }
    if let Some(alternatives) = schema["oneOf"].as_array() {
        return samples(document, alternatives.iter().find(|it| it["type"] != "null").unwrap());
    }
    match schema["enum"][0].as_str() {
        Some(choice) => vec![choice.into()],
        None => ["search", "1", "request.approved", "2026-01-01"].map(String::from).into(),
    }
}
