//! A rule's `when`: CEL over JSON.
//!
//! JSON has one kind of number and CEL has three that do not mix. So whole numbers become signed integers however
//! they were written, and arithmetic is rewritten to mix integers with fractions and to divide exactly.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use cel::{Context, Env, ExecutionError, ResolveResult, RuntimeOptions, Value as Cel};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::text::shortened;

const VARIABLES: [&str; 5] = ["args", "context", "state", "tool", "plugin"];
/// CEL writes these like variables.
const TYPES: [&str; 10] = ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"];
/// Bounds the loops of one rule, whose lengths the model chooses.
const MOST_ITERATIONS: u64 = 1_000_000;

type Arithmetic = fn(Cel, Cel) -> ResolveResult;

/// Each operator, the function that stands in for it, and what that does.
const ARITHMETIC: [(&str, &str, Arithmetic); 4] = [
    (operators::ADD, "@add", |a, b| alike(a, b, std::ops::Add::add)),
    (operators::SUBSTRACT, "@subtract", |a, b| alike(a, b, std::ops::Sub::sub)),
    (operators::MULTIPLY, "@multiply", |a, b| alike(a, b, std::ops::Mul::mul)),
    (operators::DIVIDE, "@divide", divide),
];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_library(cel::extensions::Strings::default()).expect("the string functions are declared once");
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    Arc::new(env)
});

/// What a condition can read.
pub(crate) struct Facts<'a> {
    pub args: &'a Value,
    pub context: &'a Map<String, Value>,
    pub state: Option<&'a Map<String, Value>>,
    pub tool: &'a str,
    pub plugin: &'a str,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Condition {
    expression: IdedExpr,
    /// Only these are converted for each call.
    variables: Vec<&'static str>,
    pub has_loop: bool,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let program = ENV.compile(&source).map_err(|error| format!("this is not valid CEL:\n{error}"))?;
        let references = program.references();
        let is_known = |name: &&str| VARIABLES.contains(name) || TYPES.contains(name);
        if let Some(name) = references.variables().into_iter().find(|name| !is_known(name)) {
            return Err(format!("there is no variable `{name}`; a rule can read {}", VARIABLES.join(", ")));
        }
        let is_named = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic());
        if let Some(name) = references.functions().into_iter().find(|f| is_named(f) && ENV.function(f).is_none()) {
            return Err(format!("CEL has no function `{name}`"));
        }
        let variables = VARIABLES.into_iter().filter(|name| references.has_variable(name)).collect();
        let mut expression = program.expression().clone();
        if matches!(&expression.expr, Expr::Literal(value) if !matches!(value, LiteralValue::Boolean(_))) {
            return Err("this is a constant, and never true or false".to_owned());
        }
        let (mut has_loop, mut bad_pattern) = (false, None);
        visit(&mut expression, &mut |node| {
            bad_pattern = bad_pattern.take().or_else(|| regex::Regex::new(written_pattern(node)?).err());
            has_loop |= matches!(node, Expr::Comprehension(_));
            replace_arithmetic(node);
        });
        if let Some(error) = bad_pattern {
            return Err(format!("`matches` is given a bad pattern: {error}"));
        }
        Ok(Self { expression, variables, has_loop })
    }
}

impl Condition {
    pub fn reads(&self, variable: &str) -> bool {
        self.variables.contains(&variable)
    }
}

/// The facts of one call, each converted when a condition first reads it.
pub(crate) struct Scope<'a> {
    facts: &'a Facts<'a>,
    values: Context<'static, 'static>,
    converted: Vec<&'static str>,
}

impl<'a> Scope<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        let mut values = Context::with_env(ENV.clone());
        for (_, name, function) in ARITHMETIC {
            values.add_function(name, function).expect("no other function's name starts with @");
        }
        Self { facts, values, converted: Vec::new() }
    }

    pub fn holds(&mut self, condition: &Condition) -> Result<bool, String> {
        for &name in &condition.variables {
            let value = match name {
                _ if self.converted.contains(&name) => continue,
                "args" => to_cel(self.facts.args),
                "context" => map_to_cel(self.facts.context),
                "state" => map_to_cel(self.facts.state.unwrap_or(&Map::new())),
                "tool" => self.facts.tool.into(),
                _ => self.facts.plugin.into(),
            };
            self.values.add_variable_from_value(name, value);
            self.converted.push(name);
        }
        match self.values.resolve(&condition.expression) {
            Ok(Cel::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("it gave a {} instead of true or false", other.type_of())),
            Err(ExecutionError::NoSuchKey(key)) => {
                Err(format!("there is no key `{}`; test an optional one with has()", shortened(&key, 100)))
            }
            Err(error) => Err(shortened(&error.to_string(), 300).into_owned()),
        }
    }
}

fn to_cel(value: &Value) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(flag) => Cel::Bool(*flag),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(signed), _) => Cel::Int(signed),
            (_, Some(unsigned)) => Cel::UInt(unsigned),
            _ => whole_as_integer(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(map) => map_to_cel(map),
    }
}

fn map_to_cel(map: &Map<String, Value>) -> Cel {
    map.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
}

fn whole_as_integer(number: f64) -> Cel {
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 { Cel::Int(number as i64) } else { Cel::Float(number) }
}

fn as_fraction(value: &Cel) -> Option<f64> {
    match *value {
        Cel::Int(number) => Some(number as f64),
        Cel::UInt(number) => Some(number as f64),
        Cel::Float(number) => Some(number),
        _ => None,
    }
}

/// Applies an operator, to two fractions if its operands are numbers of different kinds.
fn alike(a: Cel, b: Cel, operator: Arithmetic) -> ResolveResult {
    match (as_fraction(&a), as_fraction(&b)) {
        (Some(x), Some(y)) if std::mem::discriminant(&a) != std::mem::discriminant(&b) => {
            operator(Cel::Float(x), Cel::Float(y))
        }
        _ => operator(a, b),
    }
}

fn divide(a: Cel, b: Cel) -> ResolveResult {
    match (&a, &b, as_fraction(&a), as_fraction(&b)) {
        (.., Some(0.0)) => Err(ExecutionError::DivisionByZero(a)),
        (Cel::Int(x), Cel::Int(y), ..) if x.checked_rem(*y) == Some(0) => a / b,
        (.., Some(x), Some(y)) => Ok(Cel::Float(x / y)),
        _ => a / b,
    }
}

/// The pattern of a call to `matches`, if it is written in the rule.
fn written_pattern(node: &Expr) -> Option<&str> {
    let Expr::Call(call) = node else { return None };
    match &call.args.last()?.expr {
        Expr::Literal(LiteralValue::String(pattern)) if call.func_name == "matches" => Some(pattern),
        _ => None,
    }
}

fn replace_arithmetic(node: &mut Expr) {
    let Expr::Call(call) = node else { return };
    // Macros add to an accumulator of their own, which the library does in place.
    let accumulates =
        matches!(call.args.first(), Some(IdedExpr { expr: Expr::Ident(name), .. }) if name.starts_with('@'));
    if !accumulates && let Some((_, name, _)) = ARITHMETIC.iter().find(|(operator, ..)| *operator == call.func_name) {
        call.func_name = (*name).to_owned();
    }
}

fn visit(node: &mut IdedExpr, each: &mut impl FnMut(&mut Expr)) {
    each(&mut node.expr);
    let children: Vec<&mut IdedExpr> = match &mut node.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => vec![&mut each.iter_range, &mut each.loop_step, &mut each.result],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        _ => Vec::new(),
    };
    children.into_iter().for_each(|child| visit(child, each));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(source: &str, args: Value) -> Result<bool, String> {
        let facts = Facts { args: &args, context: &Map::new(), state: None, tool: "pay", plugin: "shop" };
        Scope::new(&facts).holds(&Condition::try_from(source.to_owned())?)
    }

    #[test]
    fn numbers_mix_however_they_were_written() {
        for n in [json!(5050), json!(5050.0)] {
            for source in [
                "args.n > 5000",
                "args.n == 5050.0",
                "args.n in [5050]",
                "args.n * 2 == 10100",
                "args.n * 1.5 > 7574",
                "0.5 + args.n - 1 < 5050",
                "args.n / 100 > 50",
                "args.n / 50 % 2 == 1",
                "[args.n].exists(x, x * 0.5 == 2525)",
                "[args.n].map(x, x + 0.5)[0] > 5050",
                "{'k': args.n * 0.1}.k > 504",
            ] {
                assert_eq!(holds(source, json!({"n": n})), Ok(true), "{source} with {n}");
            }
        }
        assert_eq!(holds("args.n * 2 > 5000", json!({"n": u64::MAX})), Ok(true));
    }

    #[test]
    fn text_and_lists_still_add() {
        let source =
            "plugin + '/' + tool == 'shop/pay' && size([1] + [2]) == 2 && args.to.lowerAscii().endsWith('.org')";
        assert_eq!(holds(source, json!({"to": "A.ORG"})), Ok(true));
        assert_eq!(
            holds("args.to.matches('^a') && type(args.to) == string && !has(state.x)", json!({"to": "ab"})),
            Ok(true)
        );
    }

    #[test]
    fn what_cannot_be_decided_is_an_error() {
        for source in ["args.missing > 1", "args.n", "args.n / 0 > 1", "args.n > 'a'", "args.n * args.n > 1"] {
            assert!(holds(source, json!({"n": i64::MAX})).is_err(), "{source}");
        }
        let many = json!({"items": vec![0; 2000]});
        assert!(holds("args.items.all(a, args.items.all(b, a == b))", many).unwrap_err().contains("budget"));
    }

    #[test]
    fn a_slip_is_found_when_the_rule_is_read() {
        for (source, cause) in [
            ("arg.n > 1", "`arg`"),
            ("args.s.startswith('a')", "`startswith`"),
            ("args.n >", "CEL"),
            ("", "CEL"),
            ("1", "constant"),
            ("args.s.matches('(')", "bad pattern"),
        ] {
            assert!(Condition::try_from(source.to_owned()).unwrap_err().contains(cause), "{source}");
        }
    }
}
