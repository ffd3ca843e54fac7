//! Dependencies as numbered plans write them: `Depends on: Tasks 2-5`, `(depends on T012, T013)`.

use super::label::{Id, Style, strip_word};
use crate::plan::draft::Need;

/// The ids in a title's `(depends on ...)`. Outside brackets the words are usually just prose.
pub(super) fn in_title(title: &str, line: usize) -> Vec<Need> {
    let lower = title.to_ascii_lowercase();
    let Some(at) = lower.find("depends on").or(lower.find("depends:")) else { return Vec::new() };
    let list = title[at + "depends".len()..].trim_start_matches([' ', 'o', 'n', ':']);
    let bracketed = lower[..at].trim_end().ends_with(['(', '[', ',', ';', '—', '-', '.']);
    let is_code = Id::split(list).is_some_and(|(id, _)| id.style == Style::Code);
    if !bracketed && !is_code && !lower[at..].starts_with("depends on:") {
        return Vec::new();
    }
    let needs = in_list(list.split([')', ']']).next().unwrap_or_default(), line);
    needs.into_iter().map(|need| Need { loose: true, ..need }).collect()
}

/// The id that opens each entry of a list. Remarks in brackets, and entries that open with
/// anything else, such as `Story 1.2`, are prose.
pub(super) fn in_list(list: &str, line: usize) -> Vec<Need> {
    let list = without_remarks(list).replace(" and ", ",").replace(['`', '[', ']'], "");
    let (mut needs, mut named) = (Vec::new(), false);
    for entry in list.split([',', ';', '&', '+', '、', '，']).map(str::trim) {
        let Some((first, rest, is_named)) = reference(entry) else {
            if !needs.is_empty() || entry.is_empty() {
                named = false;
                continue;
            }
            break;
        };
        named |= is_named;
        // "Task 3 of story 1.2" and "2.0 of the SDK" are not in this plan.
        let rest = rest.trim_start();
        let dash =
            ["-", "–", "..", "~", "to ", "through "].iter().find_map(|d| rest.strip_prefix(d));
        let last = dash.and_then(|rest| reference(rest.trim_start())).map(|(last, ..)| last);
        if ["of ", "in ", "from "].iter().any(|word| rest.starts_with(word)) {
            continue;
        }
        needs.push(Need { through: last, loose: !named, ..Need::new(first, line) });
    }
    needs
}

/// The id at the start of `text`, what follows it, and whether it was called a task.
fn reference(text: &str) -> Option<(String, &str, bool)> {
    if let Some((id, rest)) = Id::split(text).filter(|(id, _)| id.style != Style::Number) {
        return Some((id.text, rest, true));
    }
    let worded = ["tasks", "subtasks", "subtask"].iter().find_map(|word| strip_word(text, word));
    let text = worded.unwrap_or(text).trim_start_matches([' ', '#']);
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(text.len());
    let number = text[..end].trim_end_matches('.');
    let is_number = number.starts_with(|c: char| c.is_ascii_digit());
    is_number.then(|| (number.to_owned(), &text[number.len()..], worded.is_some()))
}

pub(super) fn without_remarks(text: &str) -> String {
    let mut depth = 0_usize;
    let outside = |c: &char| {
        let before = depth;
        match c {
            '(' | '（' => depth += 1,
            ')' | '）' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    text.chars().filter(outside).collect()
}
