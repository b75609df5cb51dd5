//! Pages over plain HTTP, as one person: for tests that need a status or many pages, and no
//! browser.

use scraper::{Html, Selector};

use super::{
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

    pub fn bare_post(&self, path: &str, body: &str) -> reqwest::RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url));
        request.header("content-type", "application/x-www-form-urlencoded").body(body.to_owned())
    }
}

impl Reply {
    fn select<T>(&self, css: &str, read: impl Fn(scraper::ElementRef) -> T) -> Vec<T> {
        Html::parse_document(&self.text).select(&Selector::parse(css).unwrap()).map(read).collect()
    }

    pub fn texts(&self, css: &str) -> Vec<String> {
        self.select(css, |element| element.text().collect::<String>().trim().to_owned())
    }

    pub fn attributes(&self, css: &str, name: &str) -> Vec<String> {
        self.select(css, |element| element.attr(name).unwrap_or_default().to_owned())
    }

    /// A page that gives this status, and this reason in its alert.
    #[track_caller]
    pub fn alerts(&self, status: u16, reason: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        super::assert_has(self.texts("[role=alert]").concat(), reason);
    }
}
