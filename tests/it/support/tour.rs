//! Every page of the dashboard: on a new installation, and on the demo.

use leasehold::sandbox::{Process, scratch_dir};
use serde_json::{Value, json};

use super::{Browser, TestApp, app::PASSWORD, demo, program::run, receiver::Receiver};

/// Who looks, the picture's name, the page, and words that show that it is whole. Nobody is a
/// guest.
pub type Stop = (&'static str, &'static str, &'static str, &'static str);

pub const EMPTY: &[Stop] = &[
    ("", "sign-in", "/sign-in", "Password"),
    ("", "guest-api", "/api/docs/me", "Who you are"),
    ("admin", "home", "/", "Set up Leasehold"),
    ("admin", "inbox", "/inbox", "Nothing waits"),
    ("admin", "requests", "/requests", "No request here"),
    ("admin", "new-request", "/requests/new", "What is asked for"),
    ("admin", "namespaces", "/namespaces", "No namespace here"),
    ("admin", "denials", "/denials", "Denials"),
    ("admin", "trends", "/denials/trends", "Denials"),
    ("admin", "paste", "/denials/paste", "Paste"),
    ("admin", "tenants", "/tenants", "A tenant is a team"),
    ("admin", "clusters", "/clusters", "No cluster yet"),
    ("admin", "operators", "/operators", "The catalogue is empty"),
    ("admin", "workflows", "/workflows", "Workflows"),
    ("admin", "notices", "/notices", "Deliveries"),
    ("admin", "updates", "/updates", "on by default"),
    ("admin", "update", "/updates/default/approved-connections", "What it would refuse"),
    ("admin", "access", "/access", "Access review"),
    ("admin", "suggestions", "/suggestions", "There are none"),
    ("admin", "showback", "/showback", "no samples of this month"),
    ("admin", "usage", "/usage", "you see no tenant yet"),
    ("admin", "search", "/search?q=nothing", "Nothing that you can see"),
    ("newcomer", "newcomer", "/", "You belong to no tenant yet"),
    ("newcomer", "account", "/account", "API tokens"),
];

pub const FULL: &[Stop] = &[
    ("alice", "home", "/", "Refused by the cluster"),
    ("alice", "namespace", "/clusters/sandbox/namespaces/search-dev", "Deployment/indexer"),
    (
        "alice",
        "revision",
        "/clusters/sandbox/namespaces/search-dev/revisions/1",
        "The whole bundle",
    ),
    (
        "alice",
        "new-request",
        "/requests/new?namespace=search-test&quota.requests.cpu=2",
        "Budget after approval",
    ),
    (
        "alice",
        "new-access",
        "/requests/new?kind=access&subject.name=bob&expires_in=8",
        "Write a duration",
    ),
    (
        "alice",
        "preflight",
        "/clusters/sandbox/namespaces/search-dev/preflight",
        "Every refusal at once",
    ),
    (
        "alice",
        "provided",
        "/clusters/sandbox/namespaces/search-shop",
        "A copy from platform-shared",
    ),
    ("alice", "preview", "/clusters/sandbox/namespaces/search-pr-42", "It is a preview"),
    ("alice", "connection", "/requests/10", "Tenant payments"),
    (
        "alice",
        "new-connection",
        "/requests/new?kind=connection&place=sandbox/search-dev&peer=payments-dev&ports=443",
        "Pods of search-dev can connect",
    ),
    ("alice", "tenant", "/tenants/search", "search-prod"),
    ("alice", "account", "/account", "API tokens"),
    ("alice", "login", "/account/login?port=1&challenge=any", "Allow it"),
    ("alice", "history", "/clusters/sandbox/namespaces/search-prod/revisions", "Revision 2"),
    ("alice", "drift", "/clusters/sandbox/namespaces/search-dev/drift", "It was deleted"),
    ("alice", "survey", "/clusters/sandbox/namespaces/search-dev/survey", "indexer"),
    ("alice", "edit-request", "/requests/5/edit", "Save the request"),
    ("alice", "edit-tenant", "/tenants/search/edit", "Members"),
    ("alice", "automation", "/tenants/search/automation/ci+search", "Make a token"),
    ("alice", "own-clusters", "/clusters", "sandbox"),
    ("alice", "apply", "/apply", "Try it"),
    ("alice", "usage", "/usage?days=90", "sample history"),
    (
        "alice",
        "blocked",
        "/requests/new?namespace=more&profile=large&quota.requests.cpu=30",
        "Make room",
    ),
    ("alice", "not-found", "/tenants/payments", "not yours to see"),
    ("admin", "search", "/search?q=search", "search-prod"),
    ("admin", "namespaces", "/namespaces", "payments-dev"),
    ("admin", "tenants", "/tenants", "payments"),
    ("admin", "new-tenant", "/new/tenant", "Create the tenant"),
    ("admin", "edit-cluster", "/clusters/sandbox/edit", "How its people sign in"),
    ("admin", "scan", "/clusters/sandbox/scan", "no nodes"),
    ("admin", "doctor", "/doctor", "Check a cluster"),
    ("admin", "cluster-doctor", "/clusters/sandbox/doctor", "New namespaces"),
    ("admin", "suggestions", "/suggestions", "Unused rights"),
    ("admin", "suggestion", "/suggestions/1", "Evidence"),
    ("admin", "operator-suggestion", "/suggestions/4", "Evidence"),
    ("admin", "periods", "/settings/suggestions", "no pods and no writes"),
    ("admin", "showback", "/showback", "Total"),
    ("admin", "prices", "/clusters/sandbox/prices", "For one hour"),
    ("admin", "names", "/clusters/sandbox/names", "Set names"),
    ("admin", "new-profile", "/new/profile", "Pod Security"),
    ("admin", "view-profile", "/profiles/small", "A namespace gets"),
    ("admin", "view-service", "/profiles/service", "Secret platform-shared/company-registry"),
    ("admin", "edit-service", "/profiles/service/edit", "What each namespace is given"),
    ("admin", "delete-profile", "/profiles/large/delete", "Delete the profile"),
    ("admin", "delete-tenant", "/tenants/payments/delete", "Delete the tenant"),
    ("admin", "pipelines", "/apply", "Add a pipeline"),
    ("admin", "new-guardrail", "/new/guardrail", "Params"),
    ("admin", "new-workflow", "/new/workflow", "Priority"),
    ("admin", "workflow-trial", "/workflow-trial", "It would get"),
    ("admin", "channel", "/notices/channels/tickets", "tickets"),
    ("admin", "new-operator", "/new/operator", "Manifest"),
    ("admin", "new-user", "/new/user", "Create the account"),
    ("admin", "user", "/users/alice", "Groups"),
    ("admin", "settings", "/settings", "Further roles"),
    ("admin", "limits", "/settings/limits", "Dry runs on one cluster"),
    ("admin", "setup", "/setup", "Registered: sandbox"),
    ("admin", "api", "/api/docs", "What holds for every route"),
    ("admin", "api-tokens", "/api/docs/tokens", "NewToken"),
    ("admin", "admin-home", "/", "Waiting for you"),
    ("admin", "inbox", "/inbox", "Approve the ticked"),
    ("admin", "requests", "/requests", "payments-ledger"),
    ("admin", "review", "/requests/4", "Budget after approval"),
    ("admin", "denials", "/denials", "Deployment/indexer"),
    ("admin", "fleet", "/clusters", "Promised"),
    ("admin", "remove-cluster", "/clusters/sandbox/remove", "Type its name"),
    ("admin", "denial", "/denials/1", "What mends it"),
    ("admin", "denial-trends", "/denials/trends", "By rule"),
    (
        "admin",
        "paste",
        "/denials/paste?text=pods+is+forbidden:+exceeded+quota:+leasehold",
        "has no room",
    ),
    ("admin", "audit-events", "/clusters/sandbox/audit", "From a log shipper"),
    ("admin", "cluster", "/clusters/sandbox", "reachable"),
    ("admin", "new-cluster", "/new/cluster", "How its people sign in"),
    ("admin", "adopt", "/clusters/sandbox/adopt", "By a label"),
    ("admin", "profiles", "/profiles", "large"),
    ("admin", "profile", "/profiles/small/edit", "What a roll-out would change"),
    ("admin", "guardrails", "/guardrails", "no-node-ports"),
    ("admin", "guardrail", "/guardrails/replica-cap", "It compiles"),
    ("admin", "workflows", "/workflows", "It would get"),
    ("admin", "workflow", "/workflows/view-access", "It would get"),
    ("admin", "revisions", "/revisions/workflow/view-access", "Revision 1"),
    ("admin", "cluster-revisions", "/revisions/cluster/sandbox", "No revision holds"),
    ("admin", "restore", "/tenants/search/edit?revision=1", "This form holds revision 1"),
    ("admin", "notices", "/notices", "Deliveries"),
    ("admin", "new-channel", "/new/channel", "Signing secret"),
    ("admin", "operators", "/operators", "Version 1 on sandbox"),
    ("admin", "operator", "/operators/cache", "after narrowing"),
    ("admin", "installation", "/clusters/sandbox/operators/cache", "search-prod: yes"),
    ("admin", "install", "/requests/7", "What changes"),
    ("admin", "people", "/users", "alice"),
    ("admin", "offboarding", "/users/alice/offboarding", "Successor"),
    ("admin", "access", "/access", "Owns the tenant"),
    ("admin", "audit", "/audit?limit=15", "Next page"),
];

pub struct Tour {
    empty: TestApp,
    demo: Value,
    _running: (Process, Receiver),
}

impl Tour {
    /// Adds to the demo what its samples lack.
    pub async fn start() -> Tour {
        let dir = scratch_dir("tour").unwrap();
        let ((process, demo), empty, receiver) =
            tokio::join!(demo::start(&dir), TestApp::start(), async { Receiver::start() });
        empty.user("newcomer", json!({})).await;
        empty.forget_later_defaults().await;
        let (alice, admin) = (demo::api(&demo, "alice"), demo::api(&demo, "admin"));
        alice.post("/tenants/search/automation", json!({"name": "ci"})).await.ok();
        admin
            .post(
                "/channels",
                json!({"name": "tickets", "kind": "slack", "url": receiver.url("/in")}),
            )
            .await
            .ok();
        admin.post("/channels/tickets/test", json!({})).await.ok();
        let mut kubectl = tokio::process::Command::new(demo["kubectl"].as_str().unwrap());
        kubectl.env("HOME", &dir).env("KUBECONFIG", demo["kubeconfig"].as_str().unwrap());
        run(
            kubectl.args(["-n", "search-dev", "delete", "networkpolicy", "leasehold-isolation"]),
            "",
        )
        .await
        .ok();
        alice.finds("/clusters/sandbox/namespaces/search-dev/drift", json!({})).await;
        Tour { empty, demo, _running: (process, receiver) }
    }

    /// Calls `look` on each page, with a name for it.
    pub async fn walk(&self, browser: &Browser, mut look: impl AsyncFnMut(String)) {
        for (state, url, stops) in [
            ("empty", self.empty.url.as_str(), EMPTY),
            ("full", self.demo["url"].as_str().unwrap(), FULL),
        ] {
            for stops in stops.chunk_by(|first, second| first.0 == second.0) {
                let person = stops[0].0;
                let password =
                    self.demo["users"][person]["password"].as_str().filter(|_| state == "full");
                if !person.is_empty() {
                    browser.sign_in(url, person, password.unwrap_or(PASSWORD)).await;
                }
                for (_, name, path, words) in stops {
                    browser.goto(&format!("{url}{path}")).await;
                    browser.wait_for(words).await;
                    look(format!("{state}-{name}")).await;
                }
            }
        }
        // Only a form leads to a question, and the last stop left the admin signed in.
        browser
            .goto(&format!("{}/workflows/view-access", self.demo["url"].as_str().unwrap()))
            .await;
        browser.press("Delete").await;
        browser.sees("#confirmation", "the next workflow that matches").await;
        look("full-question".into()).await;
    }
}
