//! Reads, lists, searches and writes files in the granted directories.

mod list;
mod pattern;
mod read;
mod roots;
mod search;
mod write;

use toolcell_sdk::{Result, needs, tool};

use roots::Roots;

needs! { "dirs": [{"guest": "/data", "write": true}] }

/// Lists files and directories with their sizes. Call it with no arguments to see what there is.
#[tool(read_only)]
fn list_files(
    /// The directory to list. By default, every directory that this tool can reach.
    path: Option<String>,
    /// Also list what is in the subdirectories.
    #[serde(default)]
    recursive: bool,
    /// Only names that match this pattern, such as `*.md`, `*.{md,txt}` or `src/**/*.rs`.
    glob: Option<String>,
    /// To get the next page: the `next` of the one before.
    cursor: Option<String>,
) -> Result<list::Listing> {
    list::list(&Roots::granted()?.walk(path.as_deref(), glob.as_deref())?, recursive, cursor.as_deref())
}

/// Reads a text file. A long one comes in pages.
#[tool(read_only)]
fn read_file(
    /// The file, as `list_files` shows it.
    path: &str,
    /// The first line to read, counting from 1.
    #[serde(default = "first_line")]
    #[schemars(range(min = 1))]
    line: u32,
    /// Bytes of that line to skip. Needed only when the `next` of a page has it.
    #[serde(default)]
    skip: u32,
    /// The most lines to read.
    #[serde(default = "page_lines")]
    #[schemars(range(min = 1))]
    max_lines: u32,
) -> Result<read::Page> {
    read::read(&Roots::granted()?.resolve(path)?, read::Position { line, skip }, max_lines)
}

/// Finds the lines that hold a text, in a file or in all files under a directory.
#[tool(read_only)]
fn search_files(
    /// The text to find.
    #[schemars(length(min = 1, max = 1000))]
    query: &str,
    /// The file or directory to search. By default, everything that this tool can reach.
    path: Option<String>,
    /// Only files whose names match this pattern, such as `*.md`, `*.{md,txt}` or `src/**/*.rs`.
    glob: Option<String>,
    /// Read `query` as a regular expression.
    #[serde(default)]
    regex: bool,
    /// Tell capital letters from small ones.
    #[serde(default)]
    case_sensitive: bool,
    /// To get the next page: the `next` of the one before.
    cursor: Option<String>,
) -> Result<search::Found> {
    let walk = Roots::granted()?.walk(path.as_deref(), glob.as_deref())?;
    search::search(&walk, &search::Query::new(query, regex, case_sensitive)?, cursor.as_deref())
}

/// Writes a text file, and makes its directory if needed. If the write fails, an existing file stays as it was.
#[tool]
fn write_file(
    /// The file, in a directory that `list_files` shows.
    path: &str,
    /// The whole text of the file.
    content: &str,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
) -> Result<String> {
    let path = Roots::granted()?.resolve(path)?;
    write::write(&path, content, overwrite)?;
    Ok(format!("Wrote {} bytes to {}.", content.len(), path.display()))
}

fn first_line() -> u32 {
    1
}

fn page_lines() -> u32 {
    1000
}

#[cfg(test)]
mod tests;
