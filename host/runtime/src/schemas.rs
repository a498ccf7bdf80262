//! A tool's schemas: compiled when it is first called, and kept until its patterns have worn.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ToolSpec;
use crate::arguments::Schema;

/// A pattern keeps what it learns as it matches, up to a few hundred kilobytes for each millisecond, and cannot be
/// told to forget. So after this much checking, the schemas that did most of it are dropped, to be compiled afresh.
const MOST_WEAR: Duration = Duration::from_millis(250);

/// For the whole process, since it bounds the process's memory.
static WEAR: LazyLock<Mutex<Wear>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Wear {
    total: Duration,
    by_address: HashMap<usize, (Duration, Weak<LazySchemas>)>,
}

impl Wear {
    /// Takes the most worn off the list until half of the limit is free, so that a slow pattern costs others little.
    fn take_worst(&mut self) -> Vec<Weak<LazySchemas>> {
        let (mut all, mut worst) = (Vec::from_iter(self.by_address.drain()), Vec::new());
        all.sort_unstable_by_key(|(_, (time, _))| Reverse(*time));
        for (address, (time, schemas)) in all {
            if self.total > MOST_WEAR / 2 || schemas.strong_count() == 0 {
                self.total -= time;
                worst.push(schemas);
            } else {
                self.by_address.insert(address, (time, schemas));
            }
        }
        worst
    }
}

pub(crate) struct Schemas {
    pub input: Schema,
    pub output: Option<Schema>,
}

#[derive(Default)]
pub(crate) struct LazySchemas(Mutex<Arc<Compiled>>);

type Compiled = OnceLock<Result<Schemas, String>>;

impl LazySchemas {
    /// False if they would have to be compiled first.
    pub fn are_ready_and(&self, that: impl FnOnce(&Schemas) -> bool) -> bool {
        lock(&self.0).get().is_some_and(|schemas| schemas.as_ref().is_ok_and(that))
    }

    /// Fails if the spec's schemas cannot be compiled.
    pub fn with<T>(self: &Arc<Self>, spec: &ToolSpec, check: impl FnOnce(&Schemas) -> T) -> Result<T, String> {
        let compiled = lock(&self.0).clone();
        // They compiled when they were loaded, so a failure is the machine's, and the next call tries again.
        let schemas = compiled.get_or_init(|| Schemas::compile(spec)).as_ref().inspect_err(|_| _ = self.forget())?;
        if !schemas.input.has_patterns && schemas.output.as_ref().is_none_or(|output| !output.has_patterns) {
            return Ok(check(schemas));
        }
        let began = Instant::now();
        let checked = check(schemas);
        self.wear(began.elapsed());
        Ok(checked)
    }

    fn wear(self: &Arc<Self>, time: Duration) {
        let worn_out = {
            let mut wear = lock(&WEAR);
            let unworn = || (Duration::ZERO, Arc::downgrade(self));
            wear.by_address.entry(Arc::as_ptr(self).addr()).or_insert_with(unworn).0 += time;
            wear.total += time;
            if wear.total < MOST_WEAR {
                return;
            }
            wear.take_worst()
        };
        let forgotten = Vec::from_iter(worn_out.iter().filter_map(Weak::upgrade).map(|schemas| schemas.forget()));
        // Freeing another plugin's large schemas should not hold up this call.
        let _ = std::thread::Builder::new().spawn(move || drop(forgotten));
    }

    fn forget(&self) -> Arc<Compiled> {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Schemas {
    fn compile(spec: &ToolSpec) -> Result<Self, String> {
        let output = spec.output_schema.as_ref().map(|schema| compile(&spec.name, "output", schema)).transpose()?;
        Ok(Self { input: compile(&spec.name, "input", &spec.input_schema)?, output })
    }
}

/// A schema on its way to another process. It goes as text, since it may be as deep as JSON can be read.
#[derive(Serialize, Deserialize)]
pub(crate) struct Written {
    tool: String,
    which: String,
    text: String,
}

impl Written {
    pub fn of(spec: &ToolSpec) -> impl Iterator<Item = Self> {
        let both = [("input", Some(&spec.input_schema)), ("output", spec.output_schema.as_ref())];
        both.into_iter().filter_map(|(which, schema)| {
            Some(Self { tool: spec.name.clone(), which: which.to_owned(), text: schema?.to_string() })
        })
    }

    pub fn compile(&self) -> Result<Schema, String> {
        compile(&self.tool, &self.which, &serde_json::from_str(&self.text).map_err(|error| error.to_string())?)
    }
}

fn compile(tool: &str, which: &str, schema: &Value) -> Result<Schema, String> {
    Schema::compile(schema).map_err(|error| format!("the {which} schema of `{tool}` is unusable: {error}"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn worn_schemas_are_compiled_afresh_and_the_others_are_kept() {
        let accepts = |schemas: &Arc<LazySchemas>, rule: &Value, text: &str| {
            let spec = ToolSpec::new("t", "", json!({"properties": {"v": rule}}));
            schemas.with(&spec, |it| it.input.accept(json!({"v": text}).into(), false).is_ok()).unwrap()
        };
        let (pattern, length) = (json!({"pattern": "^a+$"}), json!({"maxLength": 3}));
        let [busy, idle, plain] = std::array::from_fn(|_| Arc::<LazySchemas>::default());
        assert!(accepts(&busy, &pattern, "a") && accepts(&idle, &pattern, "a") && accepts(&plain, &length, "a"));

        busy.wear(MOST_WEAR);
        assert_eq!([&busy, &idle, &plain].map(|it| it.are_ready_and(|_| true)), [false, true, true]);
        assert!(accepts(&busy, &pattern, "aa") && !accepts(&busy, &pattern, "b"));
    }
}
