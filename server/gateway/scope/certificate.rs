//! The certificate by which an operator knows its scope proxy.

use std::{fs, io::ErrorKind, net::IpAddr, path::Path, sync::Arc};

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

use super::account::replace_file;
use crate::access::certificates::Presented;

pub struct Certificate {
    pub(super) presented: Arc<Presented>,
    /// In PEM, for `ca.crt`.
    pub authority: String,
}

impl Certificate {
    /// An operator reads `ca.crt` only once, so the authority's key stays in `dir` for the next
    /// start.
    pub fn open(dir: &Path, address: IpAddr) -> Result<Self> {
        fs::create_dir_all(dir).with_context(|| format!("cannot make {}", dir.display()))?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Leasehold scope");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(params, kept_key(&dir.join("ca.key"))?)?;

        let hosts = ["localhost", "127.0.0.1", "::1", &address.to_string()].map(String::from);
        let mut params = CertificateParams::new(hosts)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &authority)?;
        let presented = Arc::new(Presented::default());
        presented.load(certificate.pem().as_bytes(), key.serialize_pem().as_bytes())?;
        Ok(Self { presented, authority: authority.pem() })
    }
}

fn kept_key(file: &Path) -> Result<KeyPair> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let key = KeyPair::generate()?;
            replace_file(file, key.serialize_pem().as_bytes(), 0o600)?;
            Ok(key)
        }
        read => {
            let key = read.ok().and_then(|pem| KeyPair::from_pem(&pem).ok());
            key.with_context(|| format!("cannot use the key in {}", file.display()))
        }
    }
}
