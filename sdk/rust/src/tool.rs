//! The plugin's tools and needs, which the linker gathers from wherever they are declared.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Error, Output, Result};

/// Declares what the plugin asks its operator for. Asking grants nothing: `toolcell inspect` shows the config that
/// would. Use it once; every key is optional.
///
/// ```
/// toolcell_sdk::needs! {
///     "http": ["https://api.example.com"],
///     "secrets": [{"label": "SHOP_KEY", "origin": "https://api.example.com",
///                  "header": "Authorization", "format": "Bearer {}"}],
///     "dirs": [{"guest": "/data", "write": true}],
///     "env": ["CURRENCY"],
///     "context": ["user_id"],
///     "state": {"read": ["cart"], "write": ["cart"]},
///     "store": true,
/// }
/// ```
#[macro_export]
macro_rules! needs {
    ($($needs:tt)*) => {
        $crate::__private::inventory::submit!($crate::__private::Needs(|| $crate::json!({ $($needs)* })));
    };
}

#[doc(hidden)]
pub struct Needs(pub fn() -> Value);

/// The schemas are functions because a call, which starts from a fresh instance, must not pay for them.
#[doc(hidden)]
pub struct Tool {
    pub name: &'static str,
    pub doc: &'static str,
    pub effect: Effect,
    pub input_schema: fn() -> String,
    pub output_schema: fn() -> Option<String>,
    pub run: fn(&str) -> Result<Output>,
}

#[doc(hidden)]
pub enum Effect {
    ReadOnly,
    Idempotent,
    Mutating,
}

inventory::collect!(Needs);
inventory::collect!(Tool);

impl Tool {
    pub(crate) fn description(&self) -> String {
        let lines: Vec<&str> = self.doc.lines().map(|line| line.trim_prefix(' ')).collect();
        lines.join("\n").trim().to_owned()
    }
}

pub(crate) fn all() -> impl Iterator<Item = &'static Tool> {
    inventory::iter::<Tool>.into_iter()
}

pub(crate) fn find(name: &str) -> Result<&'static Tool> {
    all().find(|tool| tool.name == name).ok_or_else(|| Error::failed(format_args!("this plugin has no tool `{name}`")))
}

pub(crate) fn needs() -> Value {
    let mut declared = inventory::iter::<Needs>.into_iter();
    let needs = declared.next().map_or_else(|| json!({}), |needs| needs.0());
    assert!(declared.next().is_none(), "`needs!` is used more than once in this plugin");
    needs
}

#[doc(hidden)]
pub fn parse_arguments<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(Error::invalid_arguments)
}
