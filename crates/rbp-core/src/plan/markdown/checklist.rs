//! Plain checklists such as `fix_plan.md`, and OpenSpec's `tasks.md`: every checkbox is work, and
//! the headings above it give its priority.

use super::outline::{Line, Outline};
use super::tree::Tree;
use crate::error::Result;
use crate::plan::draft::Draft;
use crate::plan::{order, tags};

pub(super) fn read<'a>(outline: &'a Outline, draft: &mut Draft) -> Result<Tree<'a>> {
    let tree = super::add_whole_file(outline, |_| true, draft)?;
    for (node, entry) in tree.nodes.iter().zip(&mut draft.entries) {
        // A heading is read again for each task below it, and one this long is no group's name.
        let groups =
            node.headings.iter().filter(|line| line.level() > Some(1) && line.text.len() < 200);
        for group in groups {
            entry.task.priority = order::priority(&group.text).unwrap_or(entry.task.priority);
            entry.task.optional |= is_optional(group);
            entry.task.manual |= is_manual(group);
        }
    }
    for mut family in draft.families() {
        family.sort_by_key(|&index| draft.entries[index].task.priority);
        order::chain(draft, &family);
    }
    Ok(tree)
}

fn is_optional(group: &Line) -> bool {
    let name = group.name().replace('-', " ");
    tags::is_optional(&group.label.title)
        || ["nice to have", "future enhancements", "future work", "future", "stretch goals"]
            .contains(&name.as_str())
}

fn is_manual(group: &Line) -> bool {
    tags::is_manual(&group.label.title)
        || ["manual steps", "manual tasks", "manual regression", "manual checks"]
            .contains(&group.name().as_str())
}
