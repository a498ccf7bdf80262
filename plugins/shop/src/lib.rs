//! Orders and refunds. The user comes from the context, so a model cannot ask in another's name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use toolcell_sdk::{Error, Result, Value, call_id, context, needs, store, tool};

needs! { "context": ["user_id"], "store": true }

/// What the store holds under `order/ID`. The refunds are part of it, so that one swap checks and records a refund.
/// It stays text, so that the operator's own fields are kept to the digit.
type Stored = BTreeMap<String, Box<RawValue>>;

struct Order {
    status: String,
    items: Vec<String>,
    paid_inr: u32,
    refunds: Vec<Refund>,
}

#[derive(Serialize, Deserialize)]
struct Refund {
    #[serde(default)]
    call_id: String,
    amount_inr: u32,
    #[serde(default)]
    reason: String,
}

impl Order {
    fn refunded_inr(&self) -> u32 {
        self.refunds.iter().fold(0, |sum, refund| sum.saturating_add(refund.amount_inr))
    }

    fn refundable_inr(&self) -> u32 {
        self.paid_inr.saturating_sub(self.refunded_inr())
    }
}

#[derive(Debug, Serialize, JsonSchema)]
struct Summary {
    order_id: String,
    status: String,
    items: Vec<String>,
    paid_inr: u32,
    refunded_inr: u32,
    /// The most that can still be refunded.
    refundable_inr: u32,
}

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
struct Receipt {
    refund_id: String,
    order_id: String,
    amount_inr: u32,
    /// The most that can still be refunded.
    refundable_inr: u32,
}

/// Looks up one of the current user's orders: its status and items, what was paid and what can still be refunded.
#[tool(read_only)]
fn lookup_order(
    /// Such as `ORD-1001`.
    #[schemars(length(min = 1, max = 64))]
    order_id: String,
) -> Result<Summary> {
    let user = user()?;
    let order = owned_by(&user, &fields(store::get(&key(&order_id))?), &order_id)?;
    Ok(Summary {
        refunded_inr: order.refunded_inr(),
        refundable_inr: order.refundable_inr(),
        order_id,
        status: order.status,
        items: order.items,
        paid_inr: order.paid_inr,
    })
}

/// Refunds part or all of one of the current user's orders. Each call is a new refund.
#[tool(idempotent)]
fn issue_refund(
    /// Such as `ORD-1001`.
    #[schemars(length(min = 1, max = 64))]
    order_id: String,
    /// Whole rupees.
    #[schemars(range(min = 1))]
    amount_inr: u32,
    /// Why the customer gets the money back.
    #[schemars(length(min = 1, max = 500))]
    reason: &str,
) -> Result<Receipt> {
    let (user, call_id) = (user()?, call_id());
    let mut index = 0;
    let stored = store::update(&key(&order_id), |stored| {
        let mut stored = fields(stored);
        let order = owned_by(&user, &stored, &order_id)?;
        // A retry finds its own refund, and adds none.
        index = order.refunds.iter().take_while(|refund| refund.call_id != call_id).count();
        if index == order.refunds.len() {
            let left = order.refundable_inr();
            if amount_inr > left {
                return Err(Error::invalid_arguments(format_args!("at most Rs {left} of {order_id} can be refunded")));
            }
            let mut refunds: Vec<Box<RawValue>> = field::<Option<_>>(&stored, "refunds")?.unwrap_or_default();
            refunds.push(to_raw_value(&Refund { call_id: call_id.clone(), amount_inr, reason: reason.to_owned() })?);
            stored.insert("refunds".to_owned(), to_raw_value(&refunds)?);
        }
        Ok(to_raw_value(&stored)?)
    })?;
    let order = owned_by(&user, &fields(Some(stored)), &order_id)?;
    Ok(Receipt {
        refund_id: format!("{order_id}-R{}", index + 1),
        order_id,
        amount_inr: order.refunds[index].amount_inr,
        refundable_inr: order.refundable_inr(),
    })
}

fn key(order_id: &str) -> String {
    format!("order/{order_id}")
}

fn user() -> Result<String> {
    context::get("user_id")?
        .and_then(as_id)
        .ok_or_else(|| Error::failed("nobody is signed in: the context has no `user_id`"))
}

fn as_id(id: Value) -> Option<String> {
    match id {
        Value::String(id) => Some(id),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    }
}

/// Another user's order gets the same answer as one that does not exist.
fn owned_by(user: &str, stored: &Stored, order_id: &str) -> Result<Order> {
    if field(stored, "user_id").ok().and_then(as_id).is_none_or(|owner| owner != user) {
        return Err(Error::invalid_arguments(format_args!("this user has no order {order_id}")));
    }
    Ok(Order {
        status: field(stored, "status")?,
        items: field(stored, "items")?,
        paid_inr: field(stored, "paid_inr")?,
        refunds: field::<Option<_>>(stored, "refunds")?.unwrap_or_default(),
    })
}

/// What is not an object has none, and so is nobody's order.
fn fields(stored: Option<Box<RawValue>>) -> Stored {
    stored.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
}

fn field<T: DeserializeOwned>(stored: &Stored, name: &str) -> Result<T> {
    serde_json::from_str(stored.get(name).map_or("null", |raw| raw.get()))
        .map_err(|_| Error::failed(format_args!("the stored order has no valid `{name}`")))
}

#[cfg(test)]
mod tests {
    use toolcell_sdk::testing;

    use super::*;

    fn open_shop(user: &str) {
        let orders: Stored = serde_json::from_str(include_str!("../orders.json")).unwrap();
        orders.iter().for_each(|(key, order)| store::set(key, order).unwrap());
        testing::set_context("user_id", user);
    }

    fn put(order: &str) {
        store::set("order/1", &RawValue::from_string(order.into()).unwrap()).unwrap();
    }

    #[test]
    fn another_users_order_looks_absent() {
        open_shop("u2");
        let hidden =
            (lookup_order("ORD-1001".into()).unwrap_err(), issue_refund("ORD-1001".into(), 1, "x").unwrap_err());
        store::delete("order/ORD-1001").unwrap();
        let absent =
            (lookup_order("ORD-1001".into()).unwrap_err(), issue_refund("ORD-1001".into(), 1, "x").unwrap_err());
        assert_eq!(hidden, absent);
    }

    #[test]
    fn refunds_stop_at_what_was_paid() {
        open_shop("u1");
        assert_eq!(issue_refund("ORD-1002".into(), 1000, "late").unwrap().refundable_inr, 299);
        testing::set_call_id("second");
        assert!(issue_refund("ORD-1002".into(), 300, "late").unwrap_err().message.contains("at most Rs 299"));
        assert_eq!(issue_refund("ORD-1002".into(), 299, "late").unwrap().refund_id, "ORD-1002-R2");
        assert_eq!(lookup_order("ORD-1002".into()).unwrap().refunded_inr, 1299);
    }

    #[test]
    fn a_retry_refunds_once() {
        open_shop("u1");
        let first = issue_refund("ORD-1002".into(), 1299, "broken").unwrap();
        assert_eq!(issue_refund("ORD-1002".into(), 1299, "broken").unwrap(), first);
        assert_eq!(lookup_order("ORD-1002".into()).unwrap().refunded_inr, 1299);
    }

    #[test]
    fn a_refund_keeps_the_operators_fields() {
        open_shop("u1");
        let (refund, rate) = (r#"{"amount_inr":1,"txn":"T9"}"#, r#""rate":0.1234567890123456789012"#);
        put(&format!(r#"{{"user_id":"u1","status":"sent","items":[],"paid_inr":9,"refunds":[{refund}],{rate}}}"#));
        assert_eq!(issue_refund("1".into(), 1, "scratched").unwrap().refundable_inr, 7);
        let kept = store::get::<Box<RawValue>>("order/1").unwrap().unwrap();
        assert!(kept.get().contains(refund) && kept.get().contains(rate), "{kept}");
    }

    #[test]
    fn a_malformed_order_is_explained_to_its_owner_alone() {
        put(r#"{"user_id":7,"status":"sent","items":[],"paid_inr":"9"}"#);
        for (user, says) in [("7", "`paid_inr`"), ("8", "no order")] {
            testing::set_context("user_id", user);
            assert!(lookup_order("1".into()).unwrap_err().message.contains(says));
        }
    }

    #[test]
    fn needs_a_user() {
        assert!(lookup_order("ORD-1001".into()).unwrap_err().message.contains("user_id"));
    }
}
