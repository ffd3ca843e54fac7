//! Asks which spec to run, when the command line names none.

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;

use rbp_core::{Error, Project, Result};

use crate::output;

/// Lists the specs on stderr and reads a number, or a spec's name, from stdin.
pub fn choose(project: &Project) -> Result<PathBuf> {
    choose_on(project, &mut std::io::stderr())
}

/// Like [`choose`], with the list written to `screen`.
pub fn choose_on(project: &Project, screen: &mut dyn Write) -> Result<PathBuf> {
    let specs = project.list_specs()?;
    if specs.is_empty() {
        let message = format!("no specs found in {}", project.specs_folder().display());
        return Err(Error::new(message).help("name a plan file, or write one with /quick-plan"));
    }
    let name = |spec: &PathBuf| spec.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut menu = String::from("Available specs:\n");
    for (index, spec) in specs.iter().enumerate() {
        menu += &format!("  {}) {}\n", index + 1, name(spec));
    }
    let answer = ask(&format!("{menu}Select a spec [1-{}]: ", specs.len()), screen);
    let answer = answer.as_str();
    let by_number = answer.parse::<usize>().ok().and_then(|n| specs.get(n.checked_sub(1)?));
    let named = |spec: &&PathBuf| [answer.into(), format!("{answer}.md")].contains(&name(spec));
    by_number.or_else(|| specs.iter().find(named)).cloned().ok_or_else(|| {
        let message = match answer {
            "" => "no spec was chosen".to_owned(),
            _ => format!("invalid selection: {answer}"),
        };
        Error::new(message)
            .help(format!("answer 1 to {}, or name the spec as an argument", specs.len()))
    })
}

/// The line that stdin gives in answer, trimmed; empty if there is none.
pub fn ask(question: &str, screen: &mut dyn Write) -> String {
    let _ = write!(screen, "{}", output::plain(question)).and_then(|()| screen.flush());
    let mut answer = String::new();
    let _ = std::io::stdin().lock().take(4096).read_line(&mut answer);
    let _ = writeln!(screen);
    answer.trim().to_owned()
}
