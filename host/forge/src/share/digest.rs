//! Checks bytes against a SHA-256 digest.

use toolcell_runtime::Config;

use super::ShareError;

/// Reads one with or without the `sha256:` that registries put before it.
pub(super) fn parse(text: &str) -> Option<String> {
    Config::parse_digest(text.trim_prefix("sha256:"))
}

pub(super) fn verify(bytes: &[u8], expected: &str) -> Result<(), ShareError> {
    match Config::digest_of(bytes) {
        found if found == expected => Ok(()),
        found => Err(ShareError::WrongDigest { expected: expected.into(), found }),
    }
}
