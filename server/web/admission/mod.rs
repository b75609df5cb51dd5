//! Lets a call in, within its caller's shares. Every page and REST route stands behind this.
//!
//! A call is identified, kept to its rate, has its body read, and only then takes a place among
//! those that run. So a slow sender holds no place, and a refused call has done nothing.

mod refusal;
mod reply;

use actix_web::{
    HttpMessage, HttpRequest,
    dev::{ServiceRequest, ServiceResponse},
    web::Bytes,
};
pub use refusal::Refusal;

use super::{
    extract,
    listener::{Connection, Incoming},
};
use crate::{
    access::{
        Caller,
        shares::{Party, call::Call, heavy},
    },
    app::{
        App,
        capacity::{bodies, limits},
    },
    domain::manifest,
    error::{Error, Result},
};

const OPERATOR_UPLOADS: [&str; 2] = ["/api/v1/operators", "/new/operator"];

/// The body of a call that was let in.
struct Body(Bytes);

/// Why a body could not be parsed.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Input(#[from] Error),
    #[error("It has more than {limit} {what}.")]
    TooMany { limit: usize, what: &'static str },
}

/// A call that may run.
pub struct Admitted {
    app: App,
    call: Call,
}

/// Runs `check`, which asks Postgres who calls, within the share of the call's address.
pub async fn identify<T>(
    request: &HttpRequest,
    check: impl Future<Output = Result<T>>,
) -> Result<T> {
    let app = extract::app(request);
    let _place = app.capacity.start_check(extract::origin(request)).await?;
    limits::refresh(&app).await?;
    check.await
}

/// Whose share the call counts against, once it is identified.
fn party(request: &HttpRequest) -> Party {
    let caller = request.extensions().get().map(Party::of);
    caller.unwrap_or_else(|| Party::stranger(extract::origin(request)))
}

pub async fn admit(request: &mut ServiceRequest) -> Result<Admitted, Refusal> {
    let app = extract::app(request.request());
    let call = Call::new(party(request.request()));
    let payload = request.take_payload();
    let request = request.request();
    let incoming = Incoming::new(request, payload);
    let entered = async {
        app.capacity.keep_to_rate(&call.party).await?;
        if !request.method().is_safe() {
            let body = receive(&app, &call, request, incoming).await?;
            request.extensions_mut().insert(Body(body));
        }
        call.hold(app.capacity.start_call(&call.party).await?);
        Ok::<_, Refusal>(())
    };
    if let Err(refusal) = entered.await {
        drop(call);
        drop(take_body(request));
        return Err(refusal.after_pause().await);
    }
    Connection::of(request).start_work();
    Ok(Admitted { app, call })
}

/// For a call that reads its own body as a stream, and claims what it needs as it goes.
pub async fn admit_stream(request: &HttpRequest, party: Party) -> Result<Call, Refusal> {
    let app = extract::app(request);
    let entered = async {
        app.capacity.keep_to_rate(&party).await?;
        Ok::<_, Refusal>(app.capacity.start_stream(&party).await?)
    };
    let place = match entered.await {
        Ok(place) => place,
        Err(refusal) => return Err(refusal.after_pause().await),
    };
    Connection::of(request).start_work();
    let call = Call::new(party);
    call.hold(place);
    Ok(call)
}

/// A call whose credential was refused still counts against its address's rate.
pub async fn turn_away(request: &HttpRequest, error: Error) -> actix_web::Error {
    match extract::app(request).capacity.keep_to_rate(&party(request)).await {
        Ok(()) => error.into(),
        Err(throttled) => Refusal::from(throttled).after_pause().await.into(),
    }
}

async fn receive(
    app: &App,
    call: &Call,
    request: &HttpRequest,
    incoming: Incoming,
) -> Result<Bytes, Refusal> {
    let party = &call.party;
    if is_operator_upload(request) {
        let room = async |_| {
            call.hold(app.capacity.receive_operator(party).await?);
            Ok(())
        };
        return incoming.read(0, manifest::MOST_BYTES, room).await;
    }
    let limit = if party.is_stranger() { bodies::LARGEST_OF_STRANGER } else { bodies::LARGEST };
    let room = async |length| {
        call.hold(app.capacity.receive(party, length).await?);
        Ok::<_, Refusal>(())
    };
    let body = incoming.read(bodies::SMALL, limit, room).await?;
    if body.len() > bodies::TINY {
        call.hold(app.capacity.work_on(party, body.len()).await?);
    }
    Ok(body)
}

/// Only an admin's upload of an operator may be as large as a manifest.
fn is_operator_upload(request: &HttpRequest) -> bool {
    let route = extract::route(request).unwrap_or_default();
    OPERATOR_UPLOADS.contains(&route.as_str())
        && request.extensions().get().is_some_and(Caller::is_admin)
}

/// Empty once it has been taken.
pub fn body(request: &HttpRequest) -> Bytes {
    request.extensions().get::<Body>().map(|body| body.0.clone()).unwrap_or_default()
}

/// For the one that uses the body, after which its bytes are freed.
pub fn take_body(request: &HttpRequest) -> Bytes {
    request.extensions_mut().remove::<Body>().map(|body| body.0).unwrap_or_default()
}

/// Takes the body, and parses one that is not small in the pool for heavy work.
pub async fn parse_body<T: Send + 'static>(
    request: &HttpRequest,
    parse: fn(&[u8]) -> Result<T, Fault>,
) -> actix_web::Result<T> {
    let body = take_body(request);
    let parsed = if body.len() <= bodies::SMALL {
        parse(&body)
    } else {
        heavy::run(move || parse(&body)).await?
    };
    parsed.map_err(|fault| match fault {
        Fault::Input(error) => error.into(),
        Fault::TooMany { limit, what } => Refusal::too_many(limit, what).into(),
    })
}

impl Admitted {
    pub async fn run(
        self,
        handle: impl Future<Output = actix_web::Result<ServiceResponse>>,
    ) -> actix_web::Result<ServiceResponse> {
        let Self { app, call } = self;
        let response = app.capacity.pace.run(&call.party, call.run(Box::pin(handle))).await?;
        drop(take_body(response.request()));
        Ok(response.map_body(|_, body| reply::counted(body, call)))
    }
}
