//! Reads an expression and computes it in the same pass.
//!
//! ```text
//! sum     = product {("+" | "-") product}
//! product = signed {("*" | "/") signed}
//! signed  = ("+" | "-") signed | atom [("^" | "**") signed]
//! atom    = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
//! ```

use dashu_float::DBig;

use crate::functions;
use crate::number::{Computed, Number, out_of_range};

const MAX_DEPTH: usize = 200;

pub fn evaluate(expression: &str) -> Computed {
    let mut parser = Parser { expression, rest: expression, depth: 0 };
    let number = parser.sum()?;
    if parser.rest.trim().is_empty() { Ok(number) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    expression: &'a str,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Computed {
        let mut sum = self.product()?;
        loop {
            if self.take(&["+"]) {
                sum = sum.add(&self.product()?)?;
            } else if self.take(&["-", "−"]) {
                sum = sum.add(&self.product()?.negate())?;
            } else {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self) -> Computed {
        let mut product = self.signed()?;
        loop {
            if self.take(&["*", "×"]) {
                product = product.multiply(&self.signed()?)?;
            } else if self.take(&["/", "÷"]) {
                product = product.divide(&self.signed()?)?;
            } else {
                return Ok(product);
            }
        }
    }

    /// Every recursion passes through here.
    fn signed(&mut self) -> Computed {
        if self.depth == MAX_DEPTH {
            return Err(format!("the expression is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let number = if self.take(&["+"]) {
            self.signed()?
        } else if self.take(&["-", "−"]) {
            self.signed()?.negate()
        } else {
            let base = self.atom()?;
            if self.take(&["^", "**"]) { base.power(&self.signed()?)? } else { base }
        };
        self.depth -= 1;
        Ok(number)
    }

    fn atom(&mut self) -> Computed {
        if self.take(&["("]) {
            let inner = self.sum()?;
            return if self.take(&[")"]) { Ok(inner) } else { Err(self.expected("an operator or `)`")) };
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number();
        }
        if !self.rest.starts_with(char::is_alphabetic) {
            return Err(self.expected("a number"));
        }
        let name = self.take_while(char::is_alphanumeric).to_lowercase();
        if !self.take(&["("]) {
            return functions::constant(&name);
        }
        let mut arguments = vec![self.sum()?];
        while self.take(&[","]) {
            // `mod` has no other count of arguments to be taken for.
            if name != "mod" && self.follows_a_separator() {
                return Err(format!("{NO_SEPARATORS}, and put a space after each comma between arguments"));
            }
            arguments.push(self.sum()?);
        }
        if self.take(&[")"]) { functions::call(&name, &arguments) } else { Err(self.expected("`,` or `)`")) }
    }

    /// Whether the comma just taken could be inside a number, as in `max(1,250, 980)` and `max(1,05, 2)`.
    fn follows_a_separator(&self) -> bool {
        let before = &self.expression[..self.expression.len() - self.rest.len() - 1];
        let before = before.bytes().rev().take_while(|byte| byte.is_ascii_digit() || *byte == b'.');
        let after = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let may_be_thousands = (1..=3).contains(&before.clone().count()) && before.clone().all(|byte| byte != b'.');
        (after == 3 && may_be_thousands) || (after > 1 && self.rest.starts_with('0'))
    }

    fn number(&mut self) -> Computed {
        let digits = self.take_while(|c| c.is_ascii_digit() || c == '.');
        let mut exponent = 0;
        if let Some(signed) = self.rest.strip_prefix(['e', 'E'])
            && let unsigned = signed.trim_prefix(['+', '-'])
            && unsigned.starts_with(|c: char| c.is_ascii_digit())
        {
            self.rest = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
            exponent = signed[..signed.len() - self.rest.len()].parse::<i16>().map_err(|_| out_of_range())?;
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let significand = format!("{whole}{fraction}").parse().map_err(|_| format!("`{digits}` is not a number"))?;
        Number::from_decimal(&DBig::from_parts(significand, isize::from(exponent) - fraction.len() as isize), true)
    }

    /// Skips white space, then takes one of the spellings of a symbol if it is next.
    fn take(&mut self, spellings: &[&str]) -> bool {
        self.rest = self.rest.trim_start();
        spellings.iter().find_map(|symbol| self.rest.strip_prefix(symbol)).inspect(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn expected(&self, what: &str) -> String {
        let rest = self.rest.trim_start();
        let Some(found) = rest.chars().next() else { return format!("expected {what} at the end") };
        let position = self.expression[..self.expression.len() - rest.len()].chars().count() + 1;
        let hint = match found {
            ',' => NO_SEPARATORS,
            '%' => "write x / 100 for a percentage, or mod(x, y) for a remainder",
            '!' => "write factorial(n)",
            _ => "the operators are + - * / ^, and multiplication needs its *",
        };
        format!("expected {what} at character {position}, found `{found}`: {hint}")
    }
}

const NO_SEPARATORS: &str = "write numbers with no thousands separators, and with a point before the decimals";
