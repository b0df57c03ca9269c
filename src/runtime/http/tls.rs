//! Whom a connection trusts, and which certificate it shows. Loaded at the first use, and shared.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{env, fs};

use ureq::Error;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::transport::DefaultConnector;

use super::errors;
use crate::config::Http;
use crate::log;
use crate::threads::lock;

/// Debian, Red Hat (new and old), SUSE, and Alpine with the BSDs.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TrustFiles {
    pub ca_file: Option<PathBuf>,
    /// The client's certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TrustFiles {
    pub fn of(config: &Http) -> TrustFiles {
        TrustFiles { ca_file: config.ca_file.clone(), identity: config.client_identity.clone() }
    }
}

pub struct Trust {
    files: TrustFiles,
    /// Empty until loading has worked, so that a corrected file needs no restart.
    dialers: Mutex<Vec<Dialer>>,
}

/// A connector keeps the parsed roots and the TLS sessions of the first config that it is used with.
#[derive(Clone, Default)]
pub struct Dialer {
    pub tls: TlsConfig,
    pub connector: Arc<DefaultConnector>,
}

impl Trust {
    pub fn new(files: TrustFiles) -> Trust {
        Trust { files, dialers: Mutex::default() }
    }

    /// Dials with each set of roots in turn, until one knows the server's issuer.
    pub fn connect<T>(
        &self,
        needs_tls: bool,
        dial: impl Fn(&Dialer) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !needs_tls {
            return dial(&Dialer::default());
        }
        if lock(&self.dialers).is_empty() {
            errors::check_descriptors()?;
        }
        let mut outcome = Err(Error::ConnectionFailed);
        for dialer in self.dialers().map_err(|cause| Error::Other(cause.into()))? {
            // ureq panics when a key does not fit its certificate.
            outcome = panic::catch_unwind(AssertUnwindSafe(|| dial(&dialer))).unwrap_or_else(|_| {
                lock(&self.dialers).clear();
                let cause = "`clientKey` does not belong to `clientCert`, or one is of a kind that is not \
                             supported; name an X.509 version 3 certificate and its own key";
                Err(Error::Other(cause.into()))
            });
            if !outcome.as_ref().is_err_and(errors::is_unknown_issuer) {
                break;
            }
        }
        outcome
    }

    fn dialers(&self) -> Result<Vec<Dialer>, String> {
        let mut dialers = lock(&self.dialers);
        if dialers.is_empty() {
            let identity = self
                .files
                .identity
                .as_ref()
                .map(|(certificate, key)| identity(certificate, key))
                .transpose()?;
            let dialer = |roots| Dialer {
                tls: TlsConfig::builder().root_certs(roots).client_cert(identity.clone()).build(),
                connector: Arc::default(),
            };
            *dialers = self.roots()?.into_iter().map(dialer).collect();
        }
        Ok(dialers.clone())
    }

    /// ureq cannot add to the platform's verifier or to its bundled roots, so those are a set of their own.
    fn roots(&self) -> Result<Vec<RootCerts>, String> {
        let mut own =
            self.files.ca_file.as_ref().map_or(Ok(Vec::new()), |file| certificates("`caFile`", file))?;
        let named = env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()).map(PathBuf::from);
        match named.as_ref().map(|file| certificates("SSL_CERT_FILE", file)) {
            Some(Ok(more)) => own.extend(more),
            // The variable may be meant for other programs, and without it less is trusted, not more.
            Some(Err(cause)) => log::write(log::Level::Warn, None, &cause),
            None => {}
        }
        let store = if cfg!(any(windows, target_os = "macos")) {
            Some(RootCerts::PlatformVerifier)
        } else if let Some(system) =
            SYSTEM_BUNDLES.iter().find_map(|file| certificates("", file.as_ref()).ok())
        {
            own.extend(system);
            own.sort_unstable_by(|a, b| a.der().cmp(b.der()));
            own.dedup_by(|a, b| a.der() == b.der());
            None
        } else {
            Some(RootCerts::WebPki)
        };
        Ok((!own.is_empty()).then(|| own.into()).into_iter().chain(store).collect())
    }
}

fn read(setting: &str, file: &Path) -> Result<Vec<u8>, String> {
    fs::read(file)
        .map_err(|error| format!("{setting} {} cannot be read ({error}); correct the path", file.display()))
}

fn certificates(setting: &str, file: &Path) -> Result<Vec<Certificate<'static>>, String> {
    let pem = read(setting, file)?;
    let found: Vec<_> = parse_pem(&pem)
        .filter_map(
            |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None },
        )
        .collect();
    if found.is_empty() {
        let remedy = "convert it with `openssl x509 -inform der`";
        return Err(format!("{setting} {} holds no PEM certificate; {remedy}", file.display()));
    }
    Ok(found)
}

fn identity(certificate: &Path, key: &Path) -> Result<ClientCert, String> {
    let chain = certificates("`clientCert`", certificate)?;
    let key = PrivateKey::from_pem(&read("`clientKey`", key)?).map_err(|_| {
        format!("`clientKey` {} holds no unencrypted PEM key; convert it with `openssl pkey`", key.display())
    })?;
    Ok(ClientCert::new_with_certs(&chain, key))
}
