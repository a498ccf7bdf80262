//! Makes a component of a core module, for toolchains that stop at WASI preview 1.

use std::error::Error;
use std::path::{Path, PathBuf};

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};

use crate::job::Job;
use crate::{ForgeError, files};

/// Checks the module's imports and exports against the SDK `wit`, and wraps it. The result imports only what it uses.
pub(crate) fn wrap(job: &Job<'_>, module: &Path) -> Result<PathBuf, ForgeError> {
    job.begin("Making a component");
    let bytes = std::fs::read(module).map_err(ForgeError::at(module))?;
    let component = encode(bytes, &job.work.join("sdk/wit")).map_err(|error| {
        let causes = std::iter::successors(Some(&*error), |cause| (*cause).source()).map(ToString::to_string);
        ForgeError::Build(format!(
            "the module is no plugin; does it use the SDK? {}",
            causes.collect::<Vec<_>>().join(": ")
        ))
    })?;
    let file = job.work.join("component.wasm");
    files::put(&file, component)?;
    Ok(file)
}

fn encode(mut module: Vec<u8>, wit: &Path) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut resolve = wit_parser::Resolve::new();
    let (package, _) = resolve.push_dir(wit)?;
    let world = resolve.select_world(&[package], Some("guest"))?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false)?;
    let mut encoder = ComponentEncoder::default();
    encoder.module(&module)?;
    Ok(encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()?)
}
