//! Overwrites secrets in bytes that a guest is about to read.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use regex::bytes::{Regex, RegexBuilder};

/// The longest escape of one byte: an entity such as `&#x0002f;` or `&percnt;`.
const LONGEST_ESCAPE: usize = 12;
// Each is a pattern for what may come between two characters, and how many bytes of it to allow for each.
/// Base64 is often wrapped and indented, and then put in JSON, XML or a URL.
const WRAPPING: (&str, usize) = (r"(?:\s|\\[rnt]|&#1[03];|&#x[ad];|%0[ad]|%20)*", 2);
/// UTF-16 and UTF-32.
const WIDE_PADDING: (&str, usize) = (r"\x00{1,3}", 3);
/// Enough for the patterns of a token of several kilobytes.
const PATTERN_BYTES: usize = 128 << 20;

/// Finds whole secrets alone. If it masked parts, a guest could have its guesses echoed and learn a letter at a time.
#[derive(Clone)]
pub(super) struct Mask {
    patterns: Arc<[Regex]>,
    longest: usize,
}

impl Mask {
    pub fn new(secrets: &[String]) -> Result<Self, regex::Error> {
        let forms: Vec<BTreeSet<Form>> = secrets.iter().map(|secret| forms(secret)).collect();
        let compile = |forms: &BTreeSet<Form>| {
            // The longest first, as the first that matches is taken.
            let any = Vec::from_iter(forms.iter().rev().map(|form| form.pattern.as_str())).join("|");
            let mut builder = RegexBuilder::new(&any);
            builder
                .unicode(false)
                .case_insensitive(true)
                .size_limit(PATTERN_BYTES)
                .dfa_size_limit(PATTERN_BYTES)
                .build()
        };
        Ok(Self {
            patterns: forms.iter().map(compile).collect::<Result<_, _>>()?,
            longest: forms.iter().flatten().map(|form| form.longest).max().unwrap_or(1),
        })
    }

    pub fn finds(&self, bytes: &[u8]) -> bool {
        self.patterns.iter().any(|pattern| pattern.is_match(bytes))
    }

    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = bytes.to_vec();
        self.overwrite(bytes, &mut masked);
        masked
    }

    /// Keeps the length, so that `Content-Length` stays true.
    fn overwrite(&self, original: &[u8], masked: &mut [u8]) {
        for pattern in self.patterns.iter() {
            let overlapping =
                std::iter::successors(pattern.find(original), |last| pattern.find_at(original, last.start() + 1));
            overlapping.for_each(|found| masked[found.range()].fill(b'*'));
        }
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { mask: self.clone(), original: Vec::new(), masked: Vec::new() }
    }
}

/// One way in which a secret can come back.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    /// The most bytes that it is sure to be found in, when they come in chunks.
    longest: usize,
    pattern: String,
}

impl Form {
    fn new(text: &str, (gap, gap_bytes): (&str, usize)) -> Self {
        let length = |byte: u8| gap_bytes + if byte.is_ascii_alphanumeric() { 1 } else { LONGEST_ESCAPE };
        Self { longest: text.bytes().map(length).sum(), pattern: Vec::from_iter(text.chars().map(spellings)).join(gap) }
    }
}

/// A secret as it is, and as it is sent in a header or a query, in wide characters and in base64.
fn forms(secret: &str) -> BTreeSet<Form> {
    let in_query: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut forms = BTreeSet::from([Form::new(secret, ("", 0))]);
    for text in [secret, &in_query] {
        forms.insert(Form::new(text, WIDE_PADDING));
        // Base64 goes by groups of three bytes, and the secret may start anywhere in one. A short run would match by chance.
        for rest in (0..3).filter_map(|start| text.as_bytes().get(start..)).filter(|rest| rest.len() >= 6) {
            let encoded =
                [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|it| it.encode(&rest[..rest.len() / 3 * 3]));
            forms.extend(encoded.map(|text| Form::new(&text, WRAPPING)));
        }
    }
    forms
}

/// A pattern for one character. Libraries differ in which characters they escape for a URL, JSON or HTML, so each
/// may be in any spelling.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.into();
    }
    let bytes = |prefix: &str| c.to_string().bytes().map(|byte| format!("{prefix}{byte:02x}")).collect::<String>();
    let (plain, in_url, code) = (bytes(r"\x"), bytes("%(?:25)?"), u32::from(c));
    let plus = if c == ' ' { r"|\+|%2b" } else { "" };
    format!(
        r"(?:{in_url}|\\{{1,2}}u{code:04x}|&#0{{0,3}}{code};|&#x0{{0,3}}{code:x};|&[a-z]{{2,8}};|\\{{0,3}}{plain}{plus})"
    )
}

/// Masks a body whose chunks may part a secret anywhere.
pub(super) struct MaskedStream {
    mask: Mask,
    /// The bytes held back, as they came and as they will leave.
    original: Vec<u8>,
    masked: Vec<u8>,
}

impl MaskedStream {
    /// Always holds back the same amount: holding only what looks like a secret's start would show what does.
    pub fn push(&mut self, chunk: &[u8]) -> Bytes {
        self.original.extend_from_slice(chunk);
        self.masked.extend_from_slice(chunk);
        self.mask.overwrite(&self.original, &mut self.masked);
        let settled = (self.masked.len() + 1).saturating_sub(self.mask.longest);
        self.original.drain(..settled);
        let held = self.masked.split_off(settled);
        std::mem::replace(&mut self.masked, held).into()
    }

    pub fn finish(self) -> Bytes {
        self.masked.into()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    #[test]
    fn each_usual_spelling_is_masked() {
        let secret = "sk/live+Key 42=&x";
        let mask = Mask::new(&[secret.to_owned()]).unwrap();
        for echo in [
            "SK/LIVE+KEY 42=&X",
            r"sk\/live+Key 42=&x",
            "sk%2flive%2BKey+42%3D%26x",
            "sk%2Flive%2BKey%2042%3D%26x",
            "sk/live%2BKey%2042%3D%26x",
            "sk%252Flive%252BKey%2B42%253D%2526x",
            r"sk/live\u002BKey 42\u003d\u0026x",
            "sk&#x2F;live&#43;Key 42=&amp;x",
        ] {
            assert_eq!(mask.apply(format!("<{echo}>").as_bytes()), format!("<{}>", "*".repeat(echo.len())).as_bytes());
        }
        for prefix in ["", "a", "ab"] {
            assert!(mask.finds(BASE64_STANDARD.encode(format!("{prefix}{secret}!")).as_bytes()));
        }
        for (prefix, line_break) in
            [("", "\n"), ("a", "\r\n"), ("ab", r"\n"), ("", "\n  "), ("", "&#13;\n"), ("", "%0A")]
        {
            let encoded = BASE64_STANDARD.encode(format!("{prefix}{secret}!"));
            assert!(mask.finds([&encoded[..14], line_break, &encoded[14..]].concat().as_bytes()));
        }
        assert!(mask.finds(&Vec::from_iter(secret.encode_utf16().flat_map(u16::to_le_bytes))));
        assert!(mask.finds(&Vec::from_iter(secret.chars().flat_map(|c| u32::from(c).to_be_bytes()))));
        assert!(!mask.finds(&secret.as_bytes()[1..]));
    }

    #[test]
    fn a_long_token_is_masked_in_wrapped_base64_that_comes_in_chunks() {
        let mut random = fastrand::Rng::with_seed(2);
        let secret: String = (0..4096).map(|n| if n % 32 == 0 { '-' } else { random.alphanumeric() }).collect();
        let encoded = BASE64_STANDARD.encode(&secret).into_bytes();
        let wrapped = encoded.chunks(76).collect::<Vec<_>>().join(&b"\r\n"[..]);
        let mut stream = Mask::new(&[secret]).unwrap().stream();
        let mut seen: Vec<u8> = wrapped.chunks(1000).flat_map(|chunk| stream.push(chunk)).collect();
        seen.extend(stream.finish());
        assert!(seen[..seen.len() - 4].iter().all(|&byte| byte == b'*'));
    }

    #[test]
    fn chunks_are_masked_as_the_whole_would_be() {
        let mut random = fastrand::Rng::with_seed(1);
        let word = |random: &mut fastrand::Rng, length| (0..length).map(|_| random.char('a'..='b')).collect::<String>();
        for _ in 0..300 {
            let secrets = [word(&mut random, 3), word(&mut random, 7)];
            let body = [word(&mut random, 20), secrets[1].clone(), word(&mut random, 20)].concat();
            let mask = Mask::new(&secrets).unwrap();

            let mut stream = mask.stream();
            let mut seen: Vec<u8> =
                body.as_bytes().chunks(random.usize(1..12)).flat_map(|chunk| stream.push(chunk)).collect();
            seen.extend(stream.finish());

            assert_eq!(seen, mask.apply(body.as_bytes()));
            assert_eq!(&seen[20..27], b"*******");
        }
    }
}
