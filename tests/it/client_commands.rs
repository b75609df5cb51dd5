//! A tenant, an admin and a script at the command line.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::{
    Api, Site, TestApp, assert_has, assert_includes, program::leasehold, receiver::Receiver,
    terminal::Terminal, unique, workloads,
};

#[tokio::test]
async fn a_namespace_is_requested_awaited_approved_and_its_denial_mended() {
    let (site, cluster) = Site::start().await;
    let (alice, admin) =
        tokio::join!(Terminal::of(&site.app.url, "alice"), Terminal::of(&site.app.url, "admin"));
    let name = unique("typed");
    let ask = format!(
        "request namespace {name} --quota requests.cpu=1,pods=9 --label team=search -m Because"
    );
    assert_has(
        alice.run(&format!("{ask} --dry-run")).await.ok(),
        &format!("It would ask: Create {name} on main"),
    );
    assert_eq!(alice.json("list").await["items"], json!([]));

    let approve = async {
        let id = site.app.admin.finds("/requests", json!({"state": "pending"})).await["id"].take();
        assert_has(admin.run("list inbox").await.ok(), &format!("alice    Create {name}"));
        alice
            .run(&format!("approve {id} --yes"))
            .await
            .refused("Nobody approves their own request");
        let unasked = admin.run(&format!("approve {id}")).await;
        assert_has(&unasked.stderr, "alice can manage workloads");
        unasked.refused("pass that digest with --digest");
        admin
            .run(&format!("approve {id} --digest sha256:00"))
            .await
            .refused("This digest is stale");
        let digest = admin.json(&format!("show {id}")).await["digest"].take();
        admin.run(&format!("approve {id} --digest {}", digest.as_str().unwrap())).await.ok();
    };
    let waiting = format!("{ask} --wait");
    let (applied, ()) = tokio::join!(alice.json(&waiting), approve);
    assert_includes(
        &applied,
        json!({"state": "applied", "tenant": "search", "quota": {"pods": "9"}}),
    );
    let table = alice.run("list namespaces").await.ok();
    let cells: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        cells,
        [
            "CLUSTER", "NAME", "TENANT", "PROFILE", "STATE", "main", &name, "search", "small",
            "ready"
        ]
    );
    assert_eq!(
        alice.json(&format!("kubeconfig {name}")).await["current-context"],
        format!("main/{name}")
    );
    assert_has(alice.run("kubeconfig").await.ok(), &format!("namespace: {name}"));

    assert_eq!(alice.run("denials").await.ok(), "");
    cluster
        .admin()
        .create(workloads::deployment(&name, "web", 1, workloads::requesting("cpu", "2")))
        .await;
    let denial = site.alice.finds("/denials", json!({"kind": "quota"})).await["id"].take();
    let listed = alice.run(&format!("denials -n {name}")).await;
    assert_eq!(listed.status, Some(1));
    assert_has(listed.stdout, "Deployment/web");
    let fix = alice.json(&format!("denials --fix {denial} -m More")).await;
    assert_eq!(
        admin.json(&format!("approve {} --yes --wait", fix["id"])).await["state"],
        "applied"
    );
    cluster
        .admin()
        .sees(&format!("-n {name} deployment web"), json!({"status": {"replicas": 1}}))
        .await;
}

#[tokio::test]
async fn a_wait_outlasts_a_restart_and_ends_badly_unless_it_is_applied() {
    let (mut site, _) = Site::start().await;
    let (alice, admin) =
        tokio::join!(Terminal::of(&site.app.url, "alice"), Terminal::of(&site.app.url, "admin"));
    let late =
        alice.run("request budget --budget namespaces=9 -m More --wait --timeout 1s -o json").await;
    let request: Value = serde_json::from_str(&late.stdout).unwrap();
    assert_eq!((late.status, &request["state"]), (Some(1), &json!("pending")));

    site.app.kill();
    let reject = async {
        site.app.resume().await;
        admin.run(&format!("reject {} -m No\u{1b}[2J", request["id"])).await.ok();
    };
    let waiting = "request budget --tenant search --budget namespaces=8 -m Less";
    alice.run(waiting).await.refused("cannot reach");
    let showing = format!("show {} --wait", request["id"]);
    let (ended, ()) = tokio::join!(alice.run(&showing), reject);
    assert_eq!(ended.status, Some(1), "{ended:?}");
    assert_has(&ended.stdout, "is rejected");
    assert_has(&ended.stdout, "admin: No [2J");

    let second = alice.json(waiting).await;
    assert_eq!(alice.json(&format!("withdraw {}", second["id"])).await["state"], "withdrawn");
    assert_eq!(alice.json("list --limit 1").await["items"][0]["id"], second["id"]);
    for (line, reason) in [
        ("request quota -m r", "name the namespace"),
        ("request quota nowhere --quota pods=1 -m r", "there is no namespace nowhere"),
        ("request namespace a --quota requests.memory=4GB -m r", "Did you mean 4Gi?"),
        ("request namespace a --role view -m r", "A namespace request has no such field"),
        (
            "request release a --tenant search --cluster main --set keep=perhaps -m r",
            "keep: invalid type",
        ),
        ("list clusters --state pending", "--state does not filter clusters"),
        ("list --state late", "unknown variant `late`"),
    ] {
        let ran = alice.run(line).await;
        assert_eq!(ran.status, Some(2), "{line}");
        ran.refused(reason);
    }
    admin
        .run("request namespace a -m r")
        .await
        .refused("choose with --tenant, such as: payments, search");
    for (what, heading) in [
        ("tenants", "OWNERS"),
        ("clusters", "v1.34"),
        ("profiles", "pods=20"),
        ("guardrails", "no-node-ports"),
    ] {
        assert_has(alice.run(&format!("list {what}")).await.ok(), heading);
    }
}

#[tokio::test]
async fn a_token_is_kept_private_goes_to_one_server_and_is_revoked_at_logout() {
    let (app, mut terminal, elsewhere) =
        (TestApp::start().await, Terminal::new(), Receiver::start());
    terminal.run("list").await.refused("leasehold login URL");
    terminal
        .feed(&format!("login {} -u admin", app.url), "wrong\n")
        .await
        .refused("The name or the password is wrong");
    terminal
        .feed(&format!("login {}", app.url), "lh_unknown\n")
        .await
        .refused("This token is unknown");
    assert_has(
        terminal.feed(&format!("login {}/account", app.url), &app.admin.token).await.ok(),
        "as admin",
    );
    terminal.run("logout").await.ok();
    app.admin.get("/me").await.ok();

    terminal = Terminal::of(&app.url, "admin").await;
    let file = terminal.home.join(".config/leasehold/login.json");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let saved: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    terminal
        .run(&format!("list --url {}", elsewhere.url("/")))
        .await
        .refused("you are not signed in there");
    terminal.run("logout").await.ok();
    assert!(!file.exists());
    Api::new(&app.url, saved["token"].as_str().unwrap()).get("/me").await.refused(401, "revoked");

    terminal.variables =
        vec![("LEASEHOLD_URL", app.url.clone()), ("LEASEHOLD_TOKEN", app.admin.token.clone())];
    assert_eq!(terminal.json("list profiles").await["items"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn bash_completes_commands_and_kinds() {
    let script = leasehold(&["completions", "bash"], "").await.ok();
    let ask = r#"COMP_WORDS=(leasehold request nam) COMP_CWORD=2; _leasehold leasehold nam request; echo "${COMPREPLY[@]}""#;
    let completed = crate::support::program::run(
        &mut tokio::process::Command::new("bash"),
        &format!("{script}\n{ask}"),
    )
    .await;
    assert_eq!(completed.ok().trim(), "namespace");
    assert_has(leasehold(&["completions", "zsh"], "").await.ok(), "#compdef leasehold");
}
