//! The tests inside a Rust source file, which cannot be swapped by file and are compared by text.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::outline::Language;

/// Brackets deeper than this are neither searched nor compared.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InlineTest {
    /// The modules around it in this file, and its function: `tests::adds`.
    pub name: String,
    /// Its attributes and body, whatever their layout and comments.
    pub text: String,
}

/// Source that cannot be split into tokens has none.
pub(crate) fn inline_tests(rust_source: &str) -> Vec<InlineTest> {
    items(rust_source).tests
}

/// The imports, functions, macros and constants that stand beside the tests in a test module.
pub(crate) fn inline_helpers(test_module: &str) -> Vec<String> {
    items(test_module).others
}

/// The examples in doc comments, each by the name that ends its test's id: `total (doctest)`.
pub(crate) fn doctests(rust_source: &str) -> Vec<InlineTest> {
    let (mut found, mut text, mut inside) = (Vec::new(), String::new(), false);
    for line in rust_source.lines().map(str::trim) {
        if let Some(doc) = line.strip_prefix("///") {
            let is_fence = doc.trim_start().starts_with("```");
            text.extend(doc.split_whitespace().filter(|_| inside || is_fence));
            inside ^= is_fence;
        } else if !text.is_empty() && !line.starts_with('#') {
            let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            let keywords = "pub crate super in const static async unsafe fn struct enum trait type mod macro_rules";
            let is_name =
                |word: &&str| !word.is_empty() && !keywords.split(' ').any(|k| k == *word);
            let name = words.into_iter().find(is_name).unwrap_or_default();
            found.push(InlineTest {
                name: format!("{name} (doctest)"),
                text: std::mem::take(&mut text),
            });
            inside = false;
        }
    }
    found
}

/// The lines of the tests that stand among a file's code, and that no id tells apart: Python's
/// doctests, vitest's in-source tests, and the examples in a Rust module's own docs.
pub(crate) fn example_lines<'a>(path: &str, source: &'a str) -> Vec<&'a str> {
    let (lines, mut inside) = (source.lines().map(str::trim), false);
    match Language::of(path) {
        Some(Language::Python) => {
            let is_example = |line: &&str| {
                let is_part = line.starts_with(">>>") || (inside && !line.is_empty());
                inside = is_part && !line.ends_with("\"\"\"") && !line.ends_with("'''");
                is_part && !line.trim_matches(['"', '\'']).is_empty()
            };
            lines.filter(is_example).collect()
        }
        Some(Language::JavaScript) => {
            lines.skip_while(|line| !line.contains("import.meta.vitest")).collect()
        }
        Some(Language::Rust) => {
            let is_example = |line: &&str| {
                let is_fence = line.trim_start().starts_with("```");
                inside ^= is_fence;
                inside
            };
            lines.filter_map(|line| line.strip_prefix("//!")).filter(is_example).collect()
        }
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Items {
    tests: Vec<InlineTest>,
    others: Vec<String>,
}

fn items(rust_source: &str) -> Items {
    let mut found = Items::default();
    if let Ok(tokens) = rust_source.parse() {
        search(tokens, "", 0, &mut found);
    }
    found
}

fn plain(item: &[TokenTree]) -> String {
    let mut text = String::new();
    write_plain(item.iter().cloned().collect(), 0, &mut text);
    text
}

fn search(tokens: TokenStream, module: &str, depth: usize, found: &mut Items) {
    let mut item = Vec::new();
    for token in tokens {
        item.push(token.clone());
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ';' => {
                found.others.push(plain(&item));
                item.clear();
            }
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                if let Some(function) = name_after(&item, "fn") {
                    if item.iter().any(is_test_attribute) {
                        let name = format!("{module}{function}");
                        found.tests.push(InlineTest { name, text: plain(&item) });
                    } else {
                        found.others.push(plain(&item));
                    }
                } else if depth < MAX_DEPTH {
                    // Other braces may be a macro's, such as `proptest!`, with tests inside.
                    let inner = name_after(&item, "mod").map(|name| format!("{module}{name}::"));
                    found.others.push(plain(&item[..item.len() - 1]));
                    search(body.stream(), inner.as_deref().unwrap_or(module), depth + 1, found);
                }
                item.clear();
            }
            _ => {}
        }
    }
    // The fields of a constant, or the body of a macro, end in no mark.
    found.others.extend((!item.is_empty()).then(|| plain(&item)));
}

fn name_after(item: &[TokenTree], keyword: &str) -> Option<String> {
    item.windows(2).find_map(|pair| match pair {
        [TokenTree::Ident(word), TokenTree::Ident(name)] if word == keyword => {
            Some(name.to_string())
        }
        _ => None,
    })
}

/// The last word of an attribute's path: `test` for `#[tokio::test(start_paused = true)]`.
fn attribute_name(token: &TokenTree) -> Option<String> {
    let TokenTree::Group(group) = token else { return None };
    let is_path = |token: &TokenTree| match token {
        TokenTree::Punct(mark) => mark.as_char() == ':',
        other => matches!(other, TokenTree::Ident(_)),
    };
    let last = group.stream().into_iter().take_while(is_path).last()?;
    (group.delimiter() == Delimiter::Bracket).then(|| last.to_string())
}

fn is_test_attribute(token: &TokenTree) -> bool {
    attribute_name(token).is_some_and(|name| name.ends_with("test") || name == "test_case")
}

/// Leaves out doc comments, and the closing commas that rustfmt adds and removes.
fn write_plain(tokens: TokenStream, depth: usize, text: &mut String) {
    for token in tokens {
        match &token {
            _ if text.ends_with("# ")
                && attribute_name(&token).is_some_and(|name| name == "doc") =>
            {
                text.truncate(text.len() - "# ".len());
                continue;
            }
            TokenTree::Group(group) if depth < MAX_DEPTH => {
                let (open, close) = match group.delimiter() {
                    Delimiter::Brace => ("{ ", "}"),
                    Delimiter::Bracket => ("[ ", "]"),
                    _ => ("( ", ")"),
                };
                text.push_str(open);
                write_plain(group.stream(), depth + 1, text);
                text.truncate(text.strip_suffix(", ").unwrap_or(text).len());
                text.push_str(close);
            }
            TokenTree::Group(_) => text.push_str("..."),
            other => text.push_str(&other.to_string()),
        }
        text.push(' ');
    }
}
