//! The pages. Each answers one question, worst first, and works without JavaScript.

mod exports;
mod findings;
mod overview;
mod repos;

use axum::Router;
use axum::routing::get;

use crate::store::Store;

pub fn routes() -> Router<Store> {
    Router::new()
        .route("/", get(overview::overview))
        .route("/unchecked", get(overview::unchecked))
        .route("/findings", get(findings::list))
        .route("/findings/{fingerprint}", get(findings::detail))
        .route("/exports", get(exports::list))
        .route("/repos", get(repos::list))
        .route("/repos/{repo}", get(repos::repository))
        .route("/repos/{repo}/scans", get(repos::scans))
        .route("/repos/{repo}/app", get(repos::app))
        .route("/repos/{repo}/stack", get(repos::stack))
}
