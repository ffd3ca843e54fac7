//! Markup within one line.

use pulldown_cmark::{Event, Parser, Tag};

/// `text` without its bold marks. Code, globs such as `src/**` and names such as `__init__` stay.
pub(super) fn without_bold(text: &str) -> String {
    if !text.contains("**") && !text.starts_with("__") {
        return text.trim().to_owned();
    }
    let mut marks = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        let span = &text[range.clone()];
        let is_bold = match span.strip_prefix("**") {
            Some(inside) => !inside.starts_with('/'),
            None => {
                span.starts_with("__") && range.start == 0 && !text[range.end..].starts_with('.')
            }
        };
        if event == Event::Start(Tag::Strong) && is_bold {
            marks.extend([range.start, range.end - 2]);
        }
    }
    marks.sort_unstable();
    let (mut plain, mut copied) = (String::new(), 0);
    for mark in marks {
        plain.push_str(text.get(copied..mark).unwrap_or_default());
        copied = mark + 2;
    }
    plain.push_str(text.get(copied..).unwrap_or_default());
    // CommonMark sees no bold in `**ID:**task-1` or `**Title **`, though the author meant it.
    match plain.strip_prefix("**").and_then(|rest| rest.split_once("**")) {
        Some((bold, rest)) if !bold.starts_with('/') => format!("{bold}{rest}").trim().to_owned(),
        _ => plain.trim().to_owned(),
    }
}

/// The text of each code span.
pub(super) fn code_spans(text: &str) -> Vec<String> {
    // The leading word keeps the line from being read as a fence or a list.
    let line = format!("text {text}");
    let spans = Parser::new(&line).filter_map(|event| match event {
        Event::Code(code) => Some(code.trim().to_owned()),
        _ => None,
    });
    spans.collect()
}
