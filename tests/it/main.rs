//! Tests against the real program, Postgres, Kubernetes and Firefox. They share their control planes.

mod support;

mod audit_answers;
mod browser_governance;
mod browser_screenshots;
mod browser_story;
mod budgets_charges;
mod clusters_registration;
mod demo_lifecycle;
mod denials_grouping;
mod grants_lifetime;
mod layout_imports;
mod namespaces_adoption;
mod namespaces_changes;
mod namespaces_downloads;
mod namespaces_ending;
mod namespaces_story;
mod notices_channels;
mod notices_delivery;
mod notices_mail;
mod openapi_document;
mod pages_forms;
mod pages_sessions;
mod people_automation;
mod people_credentials;
mod people_leaving;
mod reconciler_failures;
mod reconciler_upkeep;
mod requests_bad_input;
mod requests_decisions;
mod routes_by_role;
mod sandbox_lifecycle;
mod server_start;
mod workflows_matching;
mod workflows_stages;
