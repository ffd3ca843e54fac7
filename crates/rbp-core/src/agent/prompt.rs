//! What the agent is told, and the two tags by which it can answer.

use minijinja::value::Serde;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::text;

/// The protocol, unless the project has a `prompt.md` of its own.
pub(crate) const DEFAULT_PROMPT: &str = include_str!("prompt.md");
const FRAME: &str = include_str!("prompt.md.jinja");

/// Only the frame is a template. Everything here, `protocol` too, is inserted as text.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Prompt {
    pub protocol: String,
    pub failure: Option<String>,
    /// The task as one line of JSON, for prompts and agents written for the shell scripts.
    pub task_json: Option<String>,
    pub tasks: Vec<PromptTask>,
    /// Nearest first, and the plan last.
    pub parents: Vec<PromptTask>,
    pub context: String,
    pub commands: Vec<String>,
    pub owed: Vec<String>,
    pub progress: String,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct PromptTask {
    pub id: String,
    pub key: String,
    pub title: String,
    pub description: String,
    pub notes: String,
    pub files: Vec<String>,
    pub tests: Vec<String>,
    pub acceptance: Vec<String>,
    pub check: Option<String>,
}

impl Prompt {
    pub fn render(&self) -> Result<String> {
        let rendered = minijinja::Environment::new().render_str(FRAME, Serde(self));
        Ok(rendered.map_err(|error| Error::new(format!("cannot write the prompt: {error}")))?
            + "\n")
    }
}

/// The text of the last `<rbp:NAME>` tag in the agent's final message.
pub(crate) fn tagged(message: &str, name: &str) -> Option<String> {
    let (before, _) = message.rsplit_once(&format!("</rbp:{name}>"))?;
    let (outside, inside) = before.rsplit_once(&format!("<rbp:{name}>"))?;
    let why = text::one_line(inside);
    // The prompt's own example, quoted back, is no answer.
    let is_example = why == "why" && outside.ends_with('`');
    (!why.is_empty() && !is_example).then(|| text::head(&why, 1000).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn template_syntax_in_a_task_stays_text() {
        let title = "Show {{ name }} and {% raw %} <b>".to_owned();
        let task = PromptTask { title: title.clone(), ..PromptTask::default() };
        let prompt =
            Prompt { protocol: "{{ 7 * 7 }}".into(), tasks: vec![task], ..Prompt::default() };
        let rendered = prompt.render().unwrap();
        assert!(rendered.starts_with("{{ 7 * 7 }}") && rendered.contains(&title), "{rendered}");
    }

    #[test]
    fn quoting_the_protocol_is_not_giving_up() {
        assert_eq!(tagged(DEFAULT_PROMPT, "blocked"), None);
        assert_eq!(tagged(DEFAULT_PROMPT, "unchanged"), None);
        let said = format!("{DEFAULT_PROMPT}<rbp:blocked>no\nkey</rbp:blocked>");
        assert_eq!(tagged(&said, "blocked").as_deref(), Some("no key"));
    }
}
