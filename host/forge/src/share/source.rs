//! Where a plugin comes from.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use oci_client::Reference;
use toolcell_runtime::Config;
use url::Url;

use super::ShareError;

#[derive(Clone)]
pub(super) enum Source {
    File(PathBuf),
    Url(Url),
    Registry(Reference),
}

impl Source {
    /// The spelling alone decides, so that a config means the same on every machine. A path starts at `base`.
    /// No error repeats the text, which may hold a password.
    pub fn parse(text: &str, base: &Path) -> Result<Self, ShareError> {
        let wrong = |why: String| Err(ShareError::Usage(why));
        match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
            Some("oci") => reference(text).map(Self::Registry),
            Some("https") => Url::parse(text).map(Self::Url).or_else(|error| wrong(format!("not a URL: {error}"))),
            Some(_) => wrong("a URL must start with https://, or with oci:// for a registry".into()),
            None if is_path(text) => resolve(text, base).map(Self::File),
            None => reference(text)
                .map(Self::Registry)
                .or_else(|error| wrong(format!("{error}, and a file's path ends in .wasm or starts with ./"))),
        }
    }

    /// The name that the plugin gets unless the operator gives another. It has yet to be checked.
    pub fn name(&self) -> String {
        let last = match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Self::Url(url) => url.path().rsplit('/').next().unwrap_or_default().into(),
            Self::Registry(reference) => reference.repository().rsplit('/').next().unwrap_or_default().into(),
        };
        last.trim_suffix(".wasm").into()
    }

    /// Whether the other could be a version of the same plugin, rather than a namesake.
    pub fn is_akin_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(_), Self::File(_)) => true,
            (Self::Url(a), Self::Url(b)) => a.origin() == b.origin(),
            (Self::Registry(a), Self::Registry(b)) => (a.registry(), a.repository()) == (b.registry(), b.repository()),
            _ => false,
        }
    }

    /// Whether [`recorded`](Self::recorded) leaves out something that fetching it may take.
    pub fn has_private_parts(&self) -> bool {
        matches!(self, Self::Url(url) if url.authority().contains('@') || url.query().is_some())
    }

    /// As a config in this directory holds it.
    pub fn recorded(&self, config_dir: &Path) -> Result<String, ShareError> {
        match self {
            Self::File(path) => written(path, config_dir),
            other => Ok(other.to_string()),
        }
    }
}

/// A URL is shown without its user, password and query: a signed link has its token there.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Registry(reference) => write!(f, "oci://{reference}"),
        }
    }
}

fn is_path(text: &str) -> bool {
    let has_password = text.split('/').next().is_some_and(|first| first.contains(':') && first.contains('@'));
    text.starts_with(['.', '/', '~']) || Path::new(text).is_absolute() || text.ends_with(".wasm") && !has_password
}

/// Unlike Docker, this never takes a bare name for one on Docker Hub: a slip would fetch a stranger's code.
pub(super) fn reference(text: &str) -> Result<Reference, ShareError> {
    let text = text.trim_prefix("oci://");
    let wrong = |why: &dyn fmt::Display| {
        ShareError::Usage(format!("{why}. A reference is like registry.example.com/team/shop:1.0"))
    };
    match text.split_once('/') {
        _ if text.contains("://") => Err(wrong(&"a reference starts with its host, or with oci://")),
        Some((host, _)) if host.contains('@') => Err(wrong(&"a reference holds no password; use `docker login`")),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => {
            text.parse().map_err(|error| wrong(&error))
        }
        _ => Err(wrong(&"that names no registry")),
    }
}

/// Where the config's relative paths start.
pub(super) fn config_dir(config: &Config) -> &Path {
    config.path().and_then(Path::parent).unwrap_or(Path::new(""))
}

/// The absolute path, where `~` is the user's home.
pub(super) fn resolve(text: &str, base: &Path) -> Result<PathBuf, ShareError> {
    let path = match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(text),
    };
    std::path::absolute(&path).map_err(ShareError::at(&path))
}

/// A path below the config is written from there, so that it holds in another checkout.
pub(super) fn written(path: &Path, config_dir: &Path) -> Result<String, ShareError> {
    let text = match path.strip_prefix(config_dir) {
        Ok(below) => {
            let steps = [Component::CurDir].into_iter().chain(below.components());
            steps.map(|step| step.as_os_str().to_str()).collect::<Option<Vec<_>>>().map(|steps| steps.join("/"))
        }
        Err(_) => path.to_str().map(str::to_owned),
    };
    text.ok_or_else(|| ShareError::Usage(format!("{}: the config can hold only a UTF-8 path", path.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(String, String), String> {
        let base = std::env::temp_dir();
        let source = Source::parse(text, &base).map_err(|error| error.to_string())?;
        Ok((source.name(), source.recorded(&base).unwrap()))
    }

    #[test]
    fn each_spelling_has_its_name_and_is_recorded_so_that_it_reads_back() {
        for (text, name, recorded) in [
            ("shop.wasm", "shop", "./shop.wasm"),
            ("./dist/shop", "shop", "./dist/shop"),
            ("a.test/team/shop", "shop", "oci://a.test/team/shop:latest"),
            ("localhost:5000/shop:1.2", "shop", "oci://localhost:5000/shop:1.2"),
            ("oci://a.test/shop.wasm:v.wasm", "shop", "oci://a.test/shop.wasm:v.wasm"),
            (
                "HTTPS://me:secret@a.test:8443/v1/shop.wasm?token=secret#secret",
                "shop",
                "https://a.test:8443/v1/shop.wasm",
            ),
        ] {
            assert_eq!(read(text), Ok((name.into(), recorded.into())));
            assert_eq!(read(recorded), read(text));
        }
    }

    #[test]
    fn no_refusal_repeats_a_password() {
        for start in ["http://", "ftp://", "oci://", "", "https://["] {
            for end in ["a.test/shop.wasm", "a.test/shop:1"] {
                assert!(!read(&format!("{start}me:secret@[{end}")).unwrap_err().contains("secret"));
            }
        }
    }

    #[test]
    fn a_bare_name_is_not_looked_for_on_docker_hub() {
        assert!(["shop", "team/shop:1"].iter().all(|text| read(text).unwrap_err().contains("names no registry")));
    }
}
