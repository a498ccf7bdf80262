//! Turns HTML into Markdown whose links work outside the page.

use encoding_rs::{Encoding, UTF_8};
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use toolcell_sdk::http::Url;
use toolcell_sdk::{Error, Result};

/// The converter recurses, and a guest's stack is small.
const MAX_DEPTH: usize = 400;
const NOT_CONTENT: [&str; 8] = ["head", "title", "script", "style", "template", "svg", "iframe", "select"];

/// The title and the body. `encoding` is the server's word, which outranks the page's own.
pub fn to_markdown(bytes: &[u8], encoding: Option<&'static Encoding>, url: &Url) -> Result<(Option<String>, String)> {
    // With scripting off, what is in <noscript> is parsed as the content that it is for us.
    let parser = HtmlToMarkdown::builder().scripting_enabled(false).build();
    let parse = |encoding: &'static Encoding| parser.html_to_tree(&encoding.decode(bytes).0);
    let mut tree = parse(encoding.unwrap_or(UTF_8))?;
    if let Some(declared) = declared_encoding(&tree.root()).filter(|&declared| encoding.is_none() && declared != UTF_8)
    {
        tree = parse(declared)?;
    }

    let root = tree.root();
    let title = in_head(&root, "title").find_map(|title| Some(one_line(&title.first_child()?.text()?)));
    let base = in_head(&root, "base").find_map(|base| url.join(&base.attr("href")?).ok());
    let markdown = converter(base.unwrap_or_else(|| url.clone()))
        .convert(&tree)
        .map_err(|_| Error::failed(format_args!("the page nests its elements more than {MAX_DEPTH} deep")))?;
    Ok((title, markdown))
}

fn in_head<'a>(root: &Node<'a>, tag: &'a str) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let first = root.find(|node| node.tag_name() == Some("head")).and_then(|head| head.first_child());
    std::iter::successors(first, Node::next_sibling).filter(move |node| node.tag_name() == Some(tag))
}

fn declared_encoding(root: &Node<'_>) -> Option<&'static Encoding> {
    let named_by = |meta: &Node<'_>| match meta.attr("charset") {
        Some(label) => Encoding::for_label_no_replacement(label.as_bytes()),
        None => meta.attr("http-equiv").and_then(|_| crate::charset(&meta.attr("content")?)),
    };
    // A stray tag before it ends the head early.
    let declared = named_by(&root.find(|node| node.tag_name() == Some("meta") && named_by(node).is_some())?);
    // A page that could be read this far is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

fn converter(base: Url) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NOT_CONTENT.to_vec())
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| link(handlers, element, &base))
        .add_handler(vec!["table"], crate::table::convert)
        .add_handler(vec!["sup", "sub", "del", "s", "strike"], marked)
        .build()
}

/// Text that means something else without its mark: `10^(6)` is not 106, and a struck price is not the price.
fn marked(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let (before, text, after) = padding(&content);
    let marked = match element.tag {
        _ if text.is_empty() => return Some(content.into()),
        "del" | "s" | "strike" => format!("~~{text}~~"),
        // A footnote has brackets of its own.
        _ if text.trim_start_matches('\\').starts_with('[') => text.to_owned(),
        "sup" => format!("^({text})"),
        _ => format!("_({text})"),
    };
    Some(format!("{before}{marked}{after}").into())
}

/// The white space at the start, the text, and the white space at the end.
fn padding(text: &str) -> (&str, &str, &str) {
    let (before, rest) = text.split_at(text.len() - text.trim_start().len());
    let (inner, after) = rest.split_at(rest.trim_end().len());
    (before, inner, after)
}

/// A link or an image, made absolute. One that leads to no other page, as `#top` or `data:`, is left as its text.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let (mark, target, text) = match element.tag {
        "img" => ("!", element.node.attr("src"), one_line(&element.node.attr("alt")?).replace(['[', ']'], "")),
        _ => ("", element.node.attr("href"), handlers.walk_children_content(element.node, element.context)),
    };
    let target =
        target.filter(|target| !target.starts_with('#') && !element.context.literal && !text.trim().is_empty());
    let address = match target {
        Some(target) if target.starts_with("mailto:") => one_line(&target).replace(' ', "%20"),
        Some(target) if let Ok(url) = base.join(&target) => url.to_string(),
        _ => return Some(text.into()),
    };
    let (before, _, after) = padding(&text);
    let address = address.replace('(', "%28").replace(')', "%29");
    Some(format!("{before}{mark}[{}]({address}){after}", one_line(&text)).into())
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
