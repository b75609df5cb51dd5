//! Pages over plain HTTP, as one person: for tests that need a status or many pages, and no
//! browser. Also the ways in which a browser sends a form again.

use std::time::Duration;

use scraper::{Html, Selector};
use sqlx::Connection;

use super::{
    Browser, TestApp,
    api::{Reply, http},
    app::PASSWORD,
};

pub struct Pages {
    url: String,
    client: reqwest::Client,
    pub csrf: String,
}

impl Pages {
    /// Has seen the sign-in form, and no more.
    pub async fn stranger(url: &str) -> Pages {
        let mut pages = Pages {
            url: url.into(),
            client: http().cookie_store(true).build().unwrap(),
            csrf: String::new(),
        };
        pages.take_token("/sign-in").await;
        pages
    }

    pub async fn of(url: &str, name: &str) -> Pages {
        let mut pages = Pages::stranger(url).await;
        let reply = pages.post("/sign-in", &format!("name={name}&password={PASSWORD}")).await;
        assert_eq!(reply.status, 303, "{}", reply.text);
        pages.take_token("/").await;
        pages
    }

    async fn take_token(&mut self, path: &str) {
        self.csrf = self.get(path).await.attributes("[name=csrf]", "value").remove(0);
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.client.get(format!("{}{path}", self.url))).await
    }

    /// `fields` is a form's body, which gets the CSRF token added.
    pub async fn post(&self, path: &str, fields: &str) -> Reply {
        Reply::to(self.bare_post(path, &format!("csrf={}&{fields}", self.csrf))).await
    }

    /// Answers a question with yes.
    pub async fn confirm(&self, question: &Reply) -> Reply {
        let answer = question.inputs_as_body("#confirmation input");
        self.post(&question.attributes("#confirmation", "action")[0], &answer).await
    }

    /// Presses the button of the form at `css`, and returns what it then asks.
    pub async fn question(&self, page: &str, css: &str, fields: &str) -> Reply {
        let action = self.get(page).await.attributes(css, "action").remove(0);
        let question = self.post(&action, fields).await;
        assert_eq!(question.status, 200, "{action}: {}", question.text);
        question
    }

    pub fn bare_post(&self, path: &str, body: &str) -> reqwest::RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url));
        request.header("content-type", "application/x-www-form-urlencoded").body(body.to_owned())
    }

    /// The hidden inputs of the form at `css` on a page, as the start of a body.
    pub async fn hidden_inputs(&self, path: &str, css: &str) -> String {
        self.get(path).await.inputs_as_body(&format!("{css} input[type=hidden]"))
    }

    /// The same person and session, on another server of the same host.
    pub fn at(&self, url: &str) -> Pages {
        Pages { url: url.into(), client: self.client.clone(), csrf: self.csrf.clone() }
    }
}

impl Reply {
    /// The names and values of the inputs at `css`, as a form sends them.
    fn inputs_as_body(&self, css: &str) -> String {
        let pairs = self.attributes(css, "name").into_iter().zip(self.attributes(css, "value"));
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    fn select<T>(&self, css: &str, read: impl Fn(scraper::ElementRef) -> T) -> Vec<T> {
        Html::parse_document(&self.text).select(&Selector::parse(css).unwrap()).map(read).collect()
    }

    pub fn texts(&self, css: &str) -> Vec<String> {
        self.select(css, |element| element.text().collect::<String>().trim().to_owned())
    }

    pub fn attributes(&self, css: &str, name: &str) -> Vec<String> {
        self.select(css, |element| element.attr(name).unwrap_or_default().to_owned())
    }

    /// The page's editor as a browser would send it, untouched.
    pub fn as_sent(&self) -> String {
        let controls = "main form[hx-post] \
            :is(input:not([type=checkbox], [type=file], [hidden]), input[checked], textarea, select)";
        let pair = |control: scraper::ElementRef| {
            let options: Vec<_> = control.child_elements().collect();
            let selected = options.iter().find(|option| option.attr("selected").is_some());
            let chosen = selected.or(options.first()).unwrap_or(&control);
            let value = match control.value().name() {
                "textarea" => control.text().collect(),
                _ => chosen.attr("value").unwrap_or("on").to_owned(),
            };
            (control.attr("name").unwrap().to_owned(), value)
        };
        let pairs = self.select(controls, pair);
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    }

    /// A page that gives this status, and this reason in its alert.
    #[track_caller]
    pub fn alerts(&self, status: u16, reason: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        super::assert_has(self.texts("[role=alert]").concat(), reason);
    }
}

impl Browser {
    /// Clicks again while the first click waits for its answer, as a person on a slow line does.
    pub async fn double_click(&self, app: &TestApp, css: &str) {
        self.text(css).await;
        // Every act writes to the audit trail, so none can finish while this holds it.
        let mut db = app.database().await;
        let mut lock = db.begin().await.unwrap();
        sqlx::query("lock table audit in exclusive mode").execute(&mut *lock).await.unwrap();
        let script = "const button = document.querySelector(arguments[0]);
            setTimeout(() => button.click(), 200);
            setTimeout(() => button.click(), 900);";
        let clicks = self.client.execute(script, vec![css.into()]);
        let release = async {
            tokio::time::sleep(Duration::from_secs(4)).await;
            lock.rollback().await.unwrap();
        };
        let (clicked, ()) = tokio::join!(clicks, release);
        clicked.expect("the script should run");
    }

    /// Sends the page's form again, if it came from one.
    pub async fn reload(&self) {
        self.client.refresh().await.expect("the page should reload");
    }

    pub async fn back(&self) {
        self.client.back().await.expect("the browser should go back");
    }
}
