//! Proxies the Kubernetes API: for people as the gateway, and for an operator as the scope proxy.
//!
//! Both pass calls through, and `join` turns a cluster-wide list or watch into one call for each
//! namespace. Neither grants anything: the API server authorises every call, as the caller.

mod agent;
mod call;
mod discovery;
mod forward;
mod join;
mod listener;
pub mod people;
mod protobuf;
mod query;
mod reply;
pub mod scope;
