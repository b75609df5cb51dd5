//! Two replicas, a Postgres and a control plane of this test's own, and how each is made to fail.

use futures::future::join_all;
use leasehold::sandbox::{Durability, Postgres, free_port, scratch_dir};
use nix::sys::signal::Signal;
use serde_json::json;
use tokio::{sync::RwLock, time::sleep};

use super::{
    api_server::ApiServer,
    calls::People,
    floods,
    frozen::Frozen,
    ledger::Ledger,
    plan::{Fault, Kind, OfReplica, OfServer},
    work::{CPU_BUDGET, NAMESPACES},
};
use crate::support::{Api, Cluster, NEW, Site, TestApp, eventually, relay::Relay};

pub struct Stage {
    replicas: Vec<TestApp>,
    to_postgres: Relay,
    to_cluster: Relay,
    postgres: Postgres,
    cluster: Cluster,
    pub api_server: ApiServer,
}

impl Stage {
    /// Also returns everyone's way to each replica.
    pub async fn start() -> (Self, Vec<People>) {
        let dir = scratch_dir("postgres").unwrap();
        let (postgres, cluster) =
            tokio::join!(Postgres::start(&dir, Durability::Throwaway), Cluster::start(NEW));
        let postgres = postgres.unwrap();
        let to_cluster = Relay::to(&cluster).await;
        let app = TestApp::start_on(&postgres, free_port().unwrap(), &[]).await;
        let site = app.with_tenants_through(&to_cluster.account).await;
        site.set_budget(json!({"requests.cpu": CPU_BUDGET.to_string()})).await;
        site.app.admin.patch("/tenants/payments", json!({"budget": {}})).await.ok();

        let Site { mut app, alice, bob, carol } = site;
        app.kill();
        let to_postgres = Relay::to_database(&app.database_url).await;
        let mut replicas = Vec::new();
        let mut people = Vec::new();
        for _ in 0..2 {
            let port = free_port().unwrap();
            let replica = TestApp::serve(to_postgres.account.clone(), port, &[]).await;
            let here = |person: &Api| Api::new(&replica.url, &person.token);
            people.push(People {
                url: replica.url.clone(),
                admin: here(&app.admin),
                alice: here(&alice),
                bob: here(&bob),
                carol: here(&carol),
            });
            replicas.push(replica);
        }
        let api_server = ApiServer::of(&cluster).await;
        (Self { replicas, to_postgres, to_cluster, postgres, cluster, api_server }, people)
    }

    /// Returns once every process runs again. Silent connections stay silent.
    pub async fn inflict(&mut self, faults: &[Fault], people: &[People], ledger: &Ledger) {
        // A replica that cannot reach Postgres as it starts exits, and nothing here restarts it.
        let postgres_is_well = &RwLock::new(());
        let of_replicas = self.replicas.iter_mut().enumerate().map(async |(index, replica)| {
            for fault in faults {
                if let Kind::Replica(chosen, how) = fault.kind
                    && chosen == index
                {
                    begin(fault).await;
                    fail_replica(replica, how, fault, postgres_is_well).await;
                }
            }
        });
        let of_postgres = async {
            for fault in faults {
                if let Kind::Postgres(how) = fault.kind {
                    begin(fault).await;
                    let _unwell = postgres_is_well.write().await;
                    fail_postgres(&mut self.postgres, &self.to_postgres, how, fault).await;
                }
            }
        };
        let of_cluster = async {
            for fault in faults {
                fail_cluster(&mut self.cluster, &self.to_cluster, &self.api_server, fault).await;
            }
        };
        let of_callers = async {
            for fault in faults {
                if let Kind::Flood(flood) = fault.kind {
                    begin(fault).await;
                    let flooded = &people[fault.number % people.len()];
                    floods::flood(flood, fault.lasts, flooded, ledger).await;
                }
            }
        };
        tokio::join!(join_all(of_replicas), of_postgres, of_cluster, of_callers);
    }

    pub fn end_silence(&self) {
        self.to_postgres.release();
        self.to_cluster.release();
    }

    /// A new API server remembers no earlier change, so every watch that was open has expired.
    pub async fn expire_the_watches(&mut self) {
        // A replica that repairs is watching.
        self.api_server.delete_limit_ranges(NAMESPACES[0]).await;
        let limit_range = format!("-n {} limitrange leasehold", NAMESPACES[0]);
        self.cluster.admin().sees(&limit_range, json!({"kind": "LimitRange"})).await;
        self.cluster.plane.stop_api_server();
        self.cluster.plane.resume_api_server().await.unwrap();
        eventually("a watch has expired", async || {
            let says_so = |replica: &TestApp| replica.log().contains("a watch has expired");
            self.replicas.iter().any(says_so).then_some(()).ok_or("no log says so".into())
        })
        .await;
    }
}

async fn begin(fault: &Fault) {
    sleep(fault.after).await;
    println!("{} fault {}: {:?}", chrono::Utc::now().format("%T%.3f"), fault.number, fault.kind);
}

async fn fail_replica(
    replica: &mut TestApp,
    how: OfReplica,
    fault: &Fault,
    postgres_is_well: &RwLock<()>,
) {
    match how {
        OfReplica::Crash => {
            replica.kill();
            sleep(fault.lasts).await;
            let _well = postgres_is_well.read().await;
            replica.resume().await;
        }
        OfReplica::Freeze => {
            replica.signal(Signal::SIGSTOP);
            sleep(fault.lasts).await;
            replica.signal(Signal::SIGCONT);
        }
    }
}

async fn fail_postgres(postgres: &mut Postgres, relay: &Relay, how: OfServer, fault: &Fault) {
    match how {
        OfServer::Restart => {
            postgres.stop();
            sleep(fault.lasts).await;
            postgres.resume().await.unwrap();
        }
        OfServer::Freeze => freeze(postgres.process_id(), fault).await,
        OfServer::Silence => relay.hold_those_that_are_open(),
        OfServer::Partition => partition(relay, fault).await,
    }
}

/// Does nothing for a fault of another part.
async fn fail_cluster(cluster: &mut Cluster, relay: &Relay, api_server: &ApiServer, fault: &Fault) {
    match fault.kind {
        Kind::ApiServer(how) => {
            begin(fault).await;
            match how {
                OfServer::Restart => {
                    cluster.plane.stop_api_server();
                    cluster.plane.resume_api_server().await.unwrap();
                }
                OfServer::Freeze => freeze(cluster.plane.api_server_process_id(), fault).await,
                OfServer::Silence => relay.hold_those_that_are_open(),
                OfServer::Partition => partition(relay, fault).await,
            }
        }
        Kind::Throttle => {
            begin(fault).await;
            api_server.throttle().await;
            sleep(fault.lasts).await;
            api_server.unthrottle().await;
        }
        Kind::Drift => {
            begin(fault).await;
            api_server.delete_limit_ranges(NAMESPACES[fault.number % NAMESPACES.len()]).await;
        }
        Kind::Replica(..) | Kind::Postgres(_) | Kind::Flood(_) => {}
    }
}

async fn freeze(process: Option<u32>, fault: &Fault) {
    let _frozen = Frozen::with_children(process.expect("it runs"));
    sleep(fault.lasts).await;
}

async fn partition(relay: &Relay, fault: &Fault) {
    relay.hold_all();
    sleep(fault.lasts).await;
    relay.hold_those_that_are_open();
}
