//! Makes calls to one API server in one caller's name.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    call::Target,
    discovery::Discovery,
    join::Checkpoints,
    query::Query,
    reply::{Refusal, Reply, read_whole, whole},
};
use crate::cluster::upstream::{Body, Upstream};

/// An API server gives up on a call after a minute, and says so.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(75);
/// Of a reply that a proxy reads for itself.
const LONGEST_OBJECT: usize = 4 << 20;
pub const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// One API server, and what a proxy remembers of it.
pub struct Backend {
    pub upstream: Upstream,
    pub discovery: Discovery,
    pub checkpoints: Checkpoints,
}

impl Backend {
    pub fn new(upstream: Upstream) -> Arc<Self> {
        Arc::new(Self { upstream, discovery: Default::default(), checkpoints: Default::default() })
    }
}

#[derive(Clone)]
pub struct Agent {
    pub backend: Arc<Backend>,
    /// The headers that say who calls. Every call gets them, in place of any of their names.
    pub identity: Arc<HeaderMap>,
}

impl Agent {
    pub async fn send(&self, mut request: Request<Body>, is_watch: bool) -> Result<Reply, Refusal> {
        request.headers_mut().extend(HeaderMap::clone(&self.identity));
        let upstream = &self.backend.upstream;
        Ok(if is_watch { upstream.watch(request).await? } else { upstream.send(request).await? })
    }

    /// Returns the body of a success, unread.
    pub async fn get(
        &self,
        path: &str,
        query: &Query,
        accept: &HeaderValue,
    ) -> Result<Body, Refusal> {
        let request = Request::get(format!("{path}?{query}")).header(header::ACCEPT, accept);
        self.succeed(request.body(Body::default()), query.flag("watch")).await
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &Query,
        accept: &HeaderValue,
    ) -> Result<T, Refusal> {
        parse(self.get(path, query, accept).await?).await
    }

    /// Asks the API server whether the caller may do this. Unlike a try, it leaves no denial.
    pub async fn may(&self, target: &Target) -> Result<bool, Refusal> {
        let Target { verb, group, version, namespace, resource, name, subresource } = target;
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "verb": verb, "group": group, "version": version, "namespace": namespace,
                "resource": resource, "name": name, "subresource": subresource,
            }},
        });
        let request = Request::builder()
            .method(Method::POST)
            .uri("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
            .header(header::CONTENT_TYPE, JSON)
            .body(whole(review.to_string()));
        let answer: Value = parse(self.succeed(request, false).await?).await?;
        Ok(answer["status"]["allowed"] == true)
    }

    /// For a choice of how to read, which must be the same for a list and the watch that follows.
    pub async fn may_list(&self, target: &Target) -> Result<bool, Refusal> {
        self.may(&Target { verb: "list", ..target.clone() }).await
    }

    async fn succeed(
        &self,
        request: http::Result<Request<Body>>,
        is_watch: bool,
    ) -> Result<Body, Refusal> {
        let request = request.map_err(|error| Refusal::bad_request(error.to_string()))?;
        let call = async {
            let reply = self.send(request, is_watch).await?;
            if !reply.status().is_success() {
                return Err(Refusal::of(reply).await);
            }
            Ok(reply.into_body())
        };
        in_time(ANSWER_WITHIN, call).await
    }
}

pub async fn parse<T: DeserializeOwned>(body: Body) -> Result<T, Refusal> {
    let bytes = in_time(ANSWER_WITHIN, read_whole(body, LONGEST_OBJECT)).await?;
    serde_json::from_slice(&bytes).map_err(Refusal::cut_short)
}

pub async fn in_time<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    timeout(limit, call).await.unwrap_or_else(|_elapsed| {
        let why = format!("The cluster did not answer within {} s.", limit.as_secs());
        Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, why))
    })
}
