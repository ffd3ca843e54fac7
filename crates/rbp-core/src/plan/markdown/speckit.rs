//! spec-kit's `tasks.md`: `T001 [P] [US1]` lines under phase headings.

use super::label::Style;
use super::outline::Outline;
use super::tree::Tree;
use crate::error::Result;
use crate::plan::draft::Draft;
use crate::plan::{Task, order, tags};

pub(super) fn read<'a>(outline: &'a Outline, draft: &mut Draft) -> Result<Tree<'a>> {
    let boxes = super::in_numbered_lists(outline, |line| line.label.is(Style::Code));
    let tree = super::add_whole_file(outline, |line| boxes.contains(&line.number), draft)?;
    draft.entries.iter_mut().for_each(|entry| move_story_tag(&mut entry.task));
    order::chain_all(draft);
    Ok(tree)
}

/// `[US1]` says which user story a task serves, and is no part of its title.
fn move_story_tag(task: &mut Task) {
    let tagged = task.title.strip_prefix("[US").and_then(|rest| rest.split_once("] "));
    if let Some((story, title)) =
        tagged.filter(|(story, _)| story.starts_with(|c: char| c.is_ascii_digit()))
    {
        task.description = format!("User story: US{story}\n{}", task.description).trim_end().into();
        task.title = title.to_owned();
        task.manual |= tags::is_manual(&task.title);
        task.optional |= tags::is_optional(&task.title);
    }
}
