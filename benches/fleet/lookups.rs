//! The access review and the search in two installations, of which one has ten times the other's
//! tenants, namespaces and requests.

use sqlx::Executor;

use crate::{
    judge, quantile,
    site::Site,
    stage::{Stage, settle},
    visits::Visits,
};

const VISITS: usize = 100;

/// Each has who visits, the page, and words that it must show.
const PAGES: [(&str, &str, &str); 12] = [
    ("admin", "/access", "owner-"),
    ("admin", "/access?tenant=team-17", "owner-17"),
    ("admin", "/access?user=owner-17", "owner-17"),
    ("admin", "/access?namespace=space-17-app", "owner-17"),
    ("admin", "/access?at=2099-01-01&cursor=0/main/space-3", "space-3"),
    ("owner-0", "/access", "owner-0"),
    ("admin", "/search?q=space", "-app"),
    ("admin", "/search?q=service", "-app"),
    ("admin", "/search?q=space-317-", "space-317-app"),
    ("admin", "/search?q=team-17+space-17-", "space-17-app"),
    ("admin", "/search?q=nowhere", "nowhere"),
    ("owner-0", "/search?q=space", "-app"),
];

/// Copies the one namespace that was approved, and its request ten times for each copy. The cluster
/// never gets them, and these pages do not ask it.
const COPIES: &str = "
    create function copy_namespaces(copies integer, model text) returns void language plpgsql as $$
    declare
        original namespaces := (select n from namespaces n);
        first revisions := (select r from revisions r);
        asked requests := (select r from requests r);
        place text;
        team text;
        renamed jsonb;
    begin
        for n in 1..copies loop
            place := 'space-' || n || '-app';
            team := n % (copies / 10);
            renamed := replace(replace(replace(
                jsonb_build_array(original, first, asked)::text,
                model, place), 'team-0', 'team-' || team), 'owner-0', 'owner-' || team);
            renamed := replace(renamed::text, original.id::text, gen_random_uuid()::text);
            insert into namespaces select * from jsonb_populate_record(null::namespaces, renamed->0);
            insert into revisions select * from jsonb_populate_record(null::revisions, renamed->1);
            insert into requests (tenant, kind, cluster, namespace, author, draft, terms, review, state,
                readers, waiting, barred, created_at, expires_at)
            select tenant, kind, cluster, namespace, author, draft, terms, review, state,
                readers, waiting, barred, created_at, expires_at
            from jsonb_populate_record(null::requests, renamed->2), generate_series(1, 10);
            insert into seen_bindings
            select cluster, place, name, role, replace(replace(subjects::text,
                'team-0', 'team-' || team), 'owner-0', 'owner-' || team)::jsonb, since
            from seen_bindings where namespace = model;
        end loop;
    end $$";

async fn build(stage: &Stage, name: &str, namespaces: i32) -> Site {
    let site = Site::start(stage, name, namespaces as usize / 10).await;
    site.grant(&site.ask(name, 1, 1).await).await;
    settle().await;
    site.database.execute(COPIES).await.unwrap();
    let copy = sqlx::query("select copy_namespaces($1, $2)").bind(namespaces);
    copy.bind(format!("{name}-0")).execute(&site.database).await.unwrap();
    for sql in ["vacuum analyze", "checkpoint"] {
        site.database.execute(sql).await.unwrap();
    }
    site
}

pub async fn measure(stage: &Stage) -> bool {
    let sites = [build(stage, "few", 500).await, build(stage, "many", 5000).await];
    settle().await;
    let mut met = true;
    for (person, path, proof) in PAGES {
        let times = Visits { person, count: VISITS, proof }.time(&sites, |_, _| path.into()).await;
        let [few, many] = times.map(|mut times| quantile(&mut times, 0.5));
        let what = format!("{person} {path}, median {many:.1} ms against {few:.1} ms");
        met &= judge(&what, many / few, 1.5);
    }
    met
}
