//! Opens the same pages in two installations by turns, so that whatever else the machine does
//! weighs on both alike.

use reqwest::Client;
use scraper::{Html, Selector};

use crate::{
    seconds,
    site::{PASSWORD, Site},
};

pub struct Visits<'a> {
    pub person: &'a str,
    pub count: usize,
    /// Words that each page must show.
    pub proof: &'a str,
}

impl Visits<'_> {
    /// The milliseconds of each visit, by site. `path` takes the site's place and the visit's number.
    pub async fn time(
        &self,
        sites: &[Site; 2],
        path: impl Fn(usize, usize) -> String,
    ) -> [Vec<f64>; 2] {
        let clients = [
            signed_in(&sites[0].server.url, self.person).await,
            signed_in(&sites[1].server.url, self.person).await,
        ];
        let mut times = [Vec::new(), Vec::new()];
        for visit in 0..self.count {
            for (place, site) in sites.iter().enumerate() {
                let url = format!("{}{}", site.server.url, path(place, visit));
                times[place].push(seconds(self.open(&clients[place], &url)).await * 1e3);
            }
        }
        times
    }

    async fn open(&self, client: &Client, url: &str) {
        let reply = client.get(url).send().await.unwrap().error_for_status().unwrap();
        assert_eq!(reply.url().as_str(), url);
        assert!(reply.text().await.unwrap().contains(self.proof), "{url}");
    }
}

async fn signed_in(url: &str, name: &str) -> Client {
    let client = Client::builder().no_proxy().cookie_store(true).build().unwrap();
    let form = Html::parse_document(
        &client.get(format!("{url}/sign-in")).send().await.unwrap().text().await.unwrap(),
    );
    let csrf = form
        .select(&Selector::parse("[name=csrf]").unwrap())
        .next()
        .unwrap()
        .attr("value")
        .unwrap();
    let fields = [("csrf", csrf), ("name", name), ("password", PASSWORD)];
    client
        .post(format!("{url}/sign-in"))
        .form(&fields)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    client
}
