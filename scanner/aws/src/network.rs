//! How every call reaches AWS: through the proxy that the environment names, and trusting private authorities.

use std::env;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_http_client::{Builder, Connector};
use aws_smithy_runtime_api::client::http::{HttpConnectorSettings, SharedHttpClient};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::AwsError;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

type Certificates = Vec<CertificateDer<'static>>;

static CA_BUNDLE: LazyLock<Result<Certificates, String>> = LazyLock::new(|| match env::var_os("AWS_CA_BUNDLE") {
    Some(path) if !path.is_empty() => read_bundle(Path::new(&path)),
    _ => Ok(Vec::new()),
});

static TLS: LazyLock<TlsContext> = LazyLock::new(|| {
    let mut certificates = system_authorities();
    certificates.extend(CA_BUNDLE.iter().flatten().cloned());
    certificates.sort_by(|first, second| first.as_ref().cmp(second.as_ref()));
    certificates.dedup();

    let mut store = TrustStore::empty();
    for certificate in certificates.iter().filter(|certificate| is_usable(certificate)) {
        let encoded = BASE64_STANDARD.encode(certificate);
        store.add_pem_certificate(format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"));
    }
    TlsContext::builder().with_trust_store(store).build().expect("a trust store alone is a valid TLS context")
});

/// A mistake in `AWS_CA_BUNDLE` would otherwise show only as a certificate that is not trusted.
pub fn check_ca_bundle() -> Result<(), AwsError> {
    match &*CA_BUNDLE {
        Ok(_) => Ok(()),
        Err(problem) => Err(AwsError::other(problem.clone())),
    }
}

/// For the SDK's clients and credential providers, each of which has timeouts of its own.
pub fn sdk_client() -> SharedHttpClient {
    Builder::new().build_with_connector_fn(|settings, _| connector(settings.cloned().unwrap_or_default()))
}

pub fn connector(settings: HttpConnectorSettings) -> Connector {
    Connector::builder()
        .proxy_config(ProxyConfig::from_env())
        .connector_settings(settings)
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(TLS.clone())
        .build()
}

/// The system's store, and what `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
fn system_authorities() -> Certificates {
    let mut certificates = rustls_native_certs::load_native_certs().certs;
    // With this variable, rustls reads nothing else. A file that holds only the authority of the company's git server
    // must not make AWS unreachable.
    if env::var_os("SSL_CERT_FILE").is_some() {
        for directory in openssl_probe::candidate_cert_dirs() {
            certificates.extend(rustls_native_certs::load_certs_from_paths(None, Some(directory)).certs);
        }
    }
    certificates
}

fn read_bundle(path: &Path) -> Result<Certificates, String> {
    let problem = |cause: String| format!("AWS_CA_BUNDLE names {}, which {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|error| problem(format!("cannot be read: {error}")))?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let certificates: Certificates = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if !certificates.iter().any(is_usable) {
        return Err(problem("holds no certificate in PEM format".to_owned()));
    }
    Ok(certificates)
}

/// The SDK panics on a certificate that rustls cannot parse.
fn is_usable(certificate: &CertificateDer) -> bool {
    RootCertStore::empty().add(certificate.clone()).is_ok()
}
