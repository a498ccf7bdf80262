//! The operator's rules on which calls run.

mod condition;

use serde::Deserialize;
use wildmatch::WildMatch;

pub(crate) use condition::Facts;
use condition::{Condition, Scope};

use crate::Tool;
use crate::tool::NATIVE;

/// The `[[policy]]` rules. The first that matches decides; with none, the call is allowed.
#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct Policy(Vec<Rule>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Allow,
    Deny,
    Ask,
}

/// What the policy says about one call.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Verdict {
    pub action: Action,
    /// The deciding rule's place in the config, from 1.
    pub rule: Option<usize>,
    pub reason: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "WrittenRule")]
struct Rule {
    tool: WildMatch,
    /// Whether `tool` is written as `plugin__tool`.
    qualified: bool,
    plugin: WildMatch,
    when: Option<Condition>,
    action: Action,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    tool: Option<String>,
    plugin: Option<String>,
    when: Option<Condition>,
    action: Action,
    reason: Option<String>,
}

impl TryFrom<WrittenRule> for Rule {
    type Error = &'static str;

    fn try_from(WrittenRule { tool, plugin, when, action, reason }: WrittenRule) -> Result<Self, Self::Error> {
        if action == Action::Allow && plugin.is_none() {
            return Err("an allow rule must name its `plugin`, or any plugin could pass it by choosing a tool's name");
        }
        if tool.as_ref().is_some_and(|tool| tool.contains('/')) {
            return Err(r#"`tool` is the tool's name alone; give the plugin apart, as plugin = "shop""#);
        }
        let glob = |pattern: &Option<String>| WildMatch::new(pattern.as_deref().unwrap_or("*"));
        let qualified = tool.as_ref().is_some_and(|tool| tool.contains("__"));
        Ok(Self { tool: glob(&tool), qualified, plugin: glob(&plugin), when, action, reason })
    }
}

impl Rule {
    /// A file must not pass an `allow` rule by taking the name of the plugin that it is for.
    fn is_about(&self, tool: &Tool) -> bool {
        let needs_its_name = || self.action == Action::Allow && self.plugin.pattern_chars() != ['*'];
        self.names(tool) && !(tool.is_outsider && needs_its_name())
    }

    /// Goes by the declared name, so that a clash with another plugin changes nothing.
    fn names(&self, tool: &Tool) -> bool {
        let (plugin, name) = (tool.plugin_name(), &tool.spec().name);
        self.plugin.matches(plugin)
            && match self.qualified {
                true => self.tool.matches(&crate::registry::qualified_name(plugin, name)),
                false => self.tool.matches(name),
            }
    }
}

impl Policy {
    pub fn decide(&self, tool: &Tool, facts: &Facts<'_>) -> Verdict {
        let mut scope = None;
        for (number, rule) in (1..).zip(&self.0).filter(|(_, rule)| rule.is_about(tool)) {
            let verdict = |action, reason: &str| Verdict { action, rule: Some(number), reason: reason.to_owned() };
            match rule.when.as_ref().map_or(Ok(true), |when| scope.get_or_insert_with(|| Scope::new(facts)).holds(when))
            {
                Ok(false) => {}
                Ok(true) => {
                    let usual = match rule.action {
                        Action::Allow => "",
                        Action::Deny => "The policy does not allow this call.",
                        Action::Ask => "The policy wants a person to approve this call.",
                    };
                    return verdict(rule.action, rule.reason.as_deref().unwrap_or(usual));
                }
                Err(cause) => {
                    tracing::warn!(
                        "policy rule {number} could not be evaluated, so `{}` is denied: {cause}",
                        tool.name()
                    );
                    return verdict(Action::Deny, "The policy could not be evaluated for this call, so it is denied.");
                }
            }
        }
        Verdict { action: Action::Allow, rule: None, reason: String::new() }
    }

    /// Whether a rule about this tool reads the variable.
    pub fn reads(&self, variable: &str, tool: &Tool) -> bool {
        self.has_condition(tool, |when| when.reads(variable))
    }

    /// Whether a rule about this tool can take long on small arguments.
    pub fn has_loops(&self, tool: &Tool) -> bool {
        self.has_condition(tool, |when| when.has_loop)
    }

    fn has_condition(&self, tool: &Tool, that: impl Fn(&Condition) -> bool) -> bool {
        self.0.iter().any(|rule| rule.when.as_ref().is_some_and(&that) && rule.is_about(tool))
    }

    /// A line for each rule that is about none of these tools, and so probably has a slip in a name.
    pub fn idle_rules<'a>(&self, tools: impl Iterator<Item = &'a Tool> + Clone) -> Vec<String> {
        // An embedder may add its own tools later.
        let has_natives = tools.clone().any(|tool| tool.plugin().is_none());
        let due = (1..)
            .zip(&self.0)
            .filter(|(_, rule)| has_natives || !rule.plugin.pattern_chars().iter().copied().eq(NATIVE.chars()));
        let idle = due.filter(|(_, rule)| !tools.clone().any(|tool| rule.is_about(tool)));
        idle.map(|(number, rule @ Rule { tool, plugin, .. })| {
            let advice = match tools.clone().any(|tool| rule.names(tool)) {
                true => "; to allow a file outside the config's plugin_dirs, pin its sha256",
                false => "",
            };
            format!(r#"policy rule {number} (plugin = "{plugin}", tool = "{tool}") matches no loaded tool{advice}"#)
        })
        .collect()
    }
}
