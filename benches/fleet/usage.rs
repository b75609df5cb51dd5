//! Gives two installations with the same tenants 13 months of history, one for ten times the
//! namespaces, and compares the pages that read it.

use sqlx::Executor;

use crate::{
    judge, quantile,
    site::Site,
    stage::{Stage, settle},
    visits::Visits,
};

const TENANTS: usize = 50;
const VISITS: usize = 300;
/// The longest that is ever kept: 13 whole months, and all of this one.
const DAYS: i32 = 427;

const HOLDINGS: &str =
    "insert into usage_holdings (cluster, tenant, namespace, namespace_id, first_day)
    select 'main', 'team-' || n % $2, case when n < $2 then '' else 'space-' || n end,
        case when n < $2 then '00000000-0000-0000-0000-000000000000' else gen_random_uuid() end,
        current_date
    from generate_series(0, $1 + $2 - 1) n";
/// A day at a time, so that rows and index lie as they do after a year of sampling.
const ONE_DAY: &str = "insert into usage_days
    select id, current_date - $1, 86400, 86400, 86400 * measured, resource, cap * 86400,
        round(cap * 86400 * random()::numeric, 3), round(cap * 86400 * measured * random()::numeric, 6),
        cap, round(cap * nullif(measured, 0) * random()::numeric, 6)
    from usage_holdings, (values ('pods', 50::numeric, 0), ('requests.cpu', 4, 1),
        ('requests.memory', 8589934592, 1), ('requests.storage', 107374182400, 0))
        as quota (resource, cap, measured)
    order by id";
const MONTHS: &str = "insert into usage_months
    select date_trunc('month', day), holding, resource, jsonb_build_object('cost-center', holding % 7),
        sum(seconds), sum(granted), sum(requested), sum(used), sum(granted)
    from usage_days join usage_holdings on id = holding where namespace = '' group by 1, 2, 3";
const SIZE: &str = "select sum(pg_total_relation_size(oid))::float8 / 1e9 from pg_class
    where relkind = 'r' and relname like 'usage\\_%'";

async fn build(stage: &Stage, name: &str, namespaces: i32) -> Site {
    let site = Site::start(stage, name, TENANTS).await;
    let hourly = serde_json::json!({"requests.cpu": "0.032", "requests.memory": "0.0043"});
    site.put("/clusters/main/prices", serde_json::json!({"hourly": hourly})).await;
    let database = &site.database;
    sqlx::query(HOLDINGS).bind(namespaces).bind(TENANTS as i32).execute(database).await.unwrap();
    for ago in (0..DAYS).rev() {
        sqlx::query(ONE_DAY).bind(ago).execute(database).await.unwrap();
    }
    for sql in [MONTHS, "vacuum analyze", "checkpoint"] {
        database.execute(sql).await.unwrap();
    }
    site
}

pub async fn measure(stage: &Stage) -> bool {
    let sites = [build(stage, "few", 500).await, build(stage, "many", 5000).await];
    let gigabytes = sqlx::query_scalar(SIZE).fetch_one(&sites[1].database).await.unwrap();
    let mut met = judge("GB of history for 5,000 namespaces", gigabytes, 2.0);
    settle().await;
    let pages = [
        ("/showback", "Total"),
        ("/showback?by=label&label=cost-center", "Total"),
        ("/usage?tenant=team-TENANT&days=396", "<svg viewBox=\"0 0 3960"),
        ("/tenants/team-TENANT", "<svg viewBox=\"0 0 300"),
    ];
    for (path, proof) in pages {
        let of_each_tenant =
            |_, visit: usize| path.replace("TENANT", &(visit % TENANTS).to_string());
        let visits = Visits { person: "admin", count: VISITS, proof };
        let times = visits.time(&sites, of_each_tenant).await;
        let [few, many] = times.map(|mut times| quantile(&mut times, 0.5));
        met &= judge(&format!("{path}, median {many:.1} ms against {few:.1} ms"), many / few, 1.5);
    }
    met
}
