//! Reads a command that the plan asks rbp to run: the test command, or a task's `Check:`.

use super::fields::is_nothing;
use super::inline::code_spans;
use super::outline::{Kind, Line};
use crate::error::Result;
use crate::plan::draft::Draft;

/// The command after the label on `line`, or else in the inline code or code block `below` it.
pub(super) fn read<'a>(
    line: &Line,
    below: impl Iterator<Item = &'a Line>,
    draft: &mut Draft,
) -> Result<Option<String>> {
    // From the line as written: `**` in a command is a glob.
    let value = line.body.split_once([':', '：']).map_or("", |(_, value)| value);
    let value = value.trim_start_matches(['*', '_']).trim();
    let below: Vec<_> = below.filter(|line| line.kind != Kind::Blank).collect();
    let code = below.iter().skip_while(|line| line.kind != Kind::Code);
    let block: Vec<_> = code.take_while(|line| line.kind == Kind::Code).copied().collect();
    let spanned = below
        .iter()
        .take_while(|line| line.kind != Kind::Code)
        .find(|line| line.body.starts_with('`') || block.is_empty() && line.body.contains('`'));
    let command = match (spanned, &below[..]) {
        _ if !value.is_empty() => inline(value, line.number, draft)?,
        (Some(first), _) if first.is_item() => {
            let listed = below.iter().filter(|line| line.is_item() && line.body.contains('`'));
            let commands = listed.map(|line| inline(&line.body, line.number, draft));
            commands.collect::<Result<Vec<_>>>()?.join(" && ")
        }
        (Some(line), _) => inline(&line.body, line.number, draft)?,
        (None, _) if !block.is_empty() => script(&block, draft),
        (None, [only]) if only.indent >= 4 || only.body.starts_with(char::is_lowercase) => {
            only.body.clone()
        }
        (None, _) => String::new(),
    };
    let is_placeholder = command.starts_with(['[', '<', '{'])
        && command.ends_with([']', '>', '}'])
        && !command.contains("[ ")
        && !command.starts_with("{ ");
    if command.is_empty() || is_placeholder || command.eq_ignore_ascii_case("tbd") {
        draft.warn(line.number, "no command found here; write it in backticks or a code block");
        return Ok(None);
    }
    let says_none =
        command.starts_with(char::is_alphabetic) && is_nothing(&command) || command == "-";
    Ok((!says_none).then_some(command))
}

fn inline(text: &str, line: usize, draft: &Draft) -> Result<String> {
    let mut spans = code_spans(text);
    // What follows the command in brackets or after a dash explains it.
    let explained = text.starts_with('`')
        && ["` (", "` - ", "` — "].iter().any(|sign| {
            spans.first().is_some_and(|first| text[1..].starts_with(&format!("{first}{sign}")))
        });
    match spans.len() {
        0 => Ok(text.to_owned()),
        count if count == 1 || explained => Ok(spans.swap_remove(0)),
        _ => Err(draft
            .error(line, "this line has several pieces of code, and rbp cannot tell which to run")
            .help("write one command in backticks; join several with &&")),
    }
}

/// The first code block's commands on one line, where any that fails makes the whole fail.
fn script(block: &[&Line], draft: &mut Draft) -> String {
    let is_fence = |line: &Line| line.body.starts_with("```") || line.body.starts_with("~~~");
    let mut script = String::new();
    for &source in block.iter().skip(1).take_while(|line| !is_fence(line)) {
        let line = source.raw.trim();
        let line = without_comment(line.strip_prefix("$ ").unwrap_or(line));
        let watches = line.split(' ').any(|word| word == "--watch" || word.ends_with(":watch"));
        if watches && !script.is_empty() && !script.ends_with('\\') {
            draft
                .warn(source.number, "a command in watch mode never ends, so this line is not run");
            continue;
        } else if line.is_empty() {
            continue;
        }
        let last = script.rsplit(' ').next().unwrap_or_default();
        let first = line.split([' ', ';']).next().unwrap_or_default();
        if script.ends_with('\\') {
            script.pop();
        } else if last.ends_with(['&', '|', ';', '{', '('])
            || ["do", "then", "else"].contains(&last)
        {
            script.push(' ');
        } else if ["do", "done", "then", "else", "elif", "fi", "}", ")"].contains(&first) {
            script.push_str("; ");
        } else if !script.is_empty() {
            script.push_str(" && ");
        }
        script.push_str(line);
    }
    script
}

fn without_comment(line: &str) -> &str {
    let mut quote = None;
    for (at, c) in line.char_indices() {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            ('#', None) if at == 0 || line[..at].ends_with([' ', '\t']) => {
                return line[..at].trim_end();
            }
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
    }
    line
}
