use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::read::{PAGE_BYTES, Position, read};
use crate::roots::Roots;
use crate::search::{Query, search};
use crate::{list::list, write::write};

const START: Position = Position { line: 1, skip: 0 };

fn tree(files: &[(&str, &str)]) -> (TempDir, Roots) {
    let dir = TempDir::new().unwrap();
    files.iter().for_each(|(name, content)| write(&dir.path().join(name), content, false).unwrap());
    let roots = Roots(vec![dir.path().into()]);
    (dir, roots)
}

fn within(dir: &TempDir, path: &str) -> String {
    Path::new(path).strip_prefix(dir).unwrap().display().to_string()
}

#[test]
fn paths_resolve_within_the_grants() {
    let one = Roots(vec!["/data".into()]);
    assert_eq!(one.resolve("./a/../b.txt").unwrap(), Path::new("/data/b.txt"));
    for outside in ["../b.txt", "/database/b.txt", "/data/../b.txt"] {
        assert!(one.resolve(outside).unwrap_err().message.ends_with("directories: /data"), "{outside}");
    }
    let two = Roots(vec!["/in".into(), "/out".into()]);
    assert!(two.resolve("b.txt").unwrap_err().message.ends_with("/in, /out"));
}

#[test]
fn pages_add_up_to_the_file() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..30 {
        let pieces = ["a", "é", "語", "\n", "\r\n"];
        let piece = |random: &mut fastrand::Rng| match random.usize(..5) {
            letter @ ..3 => {
                pieces[letter].repeat([1, PAGE_BYTES - 1, PAGE_BYTES, random.usize(..PAGE_BYTES)][random.usize(..4)])
            }
            end => pieces[end].to_owned(),
        };
        let content: String = (0..random.usize(..12)).map(|_| piece(&mut random)).collect();
        let (dir, _) = tree(&[("f", &format!("\u{feff}{content}"))]);
        let (mut text, mut next) = (String::new(), Some(START));
        while let Some(from) = next {
            let page = read(&dir.path().join("f"), from, random.u32(1..4)).unwrap();
            assert!(page.text.len() <= PAGE_BYTES);
            text += &page.text;
            next = page.next;
        }
        assert!(text == content.replace("\r\n", "\n"));
    }
}

#[test]
fn reading_says_what_is_wrong() {
    let (dir, _) = tree(&[("short", "a\n")]);
    fs::write(dir.path().join("latin1"), b"caf\xe9").unwrap();
    fs::write(dir.path().join("utf16"), b"\xff\xfea\0").unwrap();
    for (name, line, expected) in [
        ("short", 2, "ends before line 2"),
        ("latin1", 1, "not UTF-8"),
        ("utf16", 1, "UTF-16"),
        ("absent", 1, "does not exist"),
        ("", 1, "is a directory"),
    ] {
        let error = read(&dir.path().join(name), Position { line, skip: 0 }, 10).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn listing_filters_and_stays_out_of_git() {
    let (dir, roots) = tree(&[("a.md", ""), ("src/b.md", ""), ("src/c.rs", ""), (".git/d.md", "")]);
    let names = |recursive, glob| -> Vec<_> {
        let listing = list(&roots.walk(None, glob).unwrap(), recursive, None).unwrap();
        listing.entries.iter().map(|entry| within(&dir, &entry.path)).collect()
    };
    assert_eq!(names(false, None), [".git", "a.md", "src"]);
    assert_eq!(names(true, Some("*.md")), ["a.md", "src/b.md"]);
    assert_eq!(names(true, Some("src/*")), ["src/b.md", "src/c.rs"]);
    assert_eq!(names(false, Some("**/*.md")), ["a.md", "src/b.md"]);
    assert_eq!(names(true, Some("[bc].{md,rs}")), ["src/b.md", "src/c.rs"]);
    assert_eq!(names(true, Some("./*.md")), ["a.md"]);
    assert_eq!(names(true, Some("!*.md")), [".git", "src", "src/c.rs"]);
    assert!(roots.walk(None, Some("*.{md")).is_err() && roots.walk(None, Some(&"{a,b}".repeat(30))).is_err());
    assert!(roots.walk(None, Some("?.{x,{y,md}}")).unwrap().matches(Path::new("/é.md")));
}

#[test]
fn pages_of_a_listing_and_a_search_miss_nothing() {
    let (dir, roots) = tree(&[]);
    for index in 0..300 {
        let parent = dir.path().join(["a", "a/b", "a.b", "a-b"][index % 4]);
        fs::create_dir_all(&parent).unwrap();
        fs::write(parent.join(index.to_string()), "tea\nno\nTEA\ntea").unwrap();
    }
    let walk = roots.walk(None, None).unwrap();
    let first = list(&walk, true, None).unwrap();
    let second = list(&walk, true, first.next.as_deref()).unwrap();
    assert_eq!((first.entries.len(), second.entries.len(), second.next), (200, 104, None));

    let query = Query::new("Tea", false, false).unwrap();
    let pages = std::iter::successors(search(&walk, &query, None).ok(), |page| {
        search(&walk, &query, Some(page.next.as_ref()?)).ok()
    });
    let mut lines: Vec<_> = pages.flat_map(|page| page.matches).map(|found| (found.path, found.line)).collect();
    assert_eq!(lines.len(), 900);
    lines.dedup();
    assert_eq!(lines.len(), 900);
}

#[test]
fn searching_matches_lines_and_names_what_it_skipped() {
    let long = format!("{}needle{}", "語".repeat(999), "語".repeat(999));
    let (dir, roots) = tree(&[("a", "\u{feff}ÉTÉ (1)\r\nété\r\n"), ("binary", "été\0"), ("long", &long)]);
    let find = |text, regex, exact| {
        search(&roots.walk(None, None).unwrap(), &Query::new(text, regex, exact).unwrap(), None).unwrap()
    };
    let lines =
        |text, regex, exact| -> Vec<_> { find(text, regex, exact).matches.iter().map(|found| found.line).collect() };
    assert_eq!(lines("été", false, false), [1, 2]);
    assert_eq!(lines("été", false, true), [2]);
    assert_eq!(lines("(1", false, false), [1]);
    assert_eq!(lines(r"^É.*\)$", true, true), [1]);
    let found = find("needle", false, false);
    assert!(found.matches[0].text.contains("needle") && found.matches[0].text.len() < 400);
    assert_eq!(within(&dir, &found.skipped[0]), "binary");
}

#[test]
fn a_line_too_long_to_search_costs_only_its_file() {
    let (dir, roots) = tree(&[("a", "ΟΔΟΣΗΜΑΝΣΗ tea"), ("b", &"x".repeat(3 << 20))]);
    let find = |text, regex| search(&roots.walk(None, None).unwrap(), &Query::new(text, regex, false).unwrap(), None);
    let found = find("te+a", true).unwrap();
    assert_eq!((found.matches.len(), within(&dir, &found.skipped[0])), (1, "b".into()));
    assert_eq!(find("ΟΔΟΣ", false).unwrap().matches.len(), 1);
}

#[test]
fn writing_replaces_only_when_asked() {
    let (dir, _) = tree(&[("notes/a", "old")]);
    let path = dir.path().join("notes/a");
    assert!(write(&path, "new", false).unwrap_err().message.contains("overwrite"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    write(&path, "new", true).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(fs::read_dir(dir.path().join("notes")).unwrap().count(), 1);
    assert!(write(&dir.path().join("notes"), "", true).unwrap_err().message.contains("directory"));
}
