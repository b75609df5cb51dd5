//! The certificates by which API servers know the webhooks, and kubectl the gateway. Each replica
//! signs its own, with a shared authority.

use std::sync::{Arc, RwLock};

use anyhow::{Context, Result};
use chrono::{Datelike, TimeDelta};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use super::SecretKey;
use crate::{domain::DateTime, store::authorities::Authority};

const AUTHORITY_LIFE: TimeDelta = TimeDelta::days(5 * 365);
/// A successor is made this long before an authority ends, and signs from half way. By then every
/// cluster trusts it.
const OVERLAP: TimeDelta = TimeDelta::days(365);
const CERTIFICATE_LIFE: TimeDelta = TimeDelta::days(90);

/// Valid from the day before, for clocks that run behind.
fn params(name: &str, now: DateTime, end: DateTime) -> CertificateParams {
    let day =
        |time: DateTime| rcgen::date_time_ymd(time.year(), time.month() as u8, time.day() as u8);
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (day(now - TimeDelta::days(1)), day(end));
    params
}

fn authority_params(name: &str, now: DateTime, end: DateTime) -> CertificateParams {
    let mut params = params(name, now, end);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

/// A new authority, if none of `known` has long to live.
pub fn successor(
    known: &[Authority],
    secret: &SecretKey,
    now: DateTime,
) -> Result<Option<Authority>> {
    if known.iter().any(|authority| authority.expires_at > now + OVERLAP) {
        return Ok(None);
    }
    let (name, key, expires_at) = (
        format!("Leasehold webhooks {}", now.date_naive()),
        KeyPair::generate()?,
        now + AUTHORITY_LIFE,
    );
    let certificate = authority_params(&name, now, expires_at).self_signed(&key)?.pem();
    Ok(Some(Authority {
        key: secret.seal(&name, key.serialize_pem().as_bytes()),
        name,
        certificate,
        expires_at,
    }))
}

/// The certificate that the listener presents, which can be replaced while it runs.
#[derive(Debug, Default)]
pub struct Presented(RwLock<Option<Arc<CertifiedKey>>>);

impl Presented {
    /// `known` is oldest first.
    pub fn renew(
        &self,
        known: &[Authority],
        secret: &SecretKey,
        host: &str,
        now: DateTime,
    ) -> Result<()> {
        let signer = known.iter().find(|authority| authority.expires_at > now + OVERLAP / 2);
        let signer = signer.context("there is no authority to sign with")?;
        let signing_key =
            KeyPair::from_pem(&String::from_utf8_lossy(&secret.open(&signer.name, &signer.key)?));
        let signing_key = signing_key.ok().context("the authority's key is damaged")?;
        let issuer =
            Issuer::new(authority_params(&signer.name, now, signer.expires_at), signing_key);
        let (mut params, key) =
            (params("Leasehold", now, now + CERTIFICATE_LIFE), KeyPair::generate()?);
        params.subject_alt_names =
            CertificateParams::new([host.trim_matches(['[', ']']).to_owned()])?.subject_alt_names;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        self.load(params.signed_by(&key, &issuer)?.pem().as_bytes(), key.serialize_pem().as_bytes())
    }

    /// Both are in PEM, and the chain starts with the key's own certificate.
    pub(crate) fn load(&self, chain: &[u8], key: &[u8]) -> Result<()> {
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain).collect();
        let chain =
            chain.ok().filter(|chain| !chain.is_empty()).context("no certificate is in PEM")?;
        // The parser's own message could quote the key.
        let key = PrivateKeyDer::from_pem_slice(key).ok().context("no key is in PEM")?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let certified = CertifiedKey::from_der(chain, key, &provider);
        let certified = certified.context("the key is not that of the certificate")?;
        *self.0.write().expect("no holder panics") = Some(certified.into());
        Ok(())
    }
}

impl ResolvesServerCert for Presented {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.read().expect("no holder panics").clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_gets_its_successor_a_year_before_it_ends() {
        let (key, start) =
            ("1".repeat(64).parse().unwrap(), DateTime::UNIX_EPOCH + TimeDelta::days(20_000));
        let mut known = Vec::from_iter(successor(&[], &key, start).unwrap());
        let (end, day) = (known[0].expires_at, TimeDelta::days(1));
        assert!(successor(&known, &key, end - OVERLAP - day).unwrap().is_none());
        let refusal =
            Presented::default().renew(&known, &key, "example.com", end - day).unwrap_err();
        assert!(refusal.to_string().contains("no authority"));
        known.extend(successor(&known, &key, end - OVERLAP).unwrap());
        Presented::default().renew(&known, &key, "example.com", end - day).unwrap();
    }
}
