//! Calls to a server that may be down, frozen or busy.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;

use crate::support::{Api, eventually};

const DEADLINE: Duration = Duration::from_secs(6);

/// Everyone's way to one replica.
pub struct People {
    pub url: String,
    pub admin: Api,
    /// Owns `search`.
    pub alice: Api,
    /// Owns `payments`.
    pub bob: Api,
    /// A member of `search`, who floods.
    pub carol: Api,
}

#[derive(Debug)]
pub enum Answer {
    Done(Value),
    /// With this status. Nothing was done.
    Refused(u16),
    /// It may or may not have been done.
    Unknown(String),
}

/// No fault excuses a 500. A replica that was frozen while a call came in may answer 408.
pub async fn call(api: &Api, method: Method, path: &str, body: &Value) -> Answer {
    let mut request = api.request(method.clone(), path).timeout(DEADLINE);
    match body {
        Value::Null => {}
        Value::String(text) => request = request.body(text.clone()),
        body => request = request.json(body),
    }
    let reply = async {
        let response = request.send().await?;
        Ok::<_, reqwest::Error>((response.status().as_u16(), response.text().await?))
    };
    match reply.await {
        Ok((200..300, text)) => Answer::Done(serde_json::from_str(&text).unwrap_or_default()),
        Ok((status @ (404 | 408 | 409 | 422 | 429), _)) => Answer::Refused(status),
        Ok((503, text)) => Answer::Unknown(text),
        Ok((status, text)) => panic!("{method} {path} answered {status}: {text}"),
        Err(error) => Answer::Unknown(format!("{error:?}")),
    }
}

/// Calls again until there is an answer. None is a refusal.
pub async fn insist(api: &Api, method: Method, path: &str, body: &Value) -> Option<Value> {
    eventually(&format!("{method} {path} is answered"), async || {
        match call(api, method.clone(), path, body).await {
            Answer::Done(reply) => Ok(Some(reply)),
            Answer::Refused(status @ (408 | 429)) => Err(status.to_string()),
            Answer::Refused(_) => Ok(None),
            Answer::Unknown(why) => Err(why),
        }
    })
    .await
}

pub async fn read(api: &Api, path: &str) -> Option<Value> {
    insist(api, Method::GET, path, &Value::Null).await
}
