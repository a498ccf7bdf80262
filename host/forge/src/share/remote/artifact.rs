//! A component as an OCI artifact, in the CNCF's Wasm layout.

use bytes::Bytes;
use futures::StreamExt;
use oci_client::Reference;
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE;
use oci_client::manifest::{self, ImageIndexEntry, OciImageManifest, OciManifest};
use oci_wasm::{ToConfig, WASM_ARCHITECTURE, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmConfig};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Body, Method, RequestBuilder};
use toolcell_runtime::{Config, LoadError, Size, one_line};

use super::registry::{Purpose, Repository, small_body};
use super::transport;
use crate::share::courier::Report;
use crate::share::{Progress, ShareError, digest};

const MANIFEST_TYPES: [&str; 4] = [
    WASM_MANIFEST_MEDIA_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];

/// The standard one, the two more that Wassette reads, and that of the tools from before the standard.
const COMPONENT_TYPES: [&str; 4] = [
    WASM_LAYER_MEDIA_TYPE,
    "application/vnd.wasm.component.v1",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
    manifest::WASM_LAYER_MEDIA_TYPE,
];

/// How much of an upload is one step of its progress.
const PIECE: usize = 64 << 10;

/// The component that the reference names. With a pin it is that very one, wherever the tag has moved since.
pub(in crate::share) async fn pull(
    reference: &Reference,
    pin: Option<&str>,
    limit: Size,
    report: &Report,
) -> Result<Vec<u8>, ShareError> {
    let mut repository = Repository::open(reference, Purpose::Pull).await?;
    let sha256 = match pin {
        Some(pin) => pin.to_owned(),
        None => component_in(&image(&mut repository, reference).await?, limit, report)?,
    };
    let url = repository.url(&format!("blobs/sha256:{sha256}"))?;
    let wasm = transport::read_plugin(repository.send(Method::GET, url, |it| it).await?, limit, report).await?;
    digest::verify(&wasm, &sha256)?;
    Ok(wasm)
}

async fn image(repository: &mut Repository, reference: &Reference) -> Result<OciImageManifest, ShareError> {
    let pin = reference.digest().map(sha256_in).transpose()?;
    let mut found = manifest(repository, reference.tag().unwrap_or_default(), pin).await?;
    if let OciManifest::ImageIndex(index) = &found {
        let is_wasm = |entry: &&ImageIndexEntry| {
            entry.platform.as_ref().is_none_or(|platform| platform.architecture.to_string() == WASM_ARCHITECTURE)
        };
        if let Some(entry) = index.manifests.iter().find(is_wasm) {
            found = manifest(repository, "", Some(sha256_in(&entry.digest)?)).await?;
        }
    }
    match found {
        OciManifest::Image(image) => Ok(image),
        OciManifest::ImageIndex(_) => Err(ShareError::Remote("it lists images, and none is for WebAssembly".into())),
    }
}

async fn manifest(repository: &mut Repository, tag: &str, pin: Option<String>) -> Result<OciManifest, ShareError> {
    let version = pin.as_ref().map_or(tag.into(), |pin| format!("sha256:{pin}"));
    let url = repository.url(&format!("manifests/{version}"))?;
    let response = repository.send(Method::GET, url, |it| it.header(ACCEPT, MANIFEST_TYPES.join(", "))).await?;
    let body = small_body(response).await?;
    pin.map_or(Ok(()), |pin| digest::verify(&body, &pin))?;
    serde_json::from_slice(&body).map_err(|_| ShareError::Remote("the registry's answer is no OCI manifest".into()))
}

/// The digest of the image's one component.
fn component_in(image: &OciImageManifest, limit: Size, report: &Report) -> Result<String, ShareError> {
    let (components, others): (Vec<_>, Vec<_>) =
        image.layers.iter().partition(|layer| COMPONENT_TYPES.contains(&&*layer.media_type));
    let other = others.first().map(|layer| format!("{:.100}", one_line(&layer.media_type)));
    let [layer] = components[..] else {
        let other = other.map(|kind| format!("; it holds {kind}")).unwrap_or_default();
        let count = components.len();
        return Err(ShareError::Remote(format!("it has {count} layers of WebAssembly, and a plugin has one{other}")));
    };
    if u64::try_from(layer.size).is_ok_and(|size| size > limit.0) {
        return Err(ShareError::TooLarge(limit));
    }
    if let Some(kind) = other {
        report(Progress::Noted(format!("Only its component is used, and not its {kind}: grants are yours to give.")));
    }
    sha256_in(&layer.digest)
}

fn sha256_in(text: &str) -> Result<String, ShareError> {
    digest::parse(text).ok_or_else(|| ShareError::Remote(format!("`{:.100}` is no SHA-256 digest", one_line(text))))
}

/// Gives the digest of the manifest. The tag moves last, so a push that fails leaves it where it was.
pub(in crate::share) async fn push(
    reference: &Reference,
    title: String,
    wasm: Vec<u8>,
    report: &Report,
) -> Result<String, ShareError> {
    let tag = reference.tag().filter(|_| reference.digest().is_none());
    let tag = tag.ok_or_else(|| ShareError::Usage("push to a tag: the digest follows from the content".into()))?;
    let unreadable = |error| LoadError::File(format!("its interfaces cannot be read: {error:#}"));
    let (config, mut layer) = WasmConfig::from_raw_component(wasm, None).map_err(unreadable)?;
    let config = config.to_config().map_err(unreadable)?;
    layer.annotations = Some([(ORG_OPENCONTAINERS_IMAGE_TITLE.into(), title)].into());
    let image = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
    let image = OciImageManifest { media_type: Some(WASM_MANIFEST_MEDIA_TYPE.into()), ..image };
    let image = serde_json::json!(image).to_string();

    let mut repository = Repository::open(reference, Purpose::Push).await?;
    upload(&mut repository, config.data, report).await?;
    upload(&mut repository, layer.data, report).await?;
    let url = repository.url(&format!("manifests/{tag}"))?;
    repository
        .send(Method::PUT, url, |it| it.header(CONTENT_TYPE, WASM_MANIFEST_MEDIA_TYPE).body(image.clone()))
        .await?;
    Ok(Config::digest_of(image.as_bytes()))
}

async fn upload(repository: &mut Repository, blob: Bytes, report: &Report) -> Result<(), ShareError> {
    let url = repository.url("blobs/uploads/")?;
    let begun = repository.send(Method::POST, url, |it| it.header(CONTENT_LENGTH, 0)).await?;
    let location = begun.headers().get(LOCATION).and_then(|value| begun.url().join(value.to_str().ok()?).ok());
    let location = location.ok_or_else(|| ShareError::Remote("the registry did not say where to upload".into()))?;
    let mut url = repository.url(location.as_str())?;
    url.query_pairs_mut().append_pair("digest", &format!("sha256:{}", Config::digest_of(&blob)));

    let fill = |request: RequestBuilder| {
        let (blob, report, size) = (blob.clone(), report.clone(), blob.len());
        let pieces = futures::stream::iter((0..size).step_by(PIECE)).map(move |start| {
            let end = size.min(start + PIECE);
            report(Progress::Moved { done: Size(end as u64), total: Some(Size(size as u64)) });
            Ok::<_, !>(blob.slice(start..end))
        });
        let request = request.header(CONTENT_TYPE, "application/octet-stream").header(CONTENT_LENGTH, size);
        request.body(Body::wrap_stream(pieces))
    };
    repository.send(Method::PUT, url, fill).await.map(drop)
}
