//! The dashboard and the API.

mod api;
mod chart;
mod error;
mod guard;
mod pages;
mod view;

use std::net::SocketAddr;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Router, middleware};

use self::error::Error;
use crate::config::Config;
use crate::store::Store;
use crate::store::paging::Params;

const STATIC_FILES: [(&str, &str, &str); 2] = [
    ("/static/app.css", "text/css; charset=utf-8", include_str!("../../static/app.css")),
    ("/static/icon.svg", "image/svg+xml", include_str!("../../static/icon.svg")),
];

pub fn router(store: Store, config: &Config, address: SocketAddr) -> Router {
    let mut router = Router::new().merge(pages::routes()).merge(api::routes()).route("/healthz", get(health));
    for (path, kind, content) in STATIC_FILES {
        router = router.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)));
    }
    router
        .fallback(async || Error::NotFound("There is no page at this address.".to_owned()))
        .layer(middleware::from_fn_with_state(guard::Hosts::new(config, address), guard::refuse_foreign_hosts))
        .layer(middleware::from_fn(error::render))
        .layer(middleware::map_response(guard::add_security_headers))
        .with_state(store)
}

async fn health(State(store): State<Store>) -> (StatusCode, &'static str) {
    match store.ping().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default())?)
    }
}
