//! The scope proxy, which shows an operator its namespaces as if they were the whole cluster.
//!
//! It has no credential. Each call goes on with the one that it came with.

pub mod account;
mod certificate;
pub mod namespaces;

use std::{net::TcpListener, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures::StreamExt;
use http::{HeaderMap, header, request::Parts};
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;

pub use self::certificate::Certificate;
use super::{
    agent::{Agent, Backend},
    call::{Call, Target},
    forward::forward,
    join::{Join, Namespaces, Way, review},
    listener::{Connection, Listener, Proxy},
    reply::{Refusal, Reply},
};
use crate::{
    access::shares::{Key, Party, Queue, Share},
    cluster::{
        own_config,
        upstream::{Body, Upstream},
    },
};

const MOST_CONNECTIONS: usize = 2000;
const CONNECTIONS: Share = Share {
    what: "connections",
    total: MOST_CONNECTIONS,
    per_group: MOST_CONNECTIONS,
    per_caller: MOST_CONNECTIONS,
    waiting: 0,
    patience: Duration::ZERO,
};
/// An operator that is stopped together with its proxy still has to give up its leader's lease.
const LINGER: Duration = Duration::from_secs(5);

pub struct Scope {
    backend: Arc<Backend>,
    namespaces: watch::Receiver<Namespaces>,
    connections: Queue,
}

impl Scope {
    /// Takes the server and its authority from `kubeconfig`, or else from the pod that it runs in.
    pub async fn new(
        kubeconfig: Option<&Path>,
        namespaces: watch::Receiver<Namespaces>,
    ) -> Result<Self> {
        let mut config = match kubeconfig {
            Some(file) => own_config(Some(file), None).await?,
            None => kube::Config::incluster().context("this is no pod, so give --kubeconfig")?,
        };
        config.auth_info = Default::default();
        let backend = Backend::new(Upstream::new(&config)?);
        Ok(Self { backend, namespaces, connections: Queue::default() })
    }

    pub async fn serve(
        self,
        socket: TcpListener,
        certificate: Certificate,
        stop: impl Future,
    ) -> Result<()> {
        Listener::new(socket, certificate.presented)?.serve(self.into(), stop, LINGER).await;
        Ok(())
    }
}

impl Proxy for Scope {
    async fn answer(
        self: Arc<Self>,
        connection: Arc<Connection>,
        head: Parts,
        body: Body,
    ) -> Result<Reply, Refusal> {
        if connection.place.get().is_none() {
            let party = Party::alone(Key::address(connection.peer));
            let _first = connection.place.set(self.connections.take(&party, 1, CONNECTIONS).await?);
        }
        let call = Call::read(&head, head.uri.path())?;
        let agent =
            Agent { backend: self.backend.clone(), identity: identity(&head.headers).into() };
        if let Some(target) = call.cluster_wide_read()
            && let Some(way) = way_to_join(&agent, target).await?
        {
            let mut changes = self.namespaces.clone();
            let namespaces = changes.borrow_and_update().clone();
            let join = Join::new(agent, &call, target, way, &head.headers);
            return join.answer(namespaces, WatchStream::from_changes(changes).boxed()).await;
        }
        if review::applies_to(&call, &head) {
            let namespaces = self.namespaces.borrow().clone();
            return review::answer(&agent, &namespaces, &call, head, body).await;
        }
        let (reply, tunnel) = forward(&agent, &call, head, body).await?;
        if let Some(tunnel) = tunnel {
            tokio::spawn(async move {
                let _place = connection;
                tunnel.run().await;
            });
        }
        Ok(reply)
    }
}

/// None for a kind that is cluster-scoped, whose calls pass through.
async fn way_to_join(agent: &Agent, target: &Target) -> Result<Option<Way>, Refusal> {
    if target.is_namespaces() {
        let may_list = agent.may_list(target).await?;
        return Ok(Some(if may_list { Way::ByField } else { Way::ByName }));
    }
    Ok(agent.backend.discovery.is_namespaced(agent, target).await?.then_some(Way::InEach))
}

fn identity(headers: &HeaderMap) -> HeaderMap {
    let says_who = |name: &header::HeaderName| {
        [header::AUTHORIZATION, header::USER_AGENT].contains(name)
            || name.as_str().starts_with("impersonate-")
    };
    let own = headers.iter().filter(|(name, _)| says_who(name));
    own.map(|(name, value)| (name.clone(), value.clone())).collect()
}
