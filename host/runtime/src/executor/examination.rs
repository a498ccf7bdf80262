//! Repairs and validates a call's arguments and asks the policy: at once if that is quick, else on another thread.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Map, Value};

use crate::host::Shared;
use crate::policy::{Facts, Verdict};
use crate::{Arguments, Catalog, ErrorKind, Failure, Tool, weight};

pub(super) struct Examination {
    pub catalog: Arc<Catalog>,
    pub tool: Arc<Tool>,
    pub context: Arc<Map<String, Value>>,
    pub state: Option<Arc<Map<String, Value>>>,
}

impl Examination {
    pub async fn start(self, shared: &Shared, sent: Arguments) -> Result<(Value, Verdict), Failure> {
        let limits = &self.tool.grants.limits;
        let size = match &sent {
            Arguments::Text(text) => text.len(),
            Arguments::Value(value) => weight::as_text(value),
        };
        if size > limits.arguments.bytes() {
            return Err(invalid(format!("The arguments are larger than the limit of {}.", limits.arguments)));
        }
        let is_cheap = self.tool.declared.schemas.are_ready_and(|schemas| schemas.input.is_cheap(size));
        if is_cheap && !self.catalog.config.policy.has_loops(&self.tool) {
            return self.finish(sent);
        }
        let lane = self.tool.lane.clone();
        let _place = lane.examining.enter(shared.workers(), Instant::now() + limits.timeout).await?;
        shared.compute(&lane, move || self.finish(sent)).await?
    }

    fn finish(&self, sent: Arguments) -> Result<(Value, Verdict), Failure> {
        let (Self { tool, context, state, .. }, config) = (self, &self.catalog.config);
        let memory = tool.grants.limits.memory;
        if matches!(&sent, Arguments::Text(text) if !weight::fit([text].into_iter(), memory.bytes())) {
            return Err(invalid(format!("The arguments have too many values to fit in {memory} of memory.")));
        }
        let args = tool.declared.with_schemas(|it| it.input.accept(sent, config.repair_arguments).map_err(invalid))?;
        let facts = Facts {
            args: &args,
            context,
            state: state.as_deref(),
            tool: &tool.spec().name,
            plugin: tool.plugin_name(),
        };
        let verdict = config.policy.decide(tool, &facts);
        Ok((args, verdict))
    }
}

fn invalid(message: String) -> Failure {
    Failure::new(ErrorKind::InvalidArguments, message)
}
