//! Tests against the real program, Postgres, Kubernetes and Firefox. They share their control planes.

mod support;

mod denials_grouping;
mod namespaces_downloads;
mod namespaces_story;
mod reconciler_failures;
mod reconciler_upkeep;
mod requests_bad_input;
mod requests_decisions;
mod sandbox_lifecycle;
