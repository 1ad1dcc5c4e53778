//! The cryptography of the connection with Terraform: AWS-LC's algorithms, with the operating system's randomness.
//!
//! Unless it was built with `AWS_LC_SYS_NO_JITTER_ENTROPY`, AWS-LC spends tens of milliseconds gathering CPU jitter the
//! first time that it needs a random number. Terraform starts several processes for each command, and most never reach
//! a cluster, so nothing here lets it draw one.

use std::error::Error;

use aws_lc_rs::agreement::{self, PrivateKey, PublicKey, UnparsedPublicKey};
use aws_lc_rs::signature::Ed25519KeyPair;
use rustls::crypto::aws_lc_rs::{default_provider, kx_group};
use rustls::crypto::{
    ActiveKeyExchange, CryptoProvider, GetRandomFailed, SecureRandom, SharedSecret, SupportedKxGroup,
};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{NamedGroup, PeerMisbehaved};

pub fn provider() -> CryptoProvider {
    // Go prefers X25519 to P-256, except in its FIPS mode, which has no X25519.
    CryptoProvider { secure_random: &System, kx_groups: vec![&X25519, kx_group::SECP256R1], ..default_provider() }
}

/// An Ed25519 key, because its signatures take no random number, and Terraform verifies them quickly.
pub fn signing_key() -> Result<PrivatePkcs8KeyDer<'static>, Box<dyn Error>> {
    let key = Ed25519KeyPair::from_seed_unchecked(&seed()?)?;
    Ok(key.to_pkcs8v1()?.as_ref().to_vec().into())
}

fn seed() -> Result<[u8; 32], rustls::Error> {
    let mut seed = [0; 32];
    System.fill(&mut seed)?;
    Ok(seed)
}

#[derive(Debug)]
struct System;

impl SecureRandom for System {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        getrandom::fill(bytes).map_err(|_| GetRandomFailed)
    }
}

#[derive(Debug)]
struct X25519;

impl SupportedKxGroup for X25519 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, rustls::Error> {
        let private = PrivateKey::from_private_key(&agreement::X25519, &seed()?).map_err(|_| GetRandomFailed)?;
        let public = private.compute_public_key().map_err(|_| GetRandomFailed)?;
        Ok(Box::new(Exchange { private, public }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

struct Exchange {
    private: PrivateKey,
    public: PublicKey,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, rustls::Error> {
        let peer = UnparsedPublicKey::new(&agreement::X25519, peer);
        agreement::agree(&self.private, peer, PeerMisbehaved::InvalidKeyShare.into(), |secret| Ok(secret.into()))
    }

    fn pub_key(&self) -> &[u8] {
        self.public.as_ref()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exchange_agrees_with_that_of_rustls() {
        let theirs = kx_group::X25519.start().unwrap();
        let ours = X25519.start_and_complete(theirs.pub_key()).unwrap();
        assert_eq!(theirs.complete(&ours.pub_key).unwrap().secret_bytes(), ours.secret.secret_bytes());
    }

    #[test]
    fn a_share_that_is_short_or_gives_no_secret_is_refused() {
        assert!(X25519.start_and_complete(&[9; 31]).is_err());
        assert!(X25519.start_and_complete(&[0; 32]).is_err());
    }

    #[test]
    fn no_key_is_made_twice() {
        assert_ne!(X25519.start().unwrap().pub_key(), X25519.start().unwrap().pub_key());
        assert_ne!(signing_key().unwrap(), signing_key().unwrap());
    }
}
