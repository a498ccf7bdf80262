//! Overwrites secrets in bytes that a guest is about to read.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use regex::bytes::{Regex, RegexBuilder};

/// The longest escape of one byte: an entity such as `&#x0002f;` or `&percnt;`.
const LONGEST_ESCAPE: usize = 12;
// Each is a pattern for what may part a secret, and the most bytes that it matches.
/// Base64 is often wrapped, and may then be put in JSON.
const LINE_BREAK: (&str, usize) = (r"(?:[\r\n]|\\[rn]){0,2}", 4);
/// UTF-16 and UTF-32.
const WIDE_PADDING: (&str, usize) = (r"\x00{1,3}", 3);

/// Finds whole secrets alone. If it masked parts, a guest could have its guesses echoed and learn a letter at a time.
#[derive(Clone)]
pub(super) struct Mask {
    patterns: Arc<[Regex]>,
    longest: usize,
}

impl Mask {
    pub fn new(secrets: &[String]) -> Result<Self, regex::Error> {
        let forms: BTreeSet<Form> = secrets.iter().flat_map(|secret| forms(secret)).collect();
        let compile = |form: &Form| RegexBuilder::new(&form.pattern).unicode(false).case_insensitive(true).build();
        Ok(Self {
            patterns: forms.iter().map(compile).collect::<Result<_, _>>()?,
            longest: forms.iter().map(|form| form.longest).max().unwrap_or(1),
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
    pattern: String,
    /// The most bytes that it matches.
    longest: usize,
}

impl Form {
    /// The text, with a gap allowed after every so many characters.
    fn new(text: &str, every: usize, (gap, longest_gap): (&str, usize)) -> Self {
        let spelt: Vec<String> = text.chars().map(spellings).collect();
        let runs: Vec<String> = spelt.chunks(every).map(<[String]>::concat).collect();
        let length = |byte: u8| if byte.is_ascii_alphanumeric() { 1 } else { LONGEST_ESCAPE };
        Self { pattern: runs.join(gap), longest: text.bytes().map(length).sum::<usize>() + runs.len() * longest_gap }
    }
}

/// A secret as it is, and as it is sent in a header or a query, in wide characters and in base64.
fn forms(secret: &str) -> Vec<Form> {
    let in_query: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut forms = vec![Form::new(secret, 1, ("", 0))];
    for text in [secret, &in_query] {
        forms.push(Form::new(text, 1, WIDE_PADDING));
        // Base64 goes by groups of three bytes, and the secret may start anywhere in one. A short run would match by chance.
        for rest in (0..3).filter_map(|start| text.as_bytes().get(start..)).filter(|rest| rest.len() >= 6) {
            let encoded =
                [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|it| it.encode(&rest[..rest.len() / 3 * 3]));
            forms.extend(encoded.map(|text| Form::new(&text, 4, LINE_BREAK)));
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
        for (prefix, line_break) in [("", "\n"), ("a", "\r\n"), ("ab", r"\n")] {
            let encoded = BASE64_STANDARD.encode(format!("{prefix}{secret}!"));
            assert!(mask.finds([&encoded[..12], line_break, &encoded[12..]].concat().as_bytes()));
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
