//! Passwords and tokens.

use serde_json::{Value, json};

use crate::support::{ABSENT, Api, TestApp, app::PASSWORD, assert_has, assert_includes};

async fn token(app: &TestApp, name: &str, body: Value) -> (Api, Value) {
    let issued = app.admin.new_token(name, PASSWORD, body).await.ok();
    (Api::new(&app.url, issued["token"].as_str().unwrap()), issued)
}

#[tokio::test]
async fn guessing_a_password_is_throttled_for_that_name_alone() {
    let app = TestApp::start().await;
    app.user("alice", json!({})).await;
    let attempt =
        async |name, password| app.admin.new_token(name, password, json!({"name": "t"})).await;
    attempt("nobody", PASSWORD).await.refused(401, "The name or the password is wrong.");
    for _ in 0..10 {
        attempt("alice", "a wrong guess").await.refused(401, "The name or the password is wrong.");
    }

    let throttled = attempt("alice", PASSWORD).await;
    assert!(throttled.headers.contains_key("retry-after"));
    throttled.refused(429, "Too many failed sign-ins");
    attempt("admin", PASSWORD).await.ok();
    assert_eq!(app.admin.items("/audit?action=sign_in.failed&actor=alice").await.len(), 10);
}

#[tokio::test]
async fn a_person_changes_their_password_and_an_admin_resets_it() {
    let app = TestApp::start().await;
    let alice = app.user("alice", json!({})).await;
    let change = async |current, new| {
        alice.put("/me/password", json!({"current_password": current, "password": new})).await
    };
    change("not my password", "ein längeres: Wort").await.refused_at(
        422,
        "current_password",
        "not your password",
    );
    change(PASSWORD, "short").await.refused_at(422, "password", "from 8");
    change(PASSWORD, "ein längeres: Wort").await.ok();
    alice.new_token("alice", PASSWORD, json!({"name": "t"})).await.refused(401, "wrong");
    let again = Api::sign_in(&app.url, "alice", "ein längeres: Wort").await;

    app.admin.patch("/users/alice", json!({"password": PASSWORD})).await.ok();
    again.get("/me").await.refused(401, "revoked");
    assert_eq!(
        Api::sign_in(&app.url, "alice", PASSWORD).await.get("/me").await.ok()["name"],
        "alice"
    );
}

#[tokio::test]
async fn a_token_can_be_read_only_expire_and_be_revoked() {
    let app = TestApp::start().await;
    let (reader, issued) =
        token(&app, "admin", json!({"name": "reports", "read_only": true})).await;
    let revoke = format!("/tokens/{}", issued["id"]);
    assert_eq!(reader.items("/profiles").await.len(), 4);
    reader.put("/profiles/tiny", json!({})).await.refused(403, "read-only");
    reader.delete(&revoke).await.refused(403, "read-only");

    app.user("alice", json!({})).await.delete(&revoke).await.refused(404, "no such token");
    app.admin.delete(&revoke).await.ok();
    reader.get("/me").await.refused(401, "unknown, expired or revoked");

    let (brief, _) = token(&app, "admin", json!({"name": "brief", "expires_in": "1s"})).await;
    assert_has(&brief.sees("/me", json!({"status": 401})).await["detail"], "expired");
    let endless = json!({"name": "endless", "expires_in": "400d"});
    app.admin.new_token("admin", PASSWORD, endless).await.refused_at(
        422,
        "expires_in",
        "at most 366d",
    );
}

#[tokio::test]
async fn only_a_password_makes_a_token_and_only_for_its_owner() {
    let app = TestApp::start().await;
    app.user("alice", json!({})).await;
    app.admin
        .post("/tokens", json!({"name": "child"}))
        .await
        .refused(401, "A token cannot make another");
    let for_alice = json!({"name": "hers", "user": "alice"});
    app.admin.new_token("admin", PASSWORD, for_alice).await.refused_at(
        422,
        "user",
        "unknown field",
    );
    assert_includes(
        &app.admin.get("/tokens").await.ok(),
        json!({"items": [{"name": "tests", "token": ABSENT}]}),
    );

    let kept = app.dump().await + &app.log();
    assert_has(&kept, "$argon2id$");
    for secret in [PASSWORD, &app.admin.token] {
        assert!(!kept.contains(secret) && !kept.contains(&hex::encode(secret)));
    }
}

#[tokio::test]
async fn accounts_have_distinct_names_and_an_admin_always_remains() {
    let app = TestApp::start().await;
    let alice = app.user("alice", json!({})).await;
    let create =
        async |name| app.admin.post("/users", json!({"name": name, "password": PASSWORD})).await;
    create("Alice").await.refused_at(409, "name", "is taken");
    create("leasehold").await.refused_at(422, "name", "reserved");
    create("system:admin").await.refused_at(422, "name", "Use letters");
    alice.patch("/users/alice", json!({"admin": true})).await.refused(403, "Only an admin");
    for patch in [json!({"admin": false}), json!({"disabled": true})] {
        app.admin.patch("/users/admin", patch).await.refused(409, "last admin");
    }
}
