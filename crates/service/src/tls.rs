//! The certificate of a server's listeners, which can be renewed without a restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::{Reloaded, read_limited};

#[derive(Debug)]
struct Certificate(Reloaded<Arc<CertifiedKey>>);

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.get())
    }
}

pub(crate) fn config(chain: PathBuf, key: PathBuf) -> anyhow::Result<Arc<ServerConfig>> {
    let first = load(&chain, &key)?;
    // A renewal may replace one file before the other.
    let certificate = Reloaded::new(first, move |last| {
        load(&chain, &key).unwrap_or_else(|error| {
            tracing::warn!("{error:#}; the last certificate stays in use");
            last.clone()
        })
    });
    let mut config = ServerConfig::builder_with_provider(provider().clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(Certificate(certificate)));
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config))
}

fn provider() -> &'static Arc<CryptoProvider> {
    glassbox_datahub::install_tls();
    CryptoProvider::get_default().expect("it has just been installed")
}

fn load(chain: &Path, key: &Path) -> anyhow::Result<Arc<CertifiedKey>> {
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(&pem(chain)?).collect::<Result<_, _>>().unwrap_or_default();
    ensure!(!certificates.is_empty(), "{} is not a chain of PEM certificates", chain.display());
    // The parser's own message may quote the key.
    let secret = PrivateKeyDer::from_pem_slice(&pem(key)?).ok();
    let secret = secret.with_context(|| format!("{} holds no unencrypted PEM private key", key.display()))?;
    let pair = CertifiedKey::from_der(certificates, secret, provider());
    pair.map(Arc::new).with_context(|| format!("cannot use {} with {}", chain.display(), key.display()))
}

fn pem(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read_limited(path, 1 << 20).with_context(|| format!("cannot read {}", path.display()))?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_start_matches('\u{feff}').lines().map(str::trim).collect::<Vec<_>>().join("\n").into())
}
