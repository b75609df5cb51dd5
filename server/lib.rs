//! Leasehold shares Kubernetes clusters among teams.
//!
//! Imports point one way: `cli, web, webhook, gateway → app, reconcile, outbox → access, store,
//! cluster → domain`.

pub mod access;
mod allocator;
pub mod app;
pub mod cli;
pub mod cluster;
pub mod config;
pub mod domain;
pub mod error;
mod gateway;
pub mod outbox;
pub mod reconcile;
#[cfg(feature = "sandbox")]
pub mod sandbox;
pub mod store;
pub mod web;
pub mod webhook;

/// Dependencies enable both of rustls's providers, so one must be chosen before any TLS is used.
pub fn install_crypto() {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}
