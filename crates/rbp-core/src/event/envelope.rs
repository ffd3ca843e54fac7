//! The wrapping that PAI's dashboard reads.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::Value;

use crate::config::environment;

/// Who emits, and from where.
#[derive(Clone)]
pub(super) struct Origin {
    pub source_app: String,
    pub session_id: String,
    pub cwd: String,
}

#[derive(Serialize)]
struct Envelope<'a> {
    source_app: &'a str,
    session_id: &'a str,
    hook_event_type: &'a str,
    payload: Payload<'a>,
    timestamp: i64,
    timestamp_pst: String,
}

#[derive(Serialize)]
struct Payload<'a> {
    session_id: &'a str,
    cwd: &'a str,
    hook_event_name: &'a str,
    rbp_data: &'a Value,
}

impl Origin {
    pub fn new(source_app: &str, cwd: &std::path::Path) -> Self {
        Self {
            source_app: environment::variable("RBP_SOURCE_APP")
                .unwrap_or_else(|| source_app.into()),
            session_id: environment::session_id().to_owned(),
            cwd: cwd.to_string_lossy().into_owned(),
        }
    }

    /// One line of JSON, without its newline.
    pub fn wrap(&self, kind: &str, rbp_data: &Value, time: Timestamp) -> String {
        let Self { source_app, session_id, cwd } = self;
        let envelope = Envelope {
            source_app,
            session_id,
            hook_event_type: kind,
            payload: Payload { session_id, cwd, hook_event_name: kind, rbp_data },
            timestamp: time.as_millisecond(),
            timestamp_pst: pacific_time(time),
        };
        serde_json::to_string(&envelope).unwrap_or_default()
    }
}

/// America/Los_Angeles as a rule, which needs no time zone database.
pub(super) fn pacific() -> TimeZone {
    TimeZone::posix("PST8PDT,M3.2.0,M11.1.0").unwrap_or(TimeZone::UTC)
}

pub(super) fn pacific_time(time: Timestamp) -> String {
    time.to_zoned_datetime(pacific()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pacific_time_follows_daylight_saving() {
        let at = |time: &str| pacific_time(time.parse().unwrap());
        assert_eq!(at("2026-01-09T15:22:09Z"), "2026-01-09 07:22:09 PST");
        assert_eq!(at("2026-07-01T06:00:00Z"), "2026-06-30 23:00:00 PDT");
    }
}
