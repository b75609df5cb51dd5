//! The validating webhook beside OPA, each a process of its own, on the same reviews.
//!
//! `OPA` names the program, unless `opa` is on the path.

mod load;
mod reviews;
mod servers;

use std::time::Duration;

use servers::Server;

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(2);

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn main() {
    leasehold::install_crypto();
    if let Ok(port) = std::env::var(servers::SERVE) {
        return servers::serve(port.parse().unwrap());
    }
    let (reviews, servers) = (reviews::all(), [Server::leasehold(), Server::opa()]);
    let [ours, theirs] = servers.each_ref().map(|server| load::verdicts(server, &reviews));
    assert_eq!(ours, theirs, "the verdicts differ");
    let refused = ours.iter().filter(|allowed| !**allowed).count();
    let bytes = reviews.iter().map(Vec::len).sum::<usize>() / reviews.len();
    println!("{} reviews of {bytes} bytes on average, {refused} refused by both", reviews.len());

    // The two take turns, so that whatever else the machine does falls on both.
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| servers.each_ref().map(|server| load::round(server, &reviews, ROUND)))
        .collect();
    for (at, server) in servers.iter().enumerate() {
        let rate = median(rounds.iter().map(|round| round[at].per_second).collect());
        let p99 = median(rounds.iter().map(|round| round[at].p99.as_secs_f64() * 1000.0).collect());
        println!(
            "{:<10} {rate:>7.0} reviews/s   p99 {p99:>6.2} ms   peak memory {:>3} MB",
            server.name,
            server.peak_megabytes()
        );
    }
    let ratio =
        median(rounds.iter().map(|[ours, theirs]| ours.per_second / theirs.per_second).collect());
    println!("Throughput: {ratio:.1} times OPA's");
}
