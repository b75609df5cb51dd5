//! Tests against the real program, Postgres, Kubernetes and Firefox. They share their control planes.

mod support;

mod sandbox_lifecycle;
