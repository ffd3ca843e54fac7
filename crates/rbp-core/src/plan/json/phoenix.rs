//! Phoenix's `backlog.json`, and the checks that it and `done-check.json` hold.

use serde_json::value::RawValue;

use super::items::{self, Dialect};
use super::{Object, Source, array, text, value};
use crate::error::Result;
use crate::plan::draft::Draft;
use crate::plan::{Check, Probe};

pub(super) fn read(file: &Source, root: &RawValue, draft: &mut Draft) -> Result<()> {
    let backlog = array(root).unwrap_or_default();
    if backlog.is_empty() {
        let help = "a backlog is a list of items, each with an id, a title and a check";
        return Err(draft.no_tasks(file.line(root), help));
    }
    let dialect = Dialect {
        new_mark: ", \"done\": true",
        check: |file, item, draft| {
            item.take(&["check"]).map(|raw| check(file, raw, draft)).transpose()
        },
    };
    items::read(file, &backlog, &dialect, draft)
}

/// Reads a file that holds one check, and gives it with any warnings.
pub(crate) fn read_check(text: &str, source: Option<&str>) -> Result<(Check, Vec<String>)> {
    let (file, mut draft) = (Source::new(text), Draft::new(source));
    let check = check(&file, file.parse(&draft)?, &mut draft)?;
    Ok((check, draft.finish().warnings))
}

fn check(file: &Source, raw: &RawValue, draft: &mut Draft) -> Result<Check> {
    let line = file.line(raw);
    let probe = probe(raw).map_err(|problem| {
        draft.error(line, problem).help(
            "a check has a \"kind\" (command_exit, file_sha256 or regex_in_file) and a \"target\"",
        )
    })?;
    if only_asks_for_a_file(&probe) {
        draft.warn(line, "this check only asks whether a file exists, which proves no behaviour");
    }
    Ok(Check::Probe(probe))
}

fn probe(raw: &RawValue) -> Result<Probe, String> {
    let mut check = Object::new(raw).ok_or("this check is not an object")?;
    let kind = check.take_text(&["kind"]);
    let target = check.get(&["target"]).ok_or("this check has no target");
    // Spaces count in a pattern and in an argument.
    let exact = |raw| value(raw).as_str().map_or_else(|| text(raw), str::to_owned);
    let expect = check.get(&["expect"]).map(exact);
    let file = || match array(target?).as_deref() {
        None => Ok(text(target?)),
        Some([only]) => Ok(text(only)),
        Some(_) => Err("this check's target must be one file"),
    };
    match kind.as_str() {
        "command_exit" => {
            let target: Vec<_> = match array(target?) {
                Some(words) => words.into_iter().map(exact).collect(),
                None => text(target?).split_whitespace().map(str::to_owned).collect(),
            };
            if target.is_empty() {
                return Err("this check has no command to run".into());
            }
            let expect = expect.map_or(Ok(0), |code| code.trim().parse());
            let timeout = check.get(&["timeoutsecs"]).map(|raw| text(raw).parse()).transpose();
            Ok(Probe::CommandExit {
                target,
                expect: expect.map_err(|_| "\"expect\" is not an exit code")?,
                cwd: check.get(&["cwd"]).map(text),
                timeout_secs: timeout.map_err(|_| "\"timeout_secs\" is not a whole number")?,
            })
        }
        "file_sha256" => {
            let is_hash =
                |hex: &String| hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit());
            let expect = expect.map(|hex| hex.trim().to_lowercase()).filter(is_hash);
            let expect = expect.ok_or("\"expect\" is not a SHA-256 of 64 hex digits")?;
            Ok(Probe::FileSha256 { target: file()?, expect })
        }
        "regex_in_file" => {
            let expect = expect.ok_or("this check has no pattern in \"expect\"")?;
            regex::Regex::new(&expect).map_err(|cause| format!("bad pattern: {cause}"))?;
            Ok(Probe::RegexInFile { target: file()?, expect })
        }
        "" => Err("this check has no kind".into()),
        other => Err(format!("rbp does not run checks of kind {other:?}")),
    }
}

fn only_asks_for_a_file(probe: &Probe) -> bool {
    match probe {
        Probe::CommandExit { target, .. } => {
            let line = match &target[..] {
                [shell, flag, script] if shell.ends_with("sh") && flag == "-c" => script.clone(),
                words => words.join(" "),
            };
            line.split(['&', ';', '|']).filter(|part| !part.trim().is_empty()).all(|command| {
                let mut words = command.split_whitespace();
                match words.next().and_then(|program| program.rsplit('/').next()) {
                    Some("test" | "[" | "[[") => {
                        matches!(words.next(), Some("-e" | "-f" | "-d" | "-s" | "-r"))
                    }
                    program => matches!(program, Some("ls" | "stat" | "cat")),
                }
            })
        }
        Probe::RegexInFile { expect, .. } => {
            ["", ".", ".*", ".+", "^", "$"].contains(&expect.as_str())
        }
        Probe::FileSha256 { .. } => false,
    }
}
