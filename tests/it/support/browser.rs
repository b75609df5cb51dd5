//! Drives a headless Firefox. Each step waits for its element, and panics with the page's text if
//! it never comes.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use fantoccini::elements::Element;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use leasehold::sandbox::{Process, free_port, install, scratch_dir};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use url::Url;

const PACKAGES: &[&str] = &["firefox", "geckodriver", "gtk3", "alsa-lib", "fonts-conda-forge"];
const PATIENCE: Duration = Duration::from_secs(60);

/// Firefox's toolbar keeps its window wider than a phone.
const NO_TOOLBAR: &str =
    ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }";

pub struct Browser {
    pub(super) client: Client,
    /// Firefox is in the driver's process group, and so ends with it.
    _driver: Process,
}

impl Browser {
    pub async fn open() -> Browser {
        Browser::launch(preferences()).await.expect("Firefox should start")
    }

    pub async fn without_javascript() -> Browser {
        let mut preferences = preferences();
        preferences["javascript.enabled"] = false.into();
        Browser::launch(preferences).await.expect("Firefox should start")
    }

    pub async fn dark() -> Browser {
        let mut preferences = preferences();
        preferences["layout.css.prefers-color-scheme.content-override"] = 0.into();
        Browser::launch(preferences).await.expect("Firefox should start")
    }

    /// With text at twice its usual size, as someone with poor sight sets it.
    pub async fn with_large_text() -> Browser {
        let mut preferences = preferences();
        preferences["font.size.variable.x-western"] = 32.into();
        Browser::launch(preferences).await.expect("Firefox should start")
    }

    pub async fn sign_in(&self, url: &str, name: &str, password: &str) {
        self.goto(&format!("{url}/sign-in")).await;
        self.fill_all(&[("name", name), ("password", password)]).await;
        self.press("Sign in").await;
        self.wait_for("Sign out").await;
    }

    pub async fn goto(&self, url: &str) {
        self.client.goto(url).await.unwrap_or_else(|error| panic!("cannot open {url}: {error}"));
    }

    /// Clears the field, then types.
    pub async fn fill(&self, css: &str, text: &str) {
        self.retry(&format!("fill {css}"), || async {
            let field = self.find(css).await?;
            field.clear().await?;
            Ok(field.send_keys(text).await?)
        })
        .await;
    }

    /// Fills inputs by their names.
    pub async fn fill_all(&self, inputs: &[(&str, &str)]) {
        for (name, text) in inputs {
            self.fill(&format!("[name='{name}']"), text).await;
        }
    }

    /// Chooses a file with these bytes. Returns the selector of the text area that it is for.
    pub async fn choose_file(&self, css: &str, contents: &[u8]) -> String {
        let file = scratch_dir("upload").unwrap().join("file");
        fs::write(&file, contents).unwrap();
        let choose = || async {
            let input = self.find(css).await?;
            input.send_keys(&file.to_string_lossy()).await?;
            input.attr("data-into").await?.context("it fills nothing")
        };
        format!("#{}", self.retry(&format!("choose a file in {css}"), choose).await)
    }

    /// Chooses a file with these contents, and waits until the page has read it into its text area.
    pub async fn upload(&self, css: &str, contents: &str) {
        let area = self.choose_file(css, contents.as_bytes()).await;
        let ending = contents.lines().last().unwrap_or_default();
        self.retry("read the file", || async {
            self.value(&area).await.contains(ending).then_some(()).context("not yet")
        })
        .await;
    }

    pub async fn select(&self, css: &str, value: &str) {
        let what = format!("select {value:?} in {css}");
        self.retry(&what, || async { Ok(self.find(css).await?.select_by_value(value).await?) })
            .await;
    }

    pub async fn click(&self, css: &str) {
        self.retry(&format!("click {css}"), || self.click_first(Locator::Css(css))).await;
    }

    /// Clicks the first visible button, link or summary whose whole text is `text`.
    pub async fn press(&self, text: &str) {
        // XPath has no escapes, so a text with apostrophes is joined from its pieces.
        let literal = format!("concat('', '{}')", text.replace('\'', r#"', "'", '"#));
        let xpath = format!(
            "(//button | //a | //summary)[normalize-space() = {literal}] | //input[@type = 'submit'][@value = {literal}]"
        );
        self.retry(&format!("press {text:?}"), || self.click_first(Locator::XPath(&xpath))).await;
    }

    pub async fn text(&self, css: &str) -> String {
        self.retry(&format!("read {css}"), || self.text_now(css)).await
    }

    pub async fn value(&self, css: &str) -> String {
        let what = format!("read the value of {css}");
        self.retry(&what, || async {
            self.find(css).await?.prop("value").await?.context("it has none")
        })
        .await
    }

    pub async fn wait_for(&self, text: &str) {
        self.sees("body", text).await;
    }

    /// Waits until one part of the page says `text`.
    pub async fn sees(&self, css: &str, text: &str) {
        self.retry(&format!("find {text:?} in {css}"), || async {
            ensure!(self.text_now(css).await?.contains(text), "it is not there");
            Ok(())
        })
        .await;
    }

    /// Forgets the cookies of the host whose page is open.
    pub async fn forget_cookies(&self) {
        self.client.delete_all_cookies().await.expect("the cookies should go");
    }

    pub async fn url(&self) -> String {
        self.client.current_url().await.expect("the browser should have an address").into()
    }

    /// Saves the whole page as a PNG.
    pub async fn screenshot(&self, path: impl AsRef<Path>) {
        let path = path.as_ref();
        let save = async {
            let image = self.client.issue_cmd(Firefox("moz/screenshot/full", None)).await?;
            fs::create_dir_all(path.parent().context("that is not a file's path")?)?;
            anyhow::Ok(fs::write(
                path,
                BASE64_STANDARD.decode(image.as_str().context("no image came back")?)?,
            )?)
        };
        save.await.unwrap_or_else(|error| {
            panic!("cannot save a screenshot as {}: {error:#}", path.display())
        });
    }

    /// Sets the size of the window, which the page fills, in CSS pixels.
    pub async fn resize(&self, width: u32, height: u32) {
        self.client.set_window_size(width, height).await.expect("the window should resize");
    }

    pub async fn close(self) {
        self.client.close().await.expect("Firefox should close");
    }

    async fn launch(preferences: Value) -> Result<Browser> {
        let programs = install(PACKAGES).await?;
        let home = scratch_dir("browser")?;
        let profile = home.join("profile");
        fs::create_dir_all(profile.join("chrome"))?;
        fs::write(profile.join("chrome/userChrome.css"), NO_TOOLBAR)?;

        let port = free_port()?;
        let mut command = Command::new(programs.bin("geckodriver"));
        // The browser's own console can be read only with system access.
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--allow-system-access"]);
        command.args([
            "--marionette-port",
            &free_port()?.to_string(),
            "--websocket-port",
            &free_port()?.to_string(),
        ]);
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", &home).env("TMPDIR", &home);
        command.env("LD_LIBRARY_PATH", programs.path().join("lib"));
        command.env("FONTCONFIG_PATH", programs.path().join("etc/fonts"));
        // Without the second, a release build ignores `services.settings.server`.
        command.env("MOZ_CRASHREPORTER_DISABLE", "1").env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        let log = home.join("geckodriver.log");
        let mut driver = Process::spawn("geckodriver", command, &log)?;
        driver
            .wait_until(|| async { TcpStream::connect(("127.0.0.1", port)).await.is_ok() })
            .await?;

        let options = json!({
            "binary": programs.bin("FirefoxApp/firefox"),
            "args": ["-headless", "-profile", profile],
            "prefs": preferences,
        });
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities([("moz:firefoxOptions".to_owned(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{port}"))
            .await
            .with_context(|| fs::read_to_string(&log).unwrap_or_default())?;
        client.set_window_size(1280, 800).await?;
        Ok(Browser { client, _driver: driver })
    }

    /// Repeats the whole step, since the page may replace an element between finding and using it.
    async fn retry<T, F: Future<Output = Result<T>>>(&self, what: &str, step: impl Fn() -> F) -> T {
        let start = Instant::now();
        loop {
            match step().await {
                Ok(outcome) => return outcome,
                Err(error) if start.elapsed() > PATIENCE => {
                    let page = self.text_now("body").await.unwrap_or_default();
                    panic!(
                        "cannot {what}: {error:#}\nThe page at {} says:\n{page}",
                        self.url().await
                    );
                }
                Err(_) => super::pause(start).await,
            }
        }
    }

    async fn find(&self, css: &str) -> Result<Element> {
        Ok(self.client.find(Locator::Css(css)).await?)
    }

    async fn text_now(&self, css: &str) -> Result<String> {
        Ok(self.find(css).await?.text().await?)
    }

    async fn click_first(&self, locator: Locator<'_>) -> Result<()> {
        for element in self.client.find_all(locator).await? {
            if element.is_enabled().await? {
                match element.click().await {
                    Err(error) if error.is_element_not_interactable() => {}
                    clicked => return Ok(clicked?),
                }
            }
        }
        bail!("nothing like that is visible and enabled")
    }
}

/// Keeps Firefox from reaching anything on its own account, and gives the page the whole window.
fn preferences() -> Value {
    json!({
        "app.normandy.enabled": false,
        "app.update.auto": false,
        "app.update.disabledForTesting": true,
        "browser.newtabpage.enabled": false,
        "browser.region.network.url": "",
        "browser.safebrowsing.downloads.enabled": false,
        "browser.safebrowsing.malware.enabled": false,
        "browser.safebrowsing.phishing.enabled": false,
        "browser.search.update": false,
        "datareporting.healthreport.uploadEnabled": false,
        "datareporting.policy.dataSubmissionEnabled": false,
        "datareporting.usage.uploadEnabled": false,
        "dom.ipc.processPrelaunch.enabled": false,
        "dom.push.connection.enabled": false,
        "extensions.getAddons.cache.enabled": false,
        "extensions.systemAddon.update.enabled": false,
        "extensions.update.enabled": false,
        "media.gmp-manager.updateEnabled": false,
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "network.dns.disabled": true,
        // The server closes a connection that is silent for five seconds. On a busy machine, a
        // script that is asked for at that moment would fail to load.
        "network.http.connection-retry-timeout": 0,
        "network.http.keep-alive.timeout": 1,
        "network.http.speculative-parallel-limit": 0,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "toolkit.legacyUserProfileCustomizations.stylesheets": true,
        "toolkit.telemetry.unified": false,
        "ui.useOverlayScrollbars": 1,
    })
}

/// A command that only Firefox has, with its body if it has one.
#[derive(Debug)]
pub(super) struct Firefox(pub &'static str, pub Option<Value>);

impl WebDriverCompatibleCommand for Firefox {
    fn endpoint(&self, driver: &Url, id: Option<&str>) -> Result<Url, url::ParseError> {
        driver.join(&format!("session/{}/{}", id.unwrap_or_default(), self.0))
    }

    fn method_and_body(&self, _: &Url) -> (reqwest::Method, Option<String>) {
        (
            if self.1.is_some() { reqwest::Method::POST } else { reqwest::Method::GET },
            self.1.as_ref().map(Value::to_string),
        )
    }
}
