//! Two replicas with a hundred clusters: what they cost while idle, and how much an approval slows.
//!
//! The cluster `main` has a control plane to itself. The others are a few control planes, each
//! under many names, so each of them watches many more objects than it manages.

use std::time::{Duration, Instant};

use crate::{
    judge, quantile,
    site::{Server, Site},
    stage::{Plane, Stage, settle_within},
    stopwatch::Stopwatch,
};

const CLUSTERS: usize = 100;
const PLANES: usize = 6;
const NAMESPACES_EACH: usize = 100;
const TENANTS: usize = 100;
/// As long as a watch lasts, and longer than most routine checks are apart. The watches all start
/// together, so a longer time could hold two renewals of each, and a shorter one none.
const IDLE: Duration = Duration::from_secs(290);
const APPROVALS: usize = 101;

pub async fn measure(stage: &Stage) -> bool {
    let mut planes = Vec::new();
    for number in 0..PLANES {
        planes.push(Plane::start(stage.dir.join(format!("plane-{number}"))).await);
    }
    let started = Instant::now();
    let site = Site::start(stage, "hundred", TENANTS).await;
    let second = site.replica().await;
    let mut names = vec!["main".to_owned()];
    for number in 1..CLUSTERS {
        names.push(format!("cluster-{number}"));
        site.register(&names[number], &planes[number % PLANES]).await;
    }
    for name in &names {
        site.grant(&site.ask_on(name, name, NAMESPACES_EACH, TENANTS).await).await;
    }
    println!("{CLUSTERS} clusters were filled in {} s.", started.elapsed().as_secs());
    settle_within(600, 0.6).await;

    let all_planes: Vec<_> = planes.iter().chain([&stage.plane]).collect();
    let is_cheap = idle(&site, [&site.server, &second], &all_planes).await;
    let is_quick = approvals(stage, &site).await;
    is_cheap && is_quick
}

async fn idle(site: &Site, replicas: [&Server; 2], planes: &[&Plane]) -> bool {
    let numbers = async |sql: &'static str| -> Vec<i64> {
        sqlx::query_scalar(sql).fetch_all(&site.database).await.unwrap()
    };
    let transactions = "select xact_commit + xact_rollback from pg_stat_database
        where datname = current_database()";
    let calls = || planes.iter().map(|plane| plane.calls()).sum::<f64>();
    let shares = numbers("select count(*) from held_locks where class = 3 group by pid").await;
    println!("The replicas lead {shares:?} clusters.");
    assert_eq!(shares.iter().sum::<i64>(), CLUSTERS as i64);
    // Read at the start, while the pools still hold what the filling made them open.
    let connections =
        numbers("select count(*) from held_locks where class = 31 group by key").await;

    // Postgres publishes a connection's counts up to ten seconds late.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let end = Instant::now() + IDLE;
    let transactions_before = numbers(transactions).await[0];
    let calls_before = calls();
    tokio::time::sleep_until(end.into()).await;
    let transactions_made = (numbers(transactions).await[0] - transactions_before) as f64;
    let calls_made = calls() - calls_before;

    let seconds = IDLE.as_secs_f64();
    let most_connections = connections.into_iter().max().unwrap() as f64;
    let mut met = judge("Connections of a replica", most_connections, 29.0);
    met &= judge("Transactions a second, of both", transactions_made / seconds, 50.0);
    met &= judge("API calls a second, of both", calls_made / seconds, 10.0);
    for replica in replicas {
        let what = format!("MB of a replica, with a peak of {:.0}", replica.peak_megabytes());
        met &= judge(&what, replica.resident_megabytes(), 150.0);
    }
    met
}

/// The two installations take turns on the same control plane.
async fn approvals(stage: &Stage, hundred: &Site) -> bool {
    let one = &Site::start(stage, "one", TENANTS).await;
    let _second = one.replica().await;
    one.grant(&one.ask("one", NAMESPACES_EACH, TENANTS).await).await;
    let of_one = one.ask("alone", APPROVALS, TENANTS).await;
    let of_hundred = hundred.ask("among", APPROVALS, TENANTS).await;
    let mut on_one = Stopwatch::start(one).await;
    let mut on_hundred = Stopwatch::start(hundred).await;
    settle_within(60, 0.6).await;

    let mut alone = Vec::new();
    let mut among = Vec::new();
    for (first, second) in of_one.iter().zip(&of_hundred) {
        alone.push(on_one.seconds(one, first).await);
        among.push(on_hundred.seconds(hundred, second).await);
    }
    let [alone, among] = [alone, among].map(|mut samples| quantile(&mut samples, 0.5) * 1e3);
    let what = format!("An approval, {among:.1} ms against {alone:.1} ms with one cluster");
    judge(&what, among / alone, 1.2)
}
