use toolcell_sdk::{ErrorKind, testing};

use super::*;

fn serve(content_type: &'static str, body: impl Into<Vec<u8>>) {
    let body = body.into();
    testing::serve(move |request| {
        Ok(Response::new(request, 200, body.clone()).with_header("Content-Type", content_type))
    });
}

fn page() -> Result<Page> {
    fetch("https://example.com/docs/page", 0, 1000)
}

#[test]
fn keeps_the_content_and_drops_the_rest() {
    serve(
        "text/html",
        "<title>A\n title</title><style>p{}</style><h1>Tea</h1><script>alert(1)</script>\
         <p>See<a href='../a (b)'> this </a>or <a href='#top'>that</a>.<img src='data:,x'><img alt=Pot src=pot.png></p>\
         <ul><li>one</ul><pre>let <a href=x>x</a>;</pre>",
    );
    let page = page().unwrap();
    assert_eq!(page.title.as_deref(), Some("A title"));
    assert_eq!(
        page.content,
        "# Tea\n\nSee [this](https://example.com/a%20%28b%29) or that.![Pot](https://example.com/docs/pot.png)\n\n\
         - one\n\n```\nlet x;\n```"
    );
}

#[test]
fn each_cell_stays_under_its_heading() {
    for (rows, expected) in [
        ("<tr><th>Plan<th>Price<tr><th scope=row>Basic<td>1|0", "| Plan | Price |\n| - | - |\n| Basic | 1\\|0 |"),
        ("<tr><th>Capital<td>Paris<tr><th>Money<td>Euro", "|  |  |\n| - | - |\n| Capital | Paris |\n| Money | Euro |"),
        ("<tr><td><th>2025<tr><td>Sales<td>1<br>2", "|  | 2025 |\n| - | - |\n| Sales | 1 2 |"),
        (
            "<caption>Towns</caption><tr><th colspan=3>All<tr><td rowspan=2>FR<td>Lyon<td rowspan=0>big<tr><td>Nice\
             <tr><td colspan=2>none<tr><td>x",
            "Towns\n\n| All |  |  |\n| - | - | - |\n| FR | Lyon | big |\n| FR | Nice | big |\n| none | none | big |\n| x |  | big |",
        ),
        (
            "<tfoot><tr><td colspan=2px>All<td>9</tfoot><thead><tr><th>Plan<th>Price<th>Seats<tbody><tr><td><h3>Basic</h3><td><td>5",
            "| Plan | Price | Seats |\n| - | - | - |\n| Basic |  | 5 |\n| All | All | 9 |",
        ),
        ("<tr><td>Menu<td><h1>News</h1><p>Tea", "Menu\n\n# News\n\nTea"),
    ] {
        serve("text/html", format!("<table>{rows}</table>"));
        assert_eq!(page().unwrap().content, expected);
    }
}

#[test]
fn no_cell_is_lost_whatever_the_spans() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut html = "<table><tr>".to_owned();
        for number in 0..12 {
            let [rows, columns] =
                [(); 2].map(|()| random.choice(["1", "1", "2", "3", "0", "x", "99999999999"]).unwrap());
            html += &format!("<td rowspan={rows} colspan={columns}>c{number}.{}", ["", "<tr>"][random.usize(..2)]);
        }
        serve("text/html", html.clone());
        let content = fetch("https://example.com", 0, 200_000).unwrap().content;
        assert!((0..12).all(|number| content.contains(&format!("c{number}."))), "{html}");
    }
}

#[test]
fn raised_and_struck_text_keeps_its_meaning() {
    serve("text/html", "10<sup>6</sup> 2<sup>n+1</sup> H<sub>2</sub>O <del>$99 </del>$50<sup><a href=#n>[1]</a></sup>");
    assert_eq!(page().unwrap().content, r"10^(6) 2^(n+1) H_(2)O ~~\$99~~ \$50\[1\]");
}

#[test]
fn links_start_at_the_pages_base() {
    serve("text/html", "<base href='//cdn.example.com/v2/'><a href='x?a=1&amp;b=2'>x</a>");
    assert_eq!(page().unwrap().content, "[x](https://cdn.example.com/v2/x?a=1&b=2)");
}

#[test]
fn reads_the_declared_encoding() {
    for (content_type, body) in [
        ("text/html", &b"caf\xc3\xa9"[..]),
        ("text/html", b"\xef\xbb\xbfcaf\xc3\xa9\r\n"),
        ("text/html; charset=\"ISO-8859-1\"", b"<meta charset=utf-8>caf\xe9"),
        ("text/html", b"<meta charset=windows-1252>caf\xe9"),
        ("text/html", b"<meta http-equiv=Content-Type content='text/html; charset=latin1'>caf\xe9"),
        ("text/html", b"<div></div><meta charset=windows-1252>caf\xe9"),
        ("text/plain", b"\xff\xfec\0a\0f\0\xe9\0"),
    ] {
        serve(content_type, body);
        assert_eq!(page().unwrap().content, "café", "{content_type} {body:?}");
    }
}

#[test]
fn parts_add_up_to_the_page() {
    serve("application/json", "\"नमस्ते\"");
    let first = fetch("https://example.com", 0, 5).unwrap();
    let second = fetch("https://example.com", first.next_start.unwrap(), 3).unwrap();
    assert_eq!((first.content + &second.content, second.next_start), ("\"नमस्ते\"".into(), None));
    assert_eq!(fetch("https://example.com", 9, 5).unwrap_err().kind, ErrorKind::InvalidArguments);
}

#[test]
fn says_what_it_cannot_read() {
    serve("application/pdf", "%PDF");
    assert!(page().unwrap_err().message.contains("application/pdf"));
    assert_eq!(fetch("file:///notes.txt", 0, 1).unwrap_err().kind, ErrorKind::InvalidArguments);
    serve("text/html", "<div>".repeat(1000));
    assert!(page().unwrap_err().message.contains("deep"));
}
