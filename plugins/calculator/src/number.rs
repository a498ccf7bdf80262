//! A fraction that remembers whether it was ever rounded.

use dashu_base::{Abs, Approximation, BitTest, UnsignedAbs};
use dashu_float::round::mode::HalfAway;
use dashu_float::{Context, DBig, FpResult, Repr};
use dashu_int::IBig;
use dashu_ratio::RBig;

/// No number is larger than ten to this power, or closer to zero than its inverse.
pub const MAX_EXPONENT: isize = 10_000;
/// A fraction with a larger numerator or denominator is rounded. This bounds the cost of every step.
const MAX_EXACT_BITS: usize = 34_000;
/// The digits that a rounded value carries, those of them that rounding errors are taken not to reach, and those shown.
const WORKING_DIGITS: usize = 100;
const TRUSTED_DIGITS: usize = 85;
const SHOWN_DIGITS: usize = 30;
/// A decimal that ends is shown whole up to this many digits. An integer always is.
const MAX_SHOWN_EXACT_DIGITS: usize = 200;

pub const WORKING: Context<HalfAway> = Context::new(WORKING_DIGITS);

/// The error is a message for the model.
pub type Computed = Result<Number, String>;

#[derive(Debug, Clone)]
pub struct Number {
    pub value: RBig,
    pub exact: bool,
}

pub fn out_of_range() -> String {
    format!("a value is out of range: its size must be between 1e-{MAX_EXPONENT} and 1e{MAX_EXPONENT}")
}

impl Number {
    pub fn new(value: RBig, exact: bool) -> Computed {
        let number = Self { value, exact };
        if number.magnitude().abs() > MAX_EXPONENT {
            return Err(out_of_range());
        }
        if exact && number.bits() <= MAX_EXACT_BITS {
            return Ok(number);
        }
        Ok(Self { value: fraction(&number.rounded(WORKING_DIGITS)), exact: false })
    }

    pub fn from_decimal(decimal: &DBig, exact: bool) -> Computed {
        // Checked before the power of ten is multiplied out.
        if decimal.repr().is_infinite() || decimal.repr().exponent().unsigned_abs() > 3 * MAX_EXPONENT as usize {
            return Err(out_of_range());
        }
        Self::new(fraction(decimal), exact)
    }

    /// Applies a function whose values are irrational, but for such as `exp(0)` and `acos(1)`.
    pub fn through(&self, name: &str, function: impl FnOnce(&Repr<10>) -> FpResult<DBig>) -> Computed {
        let argument: DBig = self.trusted().to_float(WORKING_DIGITS).value();
        match function(argument.repr()).map(Approximation::value) {
            Ok(result) if !result.repr().is_infinite() => {
                let is_trivial = self.value.is_zero() || (self.value.is_one() && result == DBig::ZERO);
                Self::from_decimal(&result, self.exact && is_trivial)
            }
            _ => Err(format!("{name} has no real value at {}", self.rounded_text(SHOWN_DIGITS))),
        }
    }

    /// The value without its last digits if it is rounded, so that `sqrt(2)^2` is 2 and not just below it.
    pub fn trusted(&self) -> RBig {
        if self.exact { self.value.clone() } else { fraction(&self.rounded(TRUSTED_DIGITS)) }
    }

    /// The exponent of its first digit.
    pub fn magnitude(&self) -> isize {
        let first = self.value.to_float::<dashu_float::round::mode::Zero, 10>(1).value();
        if self.value.is_zero() { 0 } else { first.repr().exponent() }
    }

    fn bits(&self) -> usize {
        self.value.numerator().bit_len().max(self.value.denominator().bit_len())
    }

    fn rounded(&self, digits: usize) -> DBig {
        self.value.to_float(digits).value()
    }

    pub fn negate(self) -> Self {
        Self { value: -self.value, ..self }
    }

    pub fn add(&self, other: &Self) -> Computed {
        let (sum, exact) = (&self.value + &other.value, self.exact && other.exact);
        // Where the terms cancel, what is left below their trusted digits is only rounding error.
        let rounded_terms = [self, other].into_iter().filter(|term| !term.exact && !term.value.is_zero());
        let Some(magnitude) = rounded_terms.map(Self::magnitude).max() else { return Self::new(sum, exact) };
        let places = TRUSTED_DIGITS as isize - magnitude;
        let sum = Self::new(round_to_places(&sum, places), false)?;
        if places + sum.magnitude().max(0) < SHOWN_DIGITS as isize {
            return Err("large rounded values cancel here and leave too few digits: cancel them by hand".to_owned());
        }
        Ok(sum)
    }

    pub fn multiply(&self, other: &Self) -> Computed {
        Self::new(&self.value * &other.value, self.exact && other.exact)
    }

    pub fn divide(&self, other: &Self) -> Computed {
        if other.value.is_zero() {
            return Err("division by zero".to_owned());
        }
        Self::new(&self.value / &other.value, self.exact && other.exact)
    }

    pub fn power(&self, exponent: &Self) -> Computed {
        let (times, exact) = (exponent.trusted(), self.exact && exponent.exact);
        if self.value.is_zero() && times < RBig::ZERO {
            return Err("division by zero".to_owned());
        }
        if self.value.is_zero() || times.is_zero() {
            return Self::new(if times.is_zero() { RBig::ONE } else { RBig::ZERO }, exact);
        }
        if self.value < RBig::ZERO && !times.is_int() {
            return Err("a negative number has no real fractional power".to_owned());
        }
        let is_small = |times: &isize| times.unsigned_abs().saturating_mul(self.bits() - 1) <= MAX_EXACT_BITS;
        if let Some(times) = times.is_int().then(|| isize::try_from(times.numerator()).ok()).flatten().filter(is_small)
        {
            return Self::new(self.value.pow(times), exact);
        }
        let size = Self { value: self.value.clone().abs(), ..*self };
        let size = size.ln()?.multiply(exponent)?.exp()?;
        let is_odd = times.numerator().unsigned_abs().bit(0);
        Ok(if self.value < RBig::ZERO && is_odd { size.negate() } else { size })
    }

    pub fn ln(&self) -> Computed {
        // Near one, the digits that matter may lie beyond the working precision.
        let excess = Self { value: self.trusted() - RBig::ONE, ..*self };
        if excess.magnitude() < 0 && self.magnitude() >= -1 {
            return excess.through("ln", |x| WORKING.ln_1p(x, None));
        }
        self.through("ln", |x| WORKING.ln(x, None))
    }

    pub fn exp(&self) -> Computed {
        if self.value.clone().abs() > RBig::from(3 * MAX_EXPONENT) {
            return Err(out_of_range());
        }
        self.through("exp", |x| WORKING.exp(x, None))
    }

    /// The text to show, and whether it is exact.
    pub fn to_decimal(&self) -> (String, bool) {
        if self.exact && self.value.is_int() {
            return (self.value.numerator().to_string(), true);
        }
        match self.value.to_float::<HalfAway, 10>(MAX_SHOWN_EXACT_DIGITS) {
            Approximation::Exact(decimal) if self.exact => (text(&decimal, MAX_SHOWN_EXACT_DIGITS), true),
            _ => (self.rounded_text(SHOWN_DIGITS), false),
        }
    }

    fn rounded_text(&self, digits: usize) -> String {
        text(&self.rounded(digits), digits)
    }

    /// The exact value, if it is known and short enough to be of use.
    pub fn to_fraction(&self) -> Option<String> {
        (self.exact && self.bits() <= 128).then(|| self.value.to_string())
    }
}

/// Halves go away from zero, as in commerce.
pub fn round_to_places(value: &RBig, places: isize) -> RBig {
    let scale = RBig::from(10).pow(places);
    RBig::from((value * &scale).round()) / scale
}

fn fraction(decimal: &DBig) -> RBig {
    RBig::from(IBig::clone(decimal.repr().significand())) * RBig::from(10).pow(decimal.repr().exponent())
}

/// Scientific where plain notation would pad with zeros that are not among the known `digits`, or with very many.
fn text(decimal: &DBig, digits: usize) -> String {
    let magnitude = decimal.repr().exponent() + decimal.digits() as isize;
    if (-20..=digits as isize).contains(&magnitude) { decimal.to_string() } else { format!("{decimal:e}") }
}
