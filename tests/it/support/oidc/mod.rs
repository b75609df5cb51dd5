//! npm's `oidc-provider`, as the identity provider. It takes any password, and a person's login is
//! their subject.

use std::{fs, path::PathBuf, process::Command};

use leasehold::sandbox::{Process, free_port, scratch_dir};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::{Browser, TestApp, npm};

const CLIENT_SECRET: &str = "the client's secret: 100% & more";

pub struct IdentityProvider {
    pub issuer: String,
    port: u16,
    app_port: u16,
    home: PathBuf,
    process: Option<Process>,
}

impl IdentityProvider {
    /// Has its address, but does not run yet.
    pub fn new() -> IdentityProvider {
        let (port, app_port, home) =
            (free_port().unwrap(), free_port().unwrap(), scratch_dir("oidc").unwrap());
        fs::write(home.join("people.json"), "{}").unwrap();
        IdentityProvider {
            issuer: format!("http://127.0.0.1:{port}"),
            port,
            app_port,
            home,
            process: None,
        }
    }

    /// Knows the clients `confidential` and `public`. Without `claims_in_token`, only userinfo has
    /// a person's claims.
    pub async fn start(&mut self, claims_in_token: bool) {
        let callback = [format!("http://127.0.0.1:{}/sign-in/oidc/callback", self.app_port)];
        let settings = json!({
            "clients": [
                {"client_id": "confidential", "client_secret": CLIENT_SECRET, "redirect_uris": callback},
                {"client_id": "public", "token_endpoint_auth_method": "none", "redirect_uris": callback},
            ],
            "claims": {"email": ["email", "email_verified"], "profile": ["preferred_username"], "groups": ["groups"]},
            "conformIdTokenClaims": !claims_in_token,
            "features": {"userinfo": {"enabled": !claims_in_token}},
        });
        fs::write(self.home.join("settings.json"), settings.to_string()).unwrap();
        let (node, packages) = npm::installed().await;
        let mut command = Command::new(node.bin("node"));
        command.env_clear().current_dir(&self.home).arg(packages.join("provider.js"));
        command.args([&self.port.to_string(), "settings.json", "people.json"]);
        let mut process = Process::spawn("oidc-provider", command, &self.home.join("log")).unwrap();
        process
            .wait_until(|| async { TcpStream::connect(("127.0.0.1", self.port)).await.is_ok() })
            .await
            .unwrap();
        self.process = Some(process);
    }

    /// A Leasehold that trusts it, with `platform` for admins and `risk` for auditors. `settings`
    /// come on top.
    pub async fn app(&self, settings: &[(&str, &str)]) -> TestApp {
        let usual = [
            ("LEASEHOLD_OIDC_ISSUER", self.issuer.as_str()),
            ("LEASEHOLD_OIDC_CLIENT_ID", "confidential"),
            ("LEASEHOLD_OIDC_CLIENT_SECRET", CLIENT_SECRET),
            ("LEASEHOLD_OIDC_SCOPES", "openid email,profile groups"),
            ("LEASEHOLD_OIDC_ADMIN_GROUPS", "platform"),
            ("LEASEHOLD_OIDC_AUDITOR_GROUPS", "risk,legal"),
            ("LEASEHOLD_OIDC_LABEL", "Acme ID"),
        ];
        TestApp::start_with(self.app_port, &[&usual, settings].concat()).await
    }

    /// Sets the claims of a subject.
    pub fn describe(&self, subject: &str, claims: Value) {
        let path = self.home.join("people.json");
        let mut people: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        people[subject] = claims;
        fs::write(path, people.to_string()).unwrap();
    }

    /// Sets out for Leasehold's account page as a stranger to both, and gets as far as the
    /// provider.
    pub async fn set_out(&self, browser: &Browser) {
        let page = format!("http://127.0.0.1:{}/account", self.app_port);
        browser.goto(&page).await;
        browser.forget_cookies().await;
        browser.goto(&page).await;
        browser.press("Sign in with Acme ID").await;
    }

    pub async fn sign_in(&self, browser: &Browser, subject: &str) {
        self.set_out(browser).await;
        self.log_in(browser, subject).await;
    }

    /// Goes through the provider's own pages.
    pub async fn log_in(&self, browser: &Browser, subject: &str) {
        browser.fill("[name=login]", subject).await;
        browser.fill("[name=password]", "any").await;
        browser.press("Sign-in").await;
        browser.press("Continue").await;
    }
}
