//! A plugin's own durable key-value store.

mod handle;
mod sqlite;

pub use handle::{Store, StoreBackend, StoreChange, StoreError};

use crate::sandbox::bindings::toolcell::plugin::store::{Error, Host};
use crate::sandbox::{CellState, Denial, Invocation};

impl Host for CellState {
    async fn get(&mut self, key: String) -> Result<Option<String>, Error> {
        with_store(&self.invocation, move |store| store.get(&key)).await
    }

    async fn keys(&mut self, prefix: String, after: Option<String>) -> Result<Vec<String>, Error> {
        with_store(&self.invocation, move |store| store.keys(&prefix, after.as_deref())).await
    }

    async fn set(&mut self, key: String, value: Option<String>) -> Result<(), Error> {
        self.invocation.check_may_write("its store").map_err(Error::Denied)?;
        with_store(&self.invocation, move |store| store.set([(key.as_str(), value.as_deref())])).await
    }

    async fn swap(&mut self, key: String, expected: Option<String>, value: Option<String>) -> Result<bool, Error> {
        self.invocation.check_may_write("its store").map_err(Error::Denied)?;
        with_store(&self.invocation, move |store| store.swap(&key, expected.as_deref(), value.as_deref())).await
    }
}

#[tracing::instrument(name = "store", level = "debug", skip_all)]
async fn with_store<T: Send + 'static>(
    call: &Invocation,
    work: impl FnOnce(&Store) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Error> {
    let Some(store) = call.grants.store.clone() else {
        return Err(Error::Denied(call.deny(Denial::new("a store").allowed_by(r#"store = "16 MiB""#))));
    };
    let unavailable = |cause: &dyn std::fmt::Display| {
        tracing::error!("the store of `{}` failed: {cause}", call.grants.plugin);
        Error::Unavailable("The store is unavailable.".into())
    };
    // Waiting here rather than on a thread keeps a busy store from using up the threads.
    let turn = store.turn().await;
    let done = wasmtime_wasi::runtime::spawn_blocking(move || (work(&store), drop(turn)).0).await;
    done.map_err(|error| match error {
        StoreError::Full(quota) => {
            let denial = Denial::new(format!("more than its {quota} of store"));
            Error::Full(call.deny(denial.allowed_by(format!(r#"store = "{}""#, quota.doubled()))))
        }
        StoreError::Invalid(reason) => Error::Invalid(reason),
        other => unavailable(&other),
    })
}
