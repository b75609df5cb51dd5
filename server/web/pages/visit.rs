//! One signed-in person opening one page, and the replies that a page can give.

use actix_web::{
    HttpResponse,
    http::{
        StatusCode,
        header::{self, ContentType},
    },
};
use askama::Template;

use super::cookies;
use crate::{
    access::Caller,
    app::App,
    error::Result,
    web::extract::{self, extractor},
};

pub type Reply = Result<HttpResponse>;

pub struct Visit {
    pub app: App,
    pub caller: Caller,
    pub path: String,
    pub query: String,
    /// What the last act achieved.
    pub flash: Option<String>,
}

extractor!(Visit, |request| {
    let (caller, flash) = (Caller::extract(request).into_inner()?, cookies::flash_of(request));
    Ok(Self {
        app: extract::app(request),
        caller,
        path: request.path().into(),
        query: request.query_string().into(),
        flash,
    })
});

impl Visit {
    pub fn url(&self) -> String {
        if self.query.is_empty() {
            self.path.clone()
        } else {
            format!("{}?{}", self.path, self.query)
        }
    }

    /// This list with the same filters, from `cursor` on.
    pub fn url_from(&self, cursor: &str) -> String {
        let kept =
            url::form_urlencoded::parse(self.query.as_bytes()).filter(|(name, _)| name != "cursor");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        format!("{}?{}", self.path, query.extend_pairs(kept).append_pair("cursor", cursor).finish())
    }

    pub fn is_filtered(&self) -> bool {
        url::form_urlencoded::parse(self.query.as_bytes())
            .any(|(name, value)| name != "cursor" && name != "limit" && !value.trim().is_empty())
    }

    pub fn is_paged(&self) -> bool {
        self.parameter("cursor").is_some()
    }

    /// A parameter of the query, unless it is empty.
    pub fn parameter(&self, wanted: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.query.as_bytes());
        let (_, value) = pairs.find(|(name, value)| name == wanted && !value.is_empty())?;
        Some(value.into_owned())
    }

    /// The entry of the navigation that this page is under.
    pub fn section(&self) -> &str {
        match self.path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["clusters", _, "namespaces", ..] => "namespaces",
            ["clusters", _, "operators", ..] => "operators",
            ["new", "channel"] | ["revisions", "channel", _] => "notices",
            ["new", "cluster"] | ["revisions", "cluster" | "prices", _] => "clusters",
            ["new", "guardrail"] | ["revisions", "guardrail", _] => "guardrails",
            ["new", "operator"] => "operators",
            ["new", "profile"] | ["revisions", "profile", _] => "profiles",
            ["new", "tenant"] | ["revisions", "tenant", _] => "tenants",
            ["new", "user"] | ["revisions", "user", _] => "users",
            ["new", "workflow"] | ["workflow-trial"] | ["revisions", "workflow", _] => "workflows",
            ["revisions", "settings", _] => "settings",
            ["doctor"] => "setup",
            ["usage"] => "tenants",
            ["api", "docs", ..] => "api/docs",
            [first, ..] => first,
            [] => "",
        }
    }

    /// Sends the person on to `path`, which then says what was done.
    pub fn done(&self, path: impl AsRef<str>, what: impl AsRef<str>) -> Reply {
        Ok(redirect(path.as_ref()).cookie(cookies::flash(&self.app, what.as_ref())).finish())
    }

    /// As [`Self::done`], with what else followed from the act.
    pub fn done_with(&self, path: impl AsRef<str>, what: &str, consequences: &[String]) -> Reply {
        let mut text = what.to_owned();
        for sentence in consequences {
            text = format!("{text} {sentence}");
        }
        self.done(path, text)
    }
}

pub fn redirect(path: &str) -> actix_web::HttpResponseBuilder {
    let mut response = HttpResponse::SeeOther();
    response.insert_header((header::LOCATION, path));
    response
}

pub fn html(status: StatusCode, view: &impl Template) -> Reply {
    Ok(HttpResponse::build(status)
        .insert_header(ContentType::html())
        .body(super::show::escape::revealed(&view.render().map_err(anyhow::Error::from)?)))
}

/// Renders a template inside the layout. It sees `visit`, `form` and the values that are named
/// here.
macro_rules! render {
    ($visit:expr, $form:expr, $path:literal $(, $name:ident: $type:ty = $value:expr)* $(,)?) => {{
        #[derive(askama::Template)]
        #[template(path = $path)]
        struct View<'a> {
            visit: &'a Visit,
            form: &'a Form,
            $($name: $type,)*
        }
        let view = View { $($name: $value,)* visit: &$visit, form: &$form };
        view.form.reply(&view)
    }};
}
pub(super) use render;
