//! What the scenarios and the benchmarks share: scratch homes, made-to-order components and loopback servers.

mod handmade;
mod mock;
mod sandbox;
mod terminal;

// Only the scenarios use these. Cargo.toml says why they are no dev-dependencies.
use {oci_wasm as _, proptest as _};

pub use handmade::{Handmade, Returns};
pub use mock::Mock;
pub use sandbox::{Ran, Sandbox, binary, built, eventually, root};
pub use terminal::Terminal;

/// The figure that so many hundredths of them do not exceed.
pub fn percentile<T: Ord + Copy>(figures: &mut [T], hundredths: usize) -> T {
    figures.sort_unstable();
    figures[(figures.len() - 1) * hundredths / 100]
}
