//! The main pages of two installations, of which one has ten times the other's data.

use serde_json::json;
use sqlx::Executor;

use crate::{judge, quantile, site::Site, stage::settle, visits::Visits};

const VISITS: usize = 800;
/// `@` is the installation's name, and `#` a request that is pending.
const PAGES: [(&str, &str); 14] = [
    ("admin", "/"),
    ("admin", "/inbox"),
    ("admin", "/requests"),
    ("admin", "/requests/#"),
    ("admin", "/namespaces"),
    ("admin", "/tenants"),
    ("admin", "/clusters"),
    ("admin", "/audit"),
    ("owner-0", "/"),
    ("owner-0", "/requests"),
    ("owner-0", "/requests/new"),
    ("owner-0", "/clusters/main/namespaces/@-0"),
    ("owner-0", "/tenants/team-0"),
    ("owner-0", "/audit"),
];

/// Copies what the API made, up to 10 requests and 200 audit entries for each namespace. One
/// request in 50 is pending, with the review of the one that really is.
const HISTORY: &str = "
    insert into requests (tenant, kind, cluster, namespace, author, draft, terms, review, state, readers, waiting, barred,
        created_at, expires_at)
    select tenant, kind, cluster, namespace, replace(tenant, 'team', 'owner'), draft, terms, review,
        case when copy = 9 and id % 5 = 0 then 'pending' when copy % 4 = 0 then 'rejected' else 'applied' end,
        array['admin', replace(tenant, 'team', 'user:owner')], '{admin}', '{}', created_at, expires_at
    from requests, generate_series(1, 9) copy where state <> 'pending' order by copy, id;
    update requests set review = (select review from requests where kind = 'quota') where state = 'pending';
    insert into audit (actor, action, tenant, target, after)
    select actor, action, tenant, target, after from audit, generate_series(1, 67) copy where action like 'request.%'
    order by copy, id limit (select 200 * count(*) from namespaces) - (select count(*) from audit)";

pub async fn measure(sites: [Site; 2]) -> bool {
    let mut pending = Vec::new();
    for (site, name) in sites.iter().zip(["small", "large"]) {
        let more = json!({
            "kind": "quota", "tenant": "team-0", "cluster": "main", "namespace": format!("{name}-0"),
            "quota": {"pods": 30}, "reason": "More",
        });
        pending.push((name, site.post("/requests", more).await["id"].to_string()));
        site.database.execute(HISTORY).await.unwrap();
        site.database.execute("vacuum analyze").await.unwrap();
        site.database.execute("checkpoint").await.unwrap();
        let sizes =
            sqlx::query_as("select (select count(*) from requests), (select count(*) from audit)");
        let (requests, entries): (i64, i64) = sizes.fetch_one(&site.database).await.unwrap();
        println!("The {name} installation has {requests} requests and {entries} audit entries.");
    }
    settle().await;
    let mut met = true;
    for (person, page) in PAGES {
        let path = |site: usize, _| {
            let (name, request) = &pending[site];
            page.replace('@', name).replace('#', request)
        };
        let times = Visits { person, count: VISITS, proof: "Sign out" }.time(&sites, path).await;
        let [[small_median, small], [large_median, large]] =
            times.map(|mut times| [0.5, 0.99].map(|share| quantile(&mut times, share)));
        let what = format!(
            "{person} {page}: medians {small_median:.1} and {large_median:.1} ms, p99 {small:.1} and {large:.1} ms"
        );
        met &= judge(&what, large / small, 1.5);
    }
    met
}
