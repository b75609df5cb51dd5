//! Issues the certificates by which a control plane's parts and users know each other.

use std::path::Path;

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, PublicKeyData, SigningKey,
};
use yasna::{DERWriter, Tag, models::ObjectIdentifier, tags::TAG_UTCTIME};

use super::files;

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const ORGANIZATION: &[u64] = &[2, 5, 4, 10];
const EXTENDED_KEY_USAGE: &[u64] = &[2, 5, 29, 37];
const CLIENT_AUTH: &[u64] = &[1, 3, 6, 1, 5, 5, 7, 3, 2];
const ECDSA_WITH_SHA256: &[u64] = &[1, 2, 840, 10045, 4, 3, 2];

/// A certificate and its private key, as PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

#[derive(Debug)]
pub struct Authority {
    name: String,
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

impl Authority {
    /// The authority kept as `name.crt` and `name.key` in `dir`, created the first time.
    pub fn open(dir: &Path, name: &str) -> Result<Authority> {
        let key = kept_key(&dir.join(format!("{name}.key")))?;
        let common_name = format!("leasehold-sandbox-{name}");
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, &common_name);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let certificate = files::read_or_create(&dir.join(format!("{name}.crt")), || {
            Ok(params.self_signed(&key)?.pem())
        })?;
        Ok(Authority { name: common_name, issuer: Issuer::new(params, key), certificate })
    }

    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// Writes `name.crt` and `name.key` in `dir`, for a server on loopback.
    pub fn write_server(&self, dir: &Path, name: &str) -> Result<()> {
        let key = new_key()?;
        let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, name);
        params.use_authority_key_identifier_extension = true;
        // etcd also connects to itself.
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        files::write_private(
            &dir.join(format!("{name}.crt")),
            &params.signed_by(&key, &self.issuer)?.pem(),
        )?;
        files::write_private(&dir.join(format!("{name}.key")), &key.serialize_pem())
    }

    /// Kubernetes reads each organization in the subject as a group. rcgen can write only one, so
    /// this is built here.
    pub fn client(&self, user: &str, groups: &[&str]) -> Result<Identity> {
        let key = new_key()?;
        let body = yasna::construct_der(|der| {
            der.write_sequence(|fields| {
                fields.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
                fields.next().write_u64(rand::random_range(1..u64::MAX));
                write_oid_sequence(fields.next(), ECDSA_WITH_SHA256);
                write_name(fields.next(), &self.name, &[]);
                write_validity(fields.next());
                write_name(fields.next(), user, groups);
                fields.next().write_der(&key.subject_public_key_info());
                fields.next().write_tagged(Tag::context(3), write_client_extensions);
            });
        });
        let signature = self.issuer.key().sign(&body)?;
        let certificate = yasna::construct_der(|der| {
            der.write_sequence(|fields| {
                fields.next().write_der(&body);
                write_oid_sequence(fields.next(), ECDSA_WITH_SHA256);
                fields.next().write_bitvec_bytes(&signature, signature.len() * 8);
            });
        });
        Ok(Identity {
            certificate: pem::encode(&pem::Pem::new("CERTIFICATE", certificate)),
            key: key.serialize_pem(),
        })
    }
}

/// The ECDSA P-256 key kept at `path`, created the first time.
pub fn kept_key(path: &Path) -> Result<KeyPair> {
    let pem = files::read_or_create(path, || Ok(new_key()?.serialize_pem()))?;
    // The parser's error may quote the key.
    KeyPair::from_pem(&pem).ok().with_context(|| format!("{} is damaged", path.display()))
}

/// The algorithm is named because `Authority::client` states it in each certificate.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

fn write_oid_sequence(der: DERWriter, oid: &[u64]) {
    der.write_sequence(|items| items.next().write_oid(&ObjectIdentifier::from_slice(oid)));
}

fn write_name(der: DERWriter, common_name: &str, organizations: &[&str]) {
    let attributes =
        organizations.iter().map(|name| (ORGANIZATION, *name)).chain([(COMMON_NAME, common_name)]);
    der.write_sequence(|parts| {
        for (kind, value) in attributes {
            parts.next().write_set(|part| {
                part.next().write_sequence(|attribute| {
                    attribute.next().write_oid(&ObjectIdentifier::from_slice(kind));
                    attribute.next().write_utf8_string(value);
                });
            });
        }
    });
}

/// From 2000 to the end of 2049, the last year that this form of time can hold.
fn write_validity(der: DERWriter) {
    der.write_sequence(|bounds| {
        for time in [b"000101000000Z", b"491231235959Z"] {
            bounds.next().write_tagged_implicit(TAG_UTCTIME, |bound| bound.write_bytes(time));
        }
    });
}

fn write_client_extensions(der: DERWriter) {
    der.write_sequence(|extensions| {
        extensions.next().write_sequence(|extension| {
            extension.next().write_oid(&ObjectIdentifier::from_slice(EXTENDED_KEY_USAGE));
            extension.next().write_bytes(&yasna::construct_der(|usages| {
                write_oid_sequence(usages, CLIENT_AUTH)
            }));
        });
    });
}
