//! Tables. The converter's own handler knows no row headers or spans, and so puts values under the wrong heading.

use htmd::Element;
use htmd::element_handler::{Context, HandlerResult, Handlers};
use htmd::node::Node;

use crate::html::one_line;

/// A cell is repeated in each place that it spans, so these bound what a few bytes of HTML can become.
const MOST_SPANNED_COLUMNS: usize = 100;
const LONGEST_REPEAT: usize = 100;
/// A table with no headings that holds one of these lays out a page.
const NOT_IN_DATA: [&str; 5] = ["table", "pre", "h1", "h2", "h3"];

pub fn convert(handlers: &dyn Handlers, table: &Element) -> Option<HandlerResult> {
    let sections = ["thead", "tbody", "tfoot"].map(|tag| children(table.node, &[tag])).concat();
    let rows = || sections.iter().flat_map(|section| children(section, &["tr"]));
    let block = |node: &Node<'_>| handlers.walk_children_content(node, Context::BLOCK).trim().to_owned();
    let mut blocks: Vec<String> = children(table.node, &["caption"]).iter().map(block).collect();

    let is_misfit = |node: &Node<'_>| node.tag_name().is_some_and(|tag| NOT_IN_DATA.contains(&tag));
    let has_headings = rows().any(|row| !children(&row, &["th"]).is_empty());
    let is_layout = !has_headings && rows().any(|row| row.find(is_misfit).is_some());
    if is_layout || rows().all(|row| cells(&row).len() < 2) {
        blocks.extend(rows().flat_map(|row| cells(&row)).map(|cell| block(&cell)));
    } else {
        let grid = sections.iter().flat_map(|section| grid(handlers, section)).collect();
        blocks.push(markdown(grid, rows().next().is_some_and(|first| is_header(handlers, &first))));
    }
    blocks.retain(|block| !block.is_empty());
    Some(format!("\n\n{}\n\n", blocks.join("\n\n")).into())
}

fn children<'a>(node: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    let all = std::iter::successors(node.first_child(), Node::next_sibling);
    all.filter(|child| child.tag_name().is_some_and(|tag| tags.contains(&tag))).collect()
}

fn cells<'a>(row: &Node<'a>) -> Vec<Node<'a>> {
    children(row, &["td", "th"])
}

fn text(handlers: &dyn Handlers, cell: &Node<'_>) -> String {
    one_line(&handlers.walk_children_content(cell, Context::INLINE)).replace('|', r"\|")
}

fn is_header(handlers: &dyn Handlers, row: &Node<'_>) -> bool {
    row.parent().is_some_and(|section| section.tag_name() == Some("thead"))
        || children(row, &["td"]).iter().all(|cell| text(handlers, cell).is_empty())
}

/// The section's rows, with every cell in its own column.
fn grid(handlers: &dyn Handlers, section: &Node<'_>) -> Vec<Vec<String>> {
    // By column: a cell from above, and how many more rows it fills.
    let mut hanging = vec![(String::new(), 0); MOST_SPANNED_COLUMNS];
    let place = |row: &Node<'_>| {
        let (mut placed, cells) = (Vec::new(), cells(row));
        // A title across the whole table is said once.
        let is_title = cells.len() == 1 && hanging.iter().all(|(_, rows)| *rows == 0);
        for cell in &cells {
            while let Some((above, rows @ 1..)) = hanging.get_mut(placed.len()) {
                placed.push(above.clone());
                *rows -= 1;
            }
            let span = |name| cell.attr(name).and_then(|count| leading_number(&count)).unwrap_or(1);
            let (first, text) = (placed.len(), text(handlers, cell));
            let repeat = shortened(&text);
            let columns = if is_title && span("rowspan") == 1 { 1 } else { span("colspan") };
            placed.push(text);
            placed.resize(first.saturating_add(columns).min(MOST_SPANNED_COLUMNS).max(first + 1), repeat.clone());
            // A span of 0 goes to the end of the section.
            let below = (repeat, span("rowspan").wrapping_sub(1));
            hanging.iter_mut().take(placed.len()).skip(first).for_each(|column| column.clone_from(&below));
        }
        let end = hanging.iter().rposition(|(_, rows)| *rows > 0).map_or(0, |last| last + 1);
        for (above, rows) in hanging.iter_mut().take(end).skip(placed.len()) {
            placed.push(if *rows > 0 { above.clone() } else { String::new() });
            *rows = rows.saturating_sub(1);
        }
        placed
    };
    children(section, &["tr"]).iter().map(place).collect()
}

/// As a browser reads `2px`.
fn leading_number(text: &str) -> Option<usize> {
    text.trim().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn shortened(text: &str) -> String {
    match text.floor_char_boundary(LONGEST_REPEAT) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

fn markdown(mut rows: Vec<Vec<String>>, has_header: bool) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    if !has_header {
        rows.insert(0, Vec::new());
    }
    rows[0].resize(width, String::new());
    rows.insert(1, vec!["-".to_owned(); width]);
    let lines = rows.iter().filter(|row| !row.is_empty()).map(|row| format!("| {} |", row.join(" | ")));
    lines.collect::<Vec<_>>().join("\n")
}
