//! Counts a large reply against its call until the client has read it.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use actix_web::{
    body::{BodySize, BoxBody, MessageBody},
    web::Bytes,
};

use crate::access::shares::call::Call;

/// actix asks for the next piece only when it has room for it.
const PIECE: usize = 32 << 10;

struct Counted {
    body: BoxBody,
    size: BodySize,
    unsent: Bytes,
    _call: Call,
}

pub(super) fn counted(body: BoxBody, call: Call) -> BoxBody {
    match body.size() {
        BodySize::None => body,
        BodySize::Sized(length) if length <= PIECE as u64 => body,
        size @ (BodySize::Sized(_) | BodySize::Stream) => {
            BoxBody::new(Counted { body, size, unsent: Bytes::new(), _call: call })
        }
    }
}

impl MessageBody for Counted {
    type Error = Box<dyn std::error::Error>;

    fn size(&self) -> BodySize {
        self.size
    }

    fn poll_next(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Bytes, Self::Error>>> {
        while self.unsent.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_next(context)) {
                Some(bytes) => self.unsent = bytes?,
                None => return Poll::Ready(None),
            }
        }
        let length = self.unsent.len().min(PIECE);
        // A slice would keep the whole reply in memory after the call has given its place back.
        let piece = Bytes::copy_from_slice(&self.unsent.split_to(length));
        Poll::Ready(Some(Ok(piece)))
    }
}
