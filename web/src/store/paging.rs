//! Filters, sorts and pages any list. A list is described once, for its page, its API route and its documentation.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AssertSqlSafe;
use sqlx::types::Json;

use super::Store;

pub const DEFAULT_LIMIT: usize = 100;
pub const MAX_LIMIT: usize = 1000;

/// The table is called `t` in every piece of SQL here.
pub struct List<T> {
    pub table: &'static str,
    /// JSON added to each row. It is worked out only for the rows of the page.
    pub extras: &'static str,
    pub filters: &'static [Filter],
    /// The first is the default.
    pub sorts: &'static [Sort],
    pub row: PhantomData<fn() -> T>,
}

#[derive(Clone, Copy)]
pub struct Filter {
    pub name: &'static str,
    pub description: &'static str,
    /// A condition in which `?` stands for the value, as text.
    pub sql: &'static str,
    /// The values allowed; any, if there are none.
    pub choices: &'static [&'static str],
    pub default: Option<&'static str>,
}

pub struct Sort {
    pub name: &'static str,
    /// Expressions that together are unique and never null, each with its type.
    pub keys: &'static [(&'static str, &'static str)],
    pub is_descending: bool,
}

/// A list's parameters, as they stand in a URL.
#[derive(Clone, Default)]
pub struct Params(BTreeMap<String, String>);

#[derive(Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ListError {
    #[error("{0}")]
    BadParameter(String),
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

impl Filter {
    pub const fn new(name: &'static str, description: &'static str, sql: &'static str) -> Self {
        Self { name, description, sql, choices: &[], default: None }
    }

    pub const fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }
}

impl Params {
    pub fn parse(query: &str) -> Result<Self, ListError> {
        let mut params = BTreeMap::new();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
            if params.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(ListError::BadParameter(format!("`{name}` is given twice")));
            }
        }
        Ok(Self(params))
    }

    pub fn of(pairs: &[(&str, &str)]) -> Self {
        pairs.iter().fold(Self::default(), |params, (name, value)| params.with(name, value))
    }

    /// Ignoring a mistyped parameter would answer a different question.
    pub fn allow_only(&self, known: &[&str]) -> Result<(), ListError> {
        let unknown = self.0.keys().find(|name| !known.contains(&name.as_str()));
        let error =
            |name| ListError::BadParameter(format!("there is no parameter `{name}`; there are: {}", known.join(", ")));
        unknown.map_or(Ok(()), |name| Err(error(name)))
    }

    /// The value of `name`, or the empty string.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// The same parameters from the first page on, with one changed. An empty value removes it.
    pub fn with(&self, name: &str, value: &str) -> Self {
        self.within("cursor", "").within(name, value)
    }

    /// The same, staying on the page.
    pub fn within(&self, name: &str, value: &str) -> Self {
        let mut params = self.0.clone();
        params.insert(name.to_owned(), value.to_owned());
        params.retain(|_, value| !value.is_empty());
        Self(params)
    }
}

impl std::fmt::Display for Params {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish())
    }
}

/// A WHERE clause. Users' text reaches it only as bound values.
#[derive(Default)]
struct Conditions {
    sql: Vec<String>,
    values: Vec<String>,
}

impl Conditions {
    fn bind(&mut self, value: &str) -> String {
        self.values.push(super::json::storable(value));
        format!("${}", self.values.len())
    }

    fn clause(&self) -> String {
        if self.sql.is_empty() { "true".to_owned() } else { self.sql.join(" AND ") }
    }
}

impl<T> List<T> {
    fn conditions(&self, params: &Params) -> Result<Conditions, ListError> {
        let known: Vec<&str> = self.filters.iter().map(|it| it.name).chain(["sort", "limit", "cursor"]).collect();
        params.allow_only(&known)?;
        let mut conditions = Conditions::default();
        for filter in self.filters {
            let Some(value) = params.0.get(filter.name).map(String::as_str).or(filter.default) else { continue };
            if !filter.choices.is_empty() && !filter.choices.contains(&value) {
                return Err(not_one_of(filter.name, filter.choices));
            }
            let placeholder = conditions.bind(value);
            conditions.sql.push(format!("({})", filter.sql.replace('?', &placeholder)));
        }
        Ok(conditions)
    }

    fn sort(&self, params: &Params) -> Result<&Sort, ListError> {
        let found = self.sorts.iter().find(|sort| ["", sort.name].contains(&params.get("sort")));
        found.ok_or_else(|| not_one_of("sort", &self.sorts.iter().map(|sort| sort.name).collect::<Vec<_>>()))
    }
}

fn not_one_of(name: &str, choices: &[&str]) -> ListError {
    ListError::BadParameter(format!("`{name}` must be one of: {}", choices.join(", ")))
}

fn bad_cursor() -> ListError {
    ListError::BadParameter("`cursor` must be the `next` of an earlier page of the same list".to_owned())
}

impl Store {
    pub async fn page<T>(&self, list: &List<T>, params: &Params) -> Result<Page<T>, ListError>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        let (mut conditions, sort) = (list.conditions(params)?, list.sort(params)?);
        let limit = params.0.get("limit").map_or(Some(DEFAULT_LIMIT), |limit| limit.parse().ok());
        let limit = limit.filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let limit = limit.ok_or_else(|| ListError::BadParameter(format!("`limit` must be from 1 to {MAX_LIMIT}")))?;
        let keys =
            |suffix: &str| sort.keys.iter().map(|(key, _)| format!("({key}){suffix}")).collect::<Vec<_>>().join(", ");
        if let Some(cursor) = params.0.get("cursor") {
            let json = BASE64_URL_SAFE_NO_PAD.decode(cursor).map_err(|_| bad_cursor())?;
            let values: Vec<String> = serde_json::from_slice(&json).map_err(|_| bad_cursor())?;
            if values.len() != sort.keys.len() {
                return Err(bad_cursor());
            }
            let typed =
                values.iter().zip(sort.keys).map(|(value, (_, kind))| format!("{}::{kind}", conditions.bind(value)));
            let (typed, after) = (typed.collect::<Vec<_>>().join(", "), if sort.is_descending { '<' } else { '>' });
            conditions.sql.push(format!("({}) {after} ({typed})", keys("")));
        }

        let order = keys(if sort.is_descending { " DESC" } else { "" });
        let sql = format!(
            "SELECT to_jsonb(t) || {}, json_build_array({})::text
             FROM (SELECT * FROM {} t WHERE {} ORDER BY {order} LIMIT {}) t ORDER BY {order}",
            list.extras,
            keys("::text"),
            list.table,
            conditions.clause(),
            limit + 1,
        );
        let query = conditions.values.iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |query, value| query.bind(value));
        let mut rows: Vec<(Json<T>, String)> =
            query.persistent(false).fetch_all(&self.pool).await.map_err(|error| {
                let is_bad_value =
                    error.as_database_error().and_then(|it| it.code()).is_some_and(|code| code.starts_with("22"));
                if is_bad_value && params.0.contains_key("cursor") { bad_cursor() } else { error.into() }
            })?;
        let next = (rows.len() > limit).then(|| BASE64_URL_SAFE_NO_PAD.encode(&rows[limit - 1].1));
        rows.truncate(limit);
        Ok(Page { items: rows.into_iter().map(|(Json(row), _)| row).collect(), next })
    }

    /// Every page.
    pub async fn all<T>(&self, list: &List<T>, params: &Params) -> Result<Vec<T>, ListError>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        let (params, mut items, mut cursor) =
            (params.with("limit", &MAX_LIMIT.to_string()), Vec::new(), Some(String::new()));
        while let Some(from) = cursor {
            let page = self.page(list, &params.within("cursor", &from)).await?;
            items.extend(page.items);
            cursor = page.next;
        }
        Ok(items)
    }

    pub async fn first<T>(&self, list: &List<T>, params: &Params) -> Result<Option<T>, ListError>
    where
        T: DeserializeOwned + Send + Unpin + 'static,
    {
        Ok(self.page(list, &params.with("limit", "1")).await?.items.pop())
    }

    pub async fn count<T>(&self, list: &List<T>, params: &Params) -> Result<i64, ListError> {
        let conditions = list.conditions(params)?;
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {} t WHERE {}", list.table, conditions.clause()));
        let query = conditions.values.iter().fold(sqlx::query_scalar(sql), |query, value| query.bind(value));
        Ok(query.persistent(false).fetch_one(&self.pool).await?)
    }
}
