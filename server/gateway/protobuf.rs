//! Reads the two fields that the gateway needs of what travels as Kubernetes' protobuf.

use prost::Message;

const MAGIC: &[u8] = b"k8s\0";

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "vec", tag = "2")]
    raw: Vec<u8>,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = "3")]
    message: String,
}

#[derive(Message)]
struct Object {
    #[prost(message, optional, tag = "1")]
    metadata: Option<Metadata>,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = "1")]
    name: String,
}

fn decode<T: Message + Default>(bytes: &[u8]) -> Option<T> {
    let envelope = Envelope::decode(bytes.strip_prefix(MAGIC)?).ok()?;
    T::decode(envelope.raw.as_slice()).ok()
}

pub fn message_of(status: &[u8]) -> Option<String> {
    decode::<Status>(status).map(|status| status.message)
}

pub fn name_of(object: &[u8]) -> Option<String> {
    Some(decode::<Object>(object)?.metadata?.name)
}
