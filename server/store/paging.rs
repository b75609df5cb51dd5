//! Cursors for lists.

use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use crate::error::{Error, Result};

const USUAL: i64 = 50;
const MOST: i64 = 500;

#[derive(Clone, Debug, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// 50 unless given. A page holds at most 500.
    #[param(required = false, minimum = 1)]
    limit: i64,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. Null on the last.
    pub next: Option<String>,
}

pub(super) fn bad_cursor() -> Error {
    Error::invalid("cursor", "Use the `next` of the page before.")
}

impl Default for Paging {
    fn default() -> Self {
        Self::first(USUAL)
    }
}

impl Paging {
    pub fn new(limit: Option<&str>, cursor: Option<&str>) -> Result<Self> {
        let limit = match limit.map(str::parse::<i64>) {
            None => USUAL,
            Some(Ok(limit)) if limit > 0 => limit.min(MOST),
            Some(_) => {
                return Err(Error::invalid("limit", format!("Use a number from 1 to {MOST}.")));
            }
        };
        Ok(Self { limit, cursor: cursor.map(String::from) })
    }

    pub fn first(limit: i64) -> Self {
        Self { limit, cursor: None }
    }

    pub fn all() -> Self {
        Self::first(i64::from(i32::MAX))
    }

    pub fn from(self, cursor: Option<String>) -> Self {
        Self { cursor, ..self }
    }

    /// One more row than the page holds shows whether another page follows.
    pub(super) fn rows(&self) -> i64 {
        self.limit + 1
    }

    pub(super) fn after_name(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    pub(super) fn number(&self) -> Result<Option<i64>> {
        match self.cursor.as_deref().map(str::parse) {
            None => Ok(None),
            Some(Ok(number)) if number >= 0 => Ok(Some(number)),
            Some(_) => Err(bad_cursor()),
        }
    }

    pub(super) fn page<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
        let more = items.len() as i64 > self.limit;
        items.truncate(self.limit as usize);
        let next = if more { items.last().map(cursor) } else { None };
        Page { items, next }
    }

    /// One page of a list that is short, or that had to be worked out whole.
    pub fn slice<T>(&self, all: Vec<T>) -> Result<Page<T>> {
        let offset = self.number()?.unwrap_or(0);
        Ok(self.page_at(all.into_iter().skip(offset as usize).collect(), offset))
    }

    /// For a list whose order is not fixed, where the cursor counts rows.
    pub(super) fn page_at<T>(&self, items: Vec<T>, offset: i64) -> Page<T> {
        self.page(items, |_| offset.saturating_add(self.limit).to_string())
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

impl<T> From<Vec<T>> for Page<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}
