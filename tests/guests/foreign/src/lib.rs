//! A component that knows nothing of toolcell.
#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ generate_all });

use exports::example::foreign::orders::{self, Basket, GuestBasket, Order, Payment};
use exports::example::foreign::users;

struct Foreign;

export!(Foreign);

impl Guest for Foreign {
    fn greet(first_name: String, title: Option<String>) -> String {
        format!("Hello, {}{first_name}", title.map(|title| title + " ").unwrap_or_default())
    }

    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }

    fn negate(n: i64) -> Result<i64, String> {
        n.checked_neg().ok_or_else(|| format!("{n} has no opposite"))
    }

    fn repeat(data: Vec<u8>, times: u32) -> Vec<u8> {
        data.repeat(times as usize)
    }

    fn check(pass: bool) -> Result<(), ()> {
        pass.ok_or(())
    }

    fn setting(key: String) -> Option<String> {
        wasi::config::store::get(&key).unwrap()
    }

    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }

    fn spin() {
        loop {
            std::hint::black_box(());
        }
    }
}

impl orders::Guest for Foreign {
    type Basket = Self;

    fn place_order(order: Order) -> Result<Order, Payment> {
        match order.payment {
            Payment::Split((a, b)) if a.checked_add(b) != Some(100) => Err(order.payment),
            _ => Ok(order),
        }
    }

    fn count() -> u32 {
        1
    }

    fn open_basket() -> Basket {
        Basket::new(Self)
    }
}

impl GuestBasket for Foreign {
    fn new() -> Self {
        Self
    }

    fn count(&self) -> u32 {
        0
    }
}

impl users::Guest for Foreign {
    fn count() -> u32 {
        2
    }
}
