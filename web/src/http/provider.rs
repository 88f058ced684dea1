//! OpenID Connect's authorization code flow, with PKCE. Everything here blocks.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cdkfleet_repos::{explain_web_error, is_safe_for_secrets, web_client};
use openidconnect::core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::config::{Oidc, secret};
use crate::store::Role;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub struct Provider {
    client: Client,
    settings: Oidc,
}

/// What ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

pub struct Person {
    pub subject: String,
    pub name: String,
    /// The highest that any of their groups has.
    pub role: Option<Role>,
}

impl Provider {
    /// Asked afresh each time, so that a rotated key is never missed.
    pub fn discover(settings: Oidc, callback: String) -> Result<Self> {
        let metadata = CoreProviderMetadata::discover(&IssuerUrl::new(settings.issuer.clone())?, &send)?;
        let is_basic = metadata
            .token_endpoint_auth_methods_supported()
            .is_none_or(|all| all.iter().any(|it| it.as_ref() == "client_secret_basic"));
        let key = settings.client_secret_env.as_deref().map(secret).transpose().map_err(|cause| anyhow!(cause))?;
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(settings.client_id.clone()),
            key.map(ClientSecret::new),
        );
        let client = client.set_auth_type(if is_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(Self { client: client.set_redirect_uri(RedirectUrl::new(callback)?), settings })
    }

    /// Where to send the browser.
    pub fn begin(&self) -> (Url, Challenge) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes = self.settings.scopes.clone().unwrap_or_else(|| vec!["profile".to_owned(), "email".to_owned()]);
        let request = self.client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let (url, state, nonce) = request
            .add_scopes(scopes.into_iter().filter(|it| it != "openid").map(Scope::new))
            .set_pkce_challenge(challenge)
            .url();
        (url, Challenge { state: state.into_secret(), nonce, verifier })
    }

    pub fn finish(&self, code: String, challenge: Challenge) -> Result<Person> {
        let tokens = self
            .client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(challenge.verifier)
            .request(&send)?;
        let token = tokens.id_token().context("the provider sent no ID token")?;
        let claims = token.claims(&self.client.id_token_verifier(), &challenge.nonce)?;
        // The library has verified the token, but keeps only the standard claims.
        let payload = BASE64_URL_SAFE_NO_PAD.decode(token.to_string().split('.').nth(1).unwrap_or_default())?;
        let groups = serde_json::from_slice::<Value>(&payload)?
            [self.settings.groups_claim.as_deref().unwrap_or("groups")]
        .take();
        let groups = groups.as_array().map_or(std::slice::from_ref(&groups), Vec::as_slice);
        let email = claims.email().filter(|_| claims.email_verified() != Some(false)).map(|it| it.as_str());
        let name = email.or(claims.preferred_username().map(|it| it.as_str())).unwrap_or(claims.subject());
        ensure!(!claims.subject().is_empty(), "the ID token names nobody");
        Ok(Person {
            subject: format!("{} {}", self.settings.issuer, claims.subject().as_str()),
            name: name.replace(|it: char| !it.is_ascii_alphanumeric() && !".@+_".contains(it), "-"),
            role: groups.iter().filter_map(|it| self.settings.roles.get(it.as_str()?)).max().copied(),
        })
    }
}

fn send(request: HttpRequest) -> Result<HttpResponse, ureq::Error> {
    let address = request.uri().to_string();
    let url = address.parse().ok().filter(is_safe_for_secrets).ok_or(ureq::Error::RequireHttpsOnly(address))?;
    let client = web_client(&url, Duration::from_secs(15)).map_err(|error| ureq::Error::Other(error.into()))?;
    let reply = if request.body().is_empty() { client.run(request.map(drop)) } else { client.run(request) };
    let (parts, mut body) = reply.map_err(|error| ureq::Error::Other(explain_web_error(error).into()))?.into_parts();
    Ok(HttpResponse::from_parts(parts, body.read_to_vec()?))
}
