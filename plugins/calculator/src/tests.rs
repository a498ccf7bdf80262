use toolcell_sdk::ErrorKind;

use super::calculate;

#[test]
fn exact_results() {
    for (expression, expected) in [
        ("0.1 + 0.2", "0.3"),
        ("1/3 * 3", "1"),
        ("(1250.50 * 18 / 100) + 2^10", "1249.09"),
        ("2^100", "1267650600228229401496703205376"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("2 ** -3", "0.125"),
        ("10 - 2 - 3", "5"),
        ("6 × 7 ÷ 2 − 1", "20"),
        (".5 + 5. + 1.5e3 + 1E-2", "1505.51"),
        ("1e-40", "1e-40"),
        ("0^0", "1"),
        ("(-1)^1000001", "-1"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("round(1234, -2)", "1200"),
        ("round(100/3, 2)", "33.33"),
        ("floor(-1.5) + ceil(1.2) + abs(-3)", "3"),
        ("mod(-7, 3)", "2"),
        ("mod(2^1000, 7)", "2"),
        ("MAX(1,2,3) - min(4, 0.5)", "2.5"),
        ("max(100, 250) + mod(450,360) + min(1000,250) + min(.5,100)", "590.5"),
        ("factorial(20)", "2432902008176640000"),
        ("factorial(0)", "1"),
        ("sqrt(2.25) + sqrt(1/9) * 3", "2.5"),
        ("log10(0.001) + log2(1024)", "7"),
        ("sin(0) + cos(0) + ln(1) + exp(0) + acos(1)", "2"),
    ] {
        let answer = calculate(expression).unwrap();
        assert_eq!((answer.result.as_str(), answer.exact), (expected, true), "{expression}");
    }
}

#[test]
fn rounded_results_say_so() {
    for (expression, expected) in [
        ("2/3", "0.666666666666666666666666666667"),
        ("sqrt(2)", "1.41421356237309504880168872421"),
        ("2^0.5", "1.41421356237309504880168872421"),
        ("pi", "3.14159265358979323846264338328"),
        ("4 * atan(1)", "3.14159265358979323846264338328"),
        ("ln(2)", "0.693147180559945309417232121458"),
        ("(1 + 1e-200)^1e200", "2.71828182845904523536028747135"),
        ("8^(1/3)", "2"),
        ("floor(sqrt(2)^2)", "2"),
        ("sqrt(2)^2 - 2", "0"),
        ("pi + 1e50 - 1e50", "3.14159265358979323846264338328"),
        ("sin(pi)", "0"),
        ("exp(1e-200)", "1"),
        ("ln(1 + 1e-200)", "1e-200"),
        ("cos(pi/3)", "0.5"),
        ("1e40/3", "3.33333333333333333333333333333e39"),
    ] {
        let answer = calculate(expression).unwrap();
        assert_eq!((answer.result.as_str(), answer.exact), (expected, false), "{expression}");
    }
    assert_eq!(calculate("4/6").unwrap().fraction.as_deref(), Some("2/3"));
    assert_eq!(calculate("pi").unwrap().fraction, None);
}

#[test]
fn mistakes_are_named() {
    let deep = "(".repeat(5000);
    for (expression, expected) in [
        ("1/0", "division by zero"),
        ("0^-1", "division by zero"),
        ("mod(1, 0)", "division by zero"),
        ("2 +", "expected a number at the end"),
        ("(2", "`)`"),
        ("2 (3)", "at character 3"),
        ("1,000", "thousands"),
        ("max(1,000, 5)", "thousands"),
        ("max(1,250, 980)", "thousands"),
        ("min(7, 1,25,500.5)", "thousands"),
        ("pi + 1e100 - 1e100", "too few digits"),
        ("18%", "x / 100"),
        ("1.2.3", "not a number"),
        ("x + 1", "no variables"),
        ("log(3)", "log10(x)"),
        ("sqrt(-1)", "no real value"),
        ("ln(0)", "no real value"),
        ("asin(2)", "no real value"),
        ("tan(pi/2)", "right angle"),
        ("(-8)^0.5", "negative"),
        ("factorial(1.5)", "whole number"),
        ("9^9^9", "out of range"),
        ("0.1^1e9", "out of range"),
        ("1e999999999999", "out of range"),
        ("1e9999 * 1e9999", "out of range"),
        ("factorial(1e9)", "out of range"),
        ("sin(1e500)", "angle"),
        (&deep, "nested"),
        (&"-".repeat(5000), "nested"),
    ] {
        let error = calculate(expression).unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidArguments);
        assert!(error.message.contains(expected), "{expression}: {error}");
    }
}

#[test]
fn agrees_with_integer_arithmetic() {
    fn expression(random: &mut fastrand::Rng, depth: u8) -> (String, i128) {
        if depth == 0 {
            let number = random.i128(-99..100);
            return (number.to_string(), number);
        }
        let [(a, x), (b, y), (c, z)] = [(); 3].map(|()| expression(random, depth - 1));
        match random.u8(..3) {
            0 => (format!("({a} + {b} * {c})"), x + y * z),
            1 => (format!("({a} - {b} - {c})"), x - y - z),
            _ => (format!("({a} / 7 * {b} * 7 - {c})"), x * y - z),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let (text, value) = expression(&mut random, 3);
        assert_eq!(calculate(&text).unwrap().result, value.to_string(), "{text}");
    }
}

#[test]
fn any_text_is_answered_or_refused() {
    let pieces: Vec<_> =
        "0 1 .5 1e9 1e-99 pi - + * / ^ ( ) ) , é e sqrt( ln( exp( tan( acos( mod( round( log2(".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(2);
    let mut answered = 0;
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        match calculate(&text) {
            Ok(answer) => answered += usize::from(answer.result.parse::<f64>().is_ok()),
            Err(error) => assert_eq!(error.kind, ErrorKind::InvalidArguments),
        }
    }
    assert!(answered > 1000, "{answered}");
}
