//! Tells what a turn lost or rolled back from what someone rightly changed during it. Pure.

use super::backend::Change;
use super::lines::{Entry, Lines};
use super::mapping;
use super::own_part::OwnPart;
use super::record::Fields;

/// What became of one sheltered record.
enum Fate {
    /// It is as it was, or someone has moved it on.
    Fine,
    /// It differs and neither version is the later, as after an edit by hand.
    Undated,
    /// This line puts it right.
    Mended(String),
}

/// `found` with each record that was lost or rolled back put back from `sheltered`. What others
/// added or changed in the meantime stays.
pub(super) fn mend(
    sheltered: &Lines,
    mut found: Lines,
    is_file: bool,
) -> serde_json::Result<(Lines, Vec<Change>)> {
    let (mut changes, mut undated) = (Vec::new(), Vec::new());
    for (id, line) in sheltered.records() {
        let present = found.entry(id).zip(found.get(id));
        let fate = match sheltered.entry(id).zip(present) {
            Some((was, is)) => fate((was, line), is, is_file)?,
            None => Fate::Mended(line.to_owned()),
        };
        match (fate, present) {
            (Fate::Fine, _) => {}
            (Fate::Undated, _) => undated.push(line),
            (Fate::Mended(new), Some((is, old))) if !is_file => changes.push(Change {
                old: Some(old.to_owned()),
                new: with(&new, "updated_at", &mapping::later_than(is.updated_at))?,
            }),
            (Fate::Mended(new), _) => changes.push(Change { old: None, new }),
        }
    }
    if is_file {
        // They were rolled back only if something else was too.
        undated.retain(|_| !changes.is_empty());
        let lost = undated.into_iter().chain(sheltered.extras_missing_from(&found));
        changes.extend(lost.map(|line| Change { old: None, new: line.to_owned() }));
    }
    changes.iter().try_for_each(|change| found.put(&change.new))?;
    Ok((found, changes))
}

fn fate(
    (was, sheltered): (Entry, &str),
    (is, found): (Entry, &str),
    is_file: bool,
) -> serde_json::Result<Fate> {
    if sheltered == found || is.revision > was.revision || (is.deleted && !is_file) {
        return Ok(Fate::Fine);
    }
    let split = |line| OwnPart::split(&serde_json::from_str(line)?);
    let ((part, design), (found_part, found_design)) = (split(sheltered)?, split(found)?);
    // `bd update --design` replaces the field that holds rbp's part, and so its revision.
    let redesigned = found_part.is_none() && !found_design.is_empty() && found_design != design;
    // git cannot roll a database back, and there rbp's times may run ahead of bd's.
    let is_older = is.revision < was.revision || (is_file && is.updated_at < was.updated_at);
    Ok(match part {
        _ if (is_older && !redesigned) || (is.deleted && !was.deleted) => {
            Fate::Mended(sheltered.to_owned())
        }
        // rbp counts each of its own changes, so this one is not rbp's.
        Some(part) if found_part.as_ref() != Some(&part) => {
            Fate::Mended(with(found, "design", &part.join(&found_design)?)?)
        }
        _ if is_file && is.age() == was.age() => Fate::Undated,
        _ => Fate::Fine,
    })
}

fn with(line: &str, key: &str, value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut fields: Fields = serde_json::from_str(line)?;
    fields.set(key, value)?;
    serde_json::to_string(&fields)
}
