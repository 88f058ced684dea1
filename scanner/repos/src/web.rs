//! The one way in which cdkfleet makes web requests of its own.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

/// Trusts the system's certificate authorities, follows no redirect, and leaves statuses to the caller.
pub fn web_client(timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(timeout)).user_agent("cdkfleet");
    config.http_status_as_error(false).max_redirects(0).build().new_agent()
}
