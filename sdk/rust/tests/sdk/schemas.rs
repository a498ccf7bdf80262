use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcell_sdk::{Content, Value, json, testing, tool};

fn input<T: JsonSchema>() -> Value {
    serde_json::from_str(&toolcell_sdk::__private::input_schema::<T>()).unwrap()
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Speed {
    /// Takes a week.
    #[default]
    Slow,
    Fast,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Parcel {
    grams: u32,
}

fn three() -> u8 {
    3
}

/// Ships parcels.
///
/// At once.
#[tool(idempotent, name = "ship-it")]
fn ship(
    /** Where to. */
    r#where: &str,
    parcels: &[Parcel],
    #[serde(default = "three")]
    #[schemars(range(min = 1, max = 14))]
    mut days: u8,
    #[serde(default)] speed: Speed,
    price: Option<f64>,
) -> String {
    days += u8::from(matches!(speed, Speed::Slow));
    format!("{} to {where} in {days}, {price:?}", parcels.len())
}

/// Does nothing.
#[tool]
fn rest() {}

#[test]
fn a_function_describes_itself() {
    let parcel = json!({"type": "object", "additionalProperties": false, "required": ["grams"],
                        "properties": {"grams": {"type": "integer", "minimum": 0, "maximum": u32::MAX}}});
    let expected = json!({
        "description": "Ships parcels.\n\nAt once.",
        "effect": "idempotent",
        "output_schema": null,
        "input_schema": {
            "type": "object", "additionalProperties": false, "required": ["where", "parcels"],
            "properties": {
                "where": {"type": "string", "description": "Where to."},
                "parcels": {"type": "array", "items": parcel},
                "days": {"type": "integer", "minimum": 1, "maximum": 14, "default": 3},
                "speed": {"type": "string", "enum": ["fast", "slow"], "default": "slow", "description": "slow: Takes a week."},
                "price": {"type": ["number", "null"]},
            },
        },
    });
    assert_eq!(testing::describe("ship-it").unwrap(), expected);
    let output = testing::call("ship-it", json!({"where": "Pune", "parcels": [{"grams": 5}]})).unwrap();
    assert_eq!(output.content, [Content::Text("1 to Pune in 4, None".into())]);
}

#[test]
fn a_bare_tool_is_mutating_and_takes_nothing() {
    let tool = testing::describe("rest").unwrap();
    assert_eq!(tool["effect"], "mutating");
    assert_eq!(tool["input_schema"], json!({"type": "object", "properties": {}, "additionalProperties": false}));
}

#[derive(Serialize, JsonSchema)]
struct Letter {
    to: i64,
    title: Option<u64>,
    body: BTreeMap<String, Parcel>,
}

#[test]
fn required_fields_keep_their_order_and_integers_their_bounds() {
    let text = toolcell_sdk::__private::input_schema::<Letter>();
    assert!(
        text.find("\"to\":") < text.find("\"body\":") && text.find("\"body\":") < text.find("\"title\":"),
        "{text}"
    );
    let fields = &input::<Letter>()["properties"];
    assert_eq!(fields["to"], json!({"type": "integer", "minimum": i64::MIN, "maximum": i64::MAX}));
    assert_eq!(fields["title"]["maximum"], u64::MAX);
    assert_eq!(fields["body"]["additionalProperties"]["additionalProperties"], false);
}

#[test]
fn a_range_cannot_pass_the_bounds_of_its_type() {
    #[derive(Serialize, JsonSchema)]
    struct Dial {
        #[schemars(range(min = 3, max = 1000))]
        level: u8,
    }
    assert_eq!(input::<Dial>()["properties"]["level"], json!({"type": "integer", "minimum": 3, "maximum": 255}));
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Shape {
    Boxed { parcel: Parcel },
    Bare(Parcel),
}

#[derive(Serialize, JsonSchema)]
struct Flattened {
    id: u8,
    #[serde(flatten)]
    shape: Shape,
}

#[derive(Serialize, JsonSchema)]
struct Open {
    id: u8,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[test]
fn an_object_is_closed_as_a_whole() {
    let alone = input::<Shape>();
    assert_eq!(alone["oneOf"][0]["additionalProperties"], false);
    assert_eq!(alone["oneOf"][1]["additionalProperties"], false);
    assert_eq!(alone.get("additionalProperties").or(alone.get("unevaluatedProperties")), None);

    let flattened = input::<Flattened>();
    assert_eq!(flattened["unevaluatedProperties"], false);
    assert_eq!(flattened.get("additionalProperties").or(flattened["oneOf"][0].get("additionalProperties")), None);
    assert_eq!(flattened["oneOf"][0]["properties"]["parcel"]["additionalProperties"], false);

    assert_eq!(input::<Open>()["additionalProperties"], true);
}

#[derive(Serialize, JsonSchema)]
struct Node {
    children: Vec<Node>,
}

#[derive(Serialize, JsonSchema)]
struct Tree {
    root: Node,
}

#[test]
fn only_recursion_needs_a_reference() {
    let tree = input::<Tree>();
    assert_eq!(tree["properties"]["root"]["properties"]["children"]["items"], json!({"$ref": "#/$defs/Node"}));
    assert_eq!(tree["$defs"]["Node"]["additionalProperties"], false);
}
