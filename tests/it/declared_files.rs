//! `leasehold apply`: what files declare is set up once, and through the same rights and approvals
//! as anything else.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Api, Pages, Site, app::PASSWORD, assert_has, assert_includes, at, terminal::Terminal, unique,
};

fn object(kind: &str, name: &str, spec: Value) -> String {
    format!(
        "---\napiVersion: leasehold.dev/v1\nkind: {kind}\nmetadata:\n  name: {name}\nspec: {spec}\n"
    )
}

fn outcomes(fared: &Value) -> Vec<String> {
    let outcome = |it: &Value| {
        format!("{} {}", it["kind"].as_str().unwrap(), it["outcome"].as_str().unwrap())
    };
    fared["items"].as_array().unwrap().iter().map(outcome).collect()
}

async fn apply(api: &Api, manifest: &str) -> Value {
    api.post("/apply", json!({"manifest": manifest})).await.ok()["items"].take()
}

#[tokio::test]
async fn a_directory_is_tried_applied_approved_and_then_changes_nothing() {
    let (site, cluster) = Site::start().await;
    let (admin, name) = (Terminal::of(&site.app.url, "admin").await, unique("declared"));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let check =
        json!({"expression": "object.metadata.name != 'forbidden'", "message": "Not that name"});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [check]});
    let profile = |pods: u32| json!({"quota": {"pods": pods}, "guardrails": {"names": "deny"}, "allowed_labels": ["tier"]});
    let stages = json!([{"name": "Team", "approvers": {"tenant_owners": true}}]);
    let namespace = |fields: Value| {
        let mut spec = json!({"tenant": "maps", "cluster": "main", "profile": "tiny"});
        json_patch::merge(&mut spec, &fields);
        format!("\u{feff}{}", object("Namespace", &name, spec).replace('\n', "\r\n"))
    };
    fs::create_dir_all(admin.home.join("git/.hidden")).unwrap();
    let write =
        |file: &str, text: String| fs::write(admin.home.join("git").join(file), text).unwrap();
    write("a.yaml", namespace(json!({})));
    write(
        "b.yml",
        object("Tenant", "maps", json!({"owners": ["bob"], "budget": {"namespaces": 2}})),
    );
    write(
        "c.yaml",
        object("Profile", "tiny", profile(3))
            + &object("Guardrail", "names", json!({"policy": policy})),
    );
    write(
        "d.yaml",
        object("Workflow", "maps", json!({"match": {"tenants": ["maps"]}, "stages": stages})),
    );
    write("empty.yaml", "# Nothing yet\n".into());
    write("README.md", "Not: a: manifest".into());
    write(".hidden/ci.yaml", "jobs: []".into());

    let entries = async || site.app.admin.items("/audit?limit=500").await.len();
    let first = [
        "Guardrail created",
        "Profile created",
        "Tenant created",
        "Workflow created",
        "Namespace requested",
    ];
    let before = entries().await;
    assert_eq!(outcomes(&admin.json("apply -f git --dry-run").await), first);
    assert_eq!(entries().await, before);
    let fared = admin.json("apply -f git -m Onboarding").await;
    assert_eq!(outcomes(&fared), first);
    let request = site.bob.get(&format!("/requests/{}", fared["items"][4]["request"])).await.ok();
    assert_includes(
        &request,
        json!({"state": "pending", "workflow": "maps", "reason": "Declared in a file. Onboarding"}),
    );
    assert!(cluster.admin().get(&format!("namespace {name}")).await.is_null());

    let before = entries().await;
    assert_includes(
        &admin.json("apply -f git").await["items"][4],
        json!({"outcome": "waiting", "request": request["id"]}),
    );
    assert_eq!(entries().await, before);
    site.bob.approve(&request).await.ok();
    site.bob.wait_for(&request, "applied").await;
    cluster
        .admin()
        .run(&format!("-n {name} create configmap forbidden"))
        .await
        .refused("Not that name");
    let before = entries().await;
    assert!(
        outcomes(&admin.json("apply -f git --wait").await)
            .iter()
            .all(|outcome| outcome.ends_with(" unchanged"))
    );
    assert_eq!(entries().await, before);

    // A later edit takes the place of the request that an earlier one opened.
    write("a.yaml", namespace(json!({"quota": {"pods": 5}})));
    let quota = json!({"id": admin.json("apply -f git").await["items"][4]["request"]});
    assert_includes(
        &site.bob.reread(&quota).await,
        json!({"kind": "quota", "quota": {"pods": "5"}}),
    );
    write("a.yaml", namespace(json!({"labels": {"tier": "gold"}})));
    write("c.yaml", object("Profile", "tiny", profile(4)));
    let fared = admin.json("apply -f git").await;
    assert_includes(
        &fared["items"][0],
        json!({"outcome": "changed", "detail": "quota.pods: 3 → 4"}),
    );
    assert_eq!(site.bob.reread(&quota).await["state"], "withdrawn");
    let rollout = site.bob.reread(&json!({"id": fared["items"][3]["request"]})).await;
    let (waited, _) = tokio::join!(admin.run("apply -f git --wait"), site.bob.approve(&rollout));
    waited.ok();
    site.bob
        .sees(
            &at(&name),
            json!({"state": "ready", "quota": {"pods": "4"}, "labels": {"tier": "gold"}}),
        )
        .await;
    assert_eq!(
        cluster.admin().get(&format!("namespace {name}")).await["metadata"]["labels"]["tier"],
        "gold"
    );

    write("a.yaml", object("Tenant", "other", json!({"owners": ["bob"]})));
    write("z.yaml", object("Tenant", "typo", json!({"owner": "bob"})));
    admin.run("apply -f git").await.refused("git/z.yaml: Tenant typo at line");
    site.app.admin.get("/tenants/other").await.refused(404, "no such tenant");
}

#[tokio::test]
async fn a_file_gives_nobody_more_rights_than_they_have() {
    let (site, _) = Site::start().await;
    let (name, theirs) = (unique("own"), site.namespace("theirs").await);
    let namespace = |name: &str, tenant: &str| {
        object("Namespace", name, json!({"tenant": tenant, "cluster": "main", "profile": "small"}))
    };
    let team = object("Tenant", "new", json!({"owners": ["bob"]})) + &namespace(&name, "new");
    let fared = apply(
        &site.bob,
        &(object("Profile", "small", json!({})) + &team + &namespace(&theirs, "search")),
    )
    .await;
    let refused = |detail: &str| json!({"outcome": "refused", "detail": detail});
    let unseen = refused("There is no such tenant, or it is not yours to see.");
    assert_includes(
        &fared,
        json!([refused("Only an admin can do this."), {"outcome": "requested"}, {"outcome": "waiting"}, unseen]),
    );
    assert_eq!(apply(&site.bob, &team).await[0]["outcome"], "waiting");
    site.app.grant(&site.bob.reread(&json!({"id": fared[1]["request"]})).await).await;

    let fared = apply(&site.bob, &team).await;
    assert_includes(&fared, json!([{"outcome": "unchanged"}, {"outcome": "requested"}]));
    site.app.admin.answer(&json!({"id": fared[1]["request"]}), "reject", "No").await.ok();
    assert_has(&apply(&site.bob, &team).await[1]["detail"], "was rejected");

    let tenant = |spec: Value| object("Tenant", "new", spec);
    let fared = apply(
        &site.bob,
        &tenant(json!({"owners": ["bob"], "members": ["carol"], "budget": {"pods": 9}})),
    )
    .await;
    assert_eq!(site.bob.reread(&json!({"id": fared[0]["request"]})).await["kind"], "budget");
    assert_includes(
        &site.carol.get("/tenants/new").await.ok(),
        json!({"members": [{"name": "carol"}], "usage": []}),
    );
    assert_has(
        &apply(&site.carol, &tenant(json!({"owners": ["carol"]}))).await[0]["detail"],
        "Only an admin changes",
    );
    assert_has(
        &apply(&site.carol, &tenant(json!({"owners": ["bob"]}))).await[0]["detail"],
        "Only an owner",
    );

    let reader = site
        .alice
        .new_token("admin", PASSWORD, json!({"name": "ci", "read_only": true}))
        .await
        .ok();
    let (reader, file) = (
        Api::new(&site.app.url, reader["token"].as_str().unwrap()),
        object("Profile", "more", json!({})),
    );
    reader.post("/apply", json!({"manifest": file})).await.refused(403, "can only do a dry run");
    assert_eq!(
        outcomes(&reader.post("/apply", json!({"manifest": file, "dry_run": true})).await.ok()),
        ["Profile created"]
    );

    let pages = Pages::of(&site.app.url, "admin").await;
    assert_has(
        pages.post("/apply", &format!("manifest={file}")).await.texts("#fared").concat(),
        "What would happen",
    );
    site.app.admin.get("/profiles/more").await.refused(404, "no such profile");
    assert_has(
        pages.post("/apply", &format!("manifest={file}&apply=yes")).await.texts("#fared").concat(),
        "created",
    );
    site.app.admin.get("/profiles/more").await.ok();
    assert_has(
        pages.post("/apply", "manifest=kind: [").await.texts("#field-manifest").concat(),
        "not valid YAML",
    );
}
