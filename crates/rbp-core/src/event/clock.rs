//! Time zones, read each from its own file.
//!
//! Asking jiff for a zone by name first lists the whole database, which takes longer than all the
//! rest of `emit-event`.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::config::environment;

const STAMP: &str = "%Y-%m-%d %H:%M:%S";

fn from_file(name: &str) -> Option<TimeZone> {
    let file = Path::new("/usr/share/zoneinfo").join(name);
    TimeZone::tzif(name, &file.is_file().then(|| std::fs::read(&file))?.ok()?).ok()
}

pub(super) fn named(name: &str) -> Option<TimeZone> {
    from_file(name).or_else(|| TimeZone::get(name).ok())
}

pub(super) fn local() -> TimeZone {
    let name = environment::variable("TZ");
    from_file(name.as_deref().unwrap_or("/etc/localtime")).unwrap_or_else(TimeZone::system)
}

/// America/Los_Angeles as a rule, which needs no file at all.
pub(super) fn pacific() -> TimeZone {
    TimeZone::posix("PST8PDT,M3.2.0,M11.1.0").unwrap_or(TimeZone::UTC)
}

pub(super) fn pacific_time(time: Timestamp) -> String {
    time.to_zoned_datetime(pacific()).strftime(&format!("{STAMP} %Z")).to_string()
}

/// Local time, as logs give it.
pub(crate) fn stamp() -> String {
    Timestamp::now().to_zoned_datetime(local()).strftime(STAMP).to_string()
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
