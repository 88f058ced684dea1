//! Signing in through the organisation's identity provider.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cdkfleet_audit::report::printable;

use super::sign_in::{Peer, start_session};
use crate::http::access::{cookie, set_cookie};
use crate::http::error::{Error, Result};
use crate::http::provider::{Challenge, Provider};
use crate::jobs::Context;
use crate::store::paging::Params;

pub const CALLBACK: &str = "/login/sso/callback";
const COOKIE: &str = "cdkfleet_sso";

pub async fn begin(State(context): State<Arc<Context>>, headers: HeaderMap, params: Params) -> Result<Response> {
    let (url, challenge) = with_provider(&context, &headers, |provider| Ok(provider.begin())).await?;
    let pending = BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!([challenge, params.get("next")]).to_string());
    Ok(([set_cookie(&context, COOKIE, Some(pending))], Redirect::to(url.as_str())).into_response())
}

pub async fn finish(
    State(context): State<Arc<Context>>,
    Peer(peer): Peer,
    headers: HeaderMap,
    params: Params,
) -> Result<Response> {
    let pending = cookie(&headers, COOKIE)
        .and_then(|it| serde_json::from_slice::<(Challenge, String)>(&BASE64_URL_SAFE_NO_PAD.decode(it).ok()?).ok());
    let (challenge, next) = pending
        .filter(|it| it.0.state == params.get("state"))
        .ok_or_else(|| Error::Forbidden("This sign-in was not started in this browser. Start again.".to_owned()))?;
    let code = params.given("code").map(str::to_owned);
    let code =
        code.ok_or_else(|| Error::Forbidden(format!("The identity provider refused: {}", params.get("error"))))?;
    let person = with_provider(&context, &headers, |provider| provider.finish(code, challenge)).await?;
    let name = context.store.admit_from_provider(&person.subject, &person.name, person.role).await?;
    let name = name.ok_or_else(|| {
        Error::Forbidden("None of the groups in your ID token has a role here. Ask an admin.".to_owned())
    })?;
    Ok((AppendHeaders([set_cookie(&context, COOKIE, None)]), start_session(&context, &name, peer, &next).await?)
        .into_response())
}

async fn with_provider<T: Send + 'static>(
    context: &Context,
    headers: &HeaderMap,
    work: impl FnOnce(Provider) -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let settings =
        context.config.oidc().cloned().ok_or_else(|| Error::NotFound("Single sign-on is not set up.".to_owned()))?;
    let host = headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let site = context
        .config
        .server
        .public_url
        .as_ref()
        .map_or(format!("http://{host}"), |it| it.origin().ascii_serialization());
    let done = tokio::task::spawn_blocking(move || work(Provider::discover(settings, site + CALLBACK)?)).await;
    done.map_err(Error::internal)?.map_err(|error| {
        tracing::warn!("single sign-on failed: {}", printable(&format!("{error:#}")));
        Error::Forbidden("Single sign-on failed. The server's log has the cause.".to_owned())
    })
}
