//! The tests inside a Rust source file, which cannot be swapped by file and are compared by text.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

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
    let mut found = Vec::new();
    if let Ok(tokens) = rust_source.parse() {
        search(tokens, "", 0, &mut found);
    }
    found
}

fn search(tokens: TokenStream, module: &str, depth: usize, found: &mut Vec<InlineTest>) {
    let mut item = Vec::new();
    for token in tokens {
        item.push(token.clone());
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ';' => item.clear(),
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                if let Some(function) = name_after(&item, "fn") {
                    if item.iter().any(is_test_attribute) {
                        let mut text = String::new();
                        write_plain(item.drain(..).collect(), 0, &mut text);
                        found.push(InlineTest { name: format!("{module}{function}"), text });
                    }
                } else if depth < MAX_DEPTH {
                    // Other braces may be a macro's, such as `proptest!`, with tests inside.
                    let inner = name_after(&item, "mod").map(|name| format!("{module}{name}::"));
                    search(body.stream(), inner.as_deref().unwrap_or(module), depth + 1, found);
                }
                item.clear();
            }
            _ => {}
        }
    }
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
