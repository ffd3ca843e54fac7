//! Codex CLI: `codex exec --json`.

use jiff::civil::{DateTime, Time};
use jiff::{ToSpan, ZonedDateTime};
use serde::Deserialize;

use super::cli::{Cli, arguments};
use super::progress::Progress;
use super::{Turn, TurnEnd, Usage, failure};

pub(super) struct Codex;

#[derive(Deserialize)]
struct Event {
    r#type: String,
    #[serde(default)]
    message: String,
    item: Option<Item>,
    error: Option<Problem>,
    #[serde(default)]
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    r#type: String,
    text: String,
    message: String,
    command: String,
    tool: String,
    changes: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    path: String,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
}

impl Cli for Codex {
    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn args(&self, turn: &Turn) -> Vec<String> {
        // `workspace-write` would block the network, `.git` and the build caches in HOME.
        let sandbox = if turn.read_only { "read-only" } else { "danger-full-access" };
        let fixed =
            ["exec --json --skip-git-repo-check -c approval_policy=\"never\" --sandbox", sandbox];
        let effort = turn.effort.as_ref().map(|level| format!("model_reasoning_effort={level:?}"));
        let mut args = arguments(&fixed, &[("-m", turn.model.clone()), ("-c", effort)]);
        args.push("-".into());
        args
    }

    fn event(&mut self, line: &str, progress: &mut Progress) -> serde_json::Result<()> {
        let event: Event = serde_json::from_str(line)?;
        match (event.r#type.as_str(), event.item, event.error) {
            ("item.started", Some(item), _) => started(&item, progress),
            ("item.completed", Some(item), _) => match item.r#type.as_str() {
                "agent_message" => progress.say(&item.text),
                "error" => progress.note(&item.message),
                _ => progress.working(),
            },
            // It may be a warning, a retry or the end; only `turn.failed` is final. Retries are
            // not counted, since behind some proxies every turn begins with failed WebSocket tries.
            ("error", ..) => {
                progress.note(&event.message);
                progress.waiting(judge(&event.message));
            }
            ("turn.failed", _, error) => {
                progress.conclude(judge(&error.map(|error| error.message).unwrap_or_default()));
            }
            ("turn.completed", ..) => {
                progress.usage.add(&event.usage);
                progress.conclude(TurnEnd::Finished);
            }
            _ => {}
        }
        Ok(())
    }
}

fn started(item: &Item, progress: &mut Progress) {
    match item.r#type.as_str() {
        "command_execution" => progress.tool("shell", &item.command),
        "file_change" => item.changes.iter().for_each(|change| progress.tool("edit", &change.path)),
        "mcp_tool_call" => progress.tool(&item.tool, ""),
        _ => progress.working(),
    }
}

fn judge(message: &str) -> TurnEnd {
    failure::resetting(failure::judge(None, message), reset_time(message, &ZonedDateTime::now()))
}

/// Codex gives the time in prose only, to the minute, in this machine's time zone.
pub(super) fn reset_time(message: &str, now: &ZonedDateTime) -> Option<i64> {
    let Some((_, rest)) = message.rsplit_once("ry again at ") else {
        return failure::after_wait(message, "ry again in ", now.timestamp());
    };
    let when = rest.split('.').next()?.trim();
    let stated = match Time::strptime("%I:%M %p", when) {
        Ok(time) => now.date().to_datetime(time),
        Err(_) => {
            let (day, rest) = when.split_once(',')?;
            let day = day.trim_end_matches(char::is_alphabetic);
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{day}{rest}")).ok()?
        }
    };
    // The seconds were cut off, so the limit may hold until that minute is over.
    let lifted =
        stated.checked_add(1.minute()).ok()?.to_zoned_datetime(now.time_zone().clone()).ok()?;
    Some(lifted.timestamp().as_second())
}
