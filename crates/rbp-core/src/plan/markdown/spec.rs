//! Quick-plan specs: `### Task N:` headings with labelled fields, between two markers.

use std::collections::HashSet;

use super::fields::{self, Field, NAMES, Name};
use super::label::{Style, strip_word};
use super::outline::{Kind, Line, Outline};
use super::tree::Tree;
use super::{command, needs, untaken};
use crate::error::Result;
use crate::plan::draft::{Draft, Need};
use crate::plan::{links, order};

const START: &str = "RBP-TASKS-START";
const END: &str = "RBP-TASKS-END";

pub(super) fn is_spec(outline: &Outline) -> bool {
    let has_task_headings = outline.headings().any(|line| line.label.is(Style::Task));
    let from_first_task = outline.lines.iter().skip_while(|line| !is_task_heading(line));
    let mut labels = from_first_task.filter_map(fields::split).map(|(label, _)| label);
    markers(outline, START).next().is_some()
        || has_task_headings
            && (labels.any(|label| label == "id")
                || test_command_line(outline).is_some() && task_heading(outline).is_some())
}

pub(super) fn read<'a>(outline: &'a Outline, draft: &mut Draft) -> Result<Tree<'a>> {
    draft.ids_are_keys = true;
    let (start, lines) = task_section(outline, draft)?;
    let (subtasks, values) = subtasks(&lines);
    let titles = titles(&lines);
    let is_task = |line: &Line| titles.contains(&line.number) || subtasks.contains(&line.number);
    let tree = super::add_tasks(lines.iter().copied(), is_task, draft)?;
    if tree.nodes.is_empty() {
        return Err(draft.no_tasks(start, "start each with a heading such as `### Task 1: Title`"));
    }
    untaken::warn(
        lines.iter().copied().filter(|line| !values.contains(&line.number)),
        &tree,
        draft,
    );
    warn_of_the_unmarked(outline, &lines, &tree, draft);
    name_by_number(&tree, draft);

    // A spec that never mentions dependencies is meant to be read from the top.
    let mut notes = tree.nodes.iter().map(|node| fields::gather(&node.notes).0);
    let has_graph = notes.any(|fields| fields.iter().any(|field| field.name == Name::Dependencies));
    for family in draft.families().iter().skip(usize::from(has_graph)) {
        order::chain(draft, family);
    }
    if let Some(index) = test_command_line(outline) {
        let below = outline.section(index).iter().take_while(|line| line.level().is_none());
        draft.plan.test_command = command::read(&outline.lines[index], below, draft)?;
    }
    Ok(tree)
}

fn markers<'a>(outline: &'a Outline, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let markers = outline.comments.iter().filter(move |(_, text)| text.eq_ignore_ascii_case(name));
    markers.map(|(line, _)| *line)
}

fn task_heading(outline: &Outline) -> Option<usize> {
    let named = |wanted: &str| outline.find_heading(|name| name == wanted);
    named("implementation tasks").or_else(|| named("tasks"))
}

fn is_task_heading(line: &Line) -> bool {
    line.level().is_some() && line.label.is(Style::Task)
}

fn test_command_line(outline: &Outline) -> Option<usize> {
    outline.lines.iter().position(|line| {
        fields::split(line).is_some_and(|(label, _)| {
            let label = label.trim_start_matches(|c: char| !c.is_alphabetic());
            ["test command", "test commands"].contains(&label)
        })
    })
}

/// The line that the tasks start at, and their lines.
fn task_section<'a>(outline: &'a Outline, draft: &mut Draft) -> Result<(usize, Vec<&'a Line>)> {
    let (starts, ends): (Vec<_>, Vec<_>) =
        (markers(outline, START).collect(), markers(outline, END).collect());
    if let Some(&last) = starts.last() {
        if ends.last().is_none_or(|&end| end < last) {
            let error = draft.error(last, format!("{START} has no {END} after it"));
            return Err(error.help(format!("put <!-- {END} --> below the last task")));
        }
        let latest = |markers: &[usize], line: &Line| {
            markers[..markers.partition_point(|&marker| marker < line.number)].last().copied()
        };
        let inside =
            outline.lines.iter().filter(|line| latest(&starts, line) > latest(&ends, line));
        return Ok((last, inside.collect()));
    }
    match task_heading(outline) {
        Some(index) if outline.section(index).iter().any(is_task_heading) => {
            Ok((outline.lines[index].number, outline.section(index).iter().collect()))
        }
        _ => Ok((1, outline.lines.iter().skip_while(|line| !is_task_heading(line)).collect())),
    }
}

/// The lines that open a task: `Task N` headings, and any other heading with an `ID:` below it.
fn titles(lines: &[&Line]) -> HashSet<usize> {
    let opens =
        |line: &Line| line.level().is_some() || line.is_caption() && line.label.is(Style::Task);
    let is_id = |line: &&Line| fields::split(line).is_some_and(|(label, _)| label == "id");
    let parts = lines.chunk_by(|_, next| !opens(next));
    let tasks = parts
        .filter(|part| opens(part[0]) && (part[0].label.is(Style::Task) || part.iter().any(is_id)));
    tasks.map(|part| part[0].number).collect()
}

/// The numbers of the lines that are subtasks, and of those that are a field's values.
fn subtasks(lines: &[&Line]) -> (HashSet<usize>, HashSet<usize>) {
    let boxes = lines.iter().filter(|line| line.is_item() && line.checkbox.is_some());
    let mut subtasks: HashSet<_> = boxes.map(|line| line.number).collect();
    let mut values = HashSet::new();
    for field in fields::gather(lines).0 {
        let items = field.below.iter().filter(|line| line.is_item());
        if field.name == Name::Subtasks {
            let margin = items.clone().map(|line| line.indent).min();
            subtasks
                .extend(items.filter(|line| Some(line.indent) == margin).map(|line| line.number));
        } else if field.value.is_empty() {
            values.extend(items.map(|line| line.number));
        }
    }
    (&subtasks - &values, values)
}

/// Warns of a task that was written outside the markers, and of a subtask list on one line.
fn warn_of_the_unmarked(outline: &Outline, lines: &[&Line], tree: &Tree, draft: &mut Draft) {
    let inside: HashSet<_> = lines.iter().map(|line| line.number).collect();
    for line in
        outline.headings().filter(|line| is_task_heading(line) && !inside.contains(&line.number))
    {
        untaken::report(line, "it is outside the task section", draft);
    }
    for field in tree.nodes.iter().flat_map(|node| fields::gather(&node.notes).0) {
        if field.name == Name::Subtasks && !fields::is_nothing(field.value) {
            untaken::report(field.line, "each subtask needs a line of its own", draft);
        }
    }
}

/// Lets a dependency say `Task 2`, and keys a task that has no `ID:` as `task-2`.
fn name_by_number(tree: &Tree, draft: &mut Draft) {
    let mut by_number = std::collections::HashMap::new();
    for (node, entry) in tree.nodes.iter().zip(&mut draft.entries) {
        let Some(id) = node.line.label.id.as_ref().filter(|id| id.style == Style::Task) else {
            continue;
        };
        if entry.line == node.line.number && entry.task.key == id.text {
            entry.task.key = format!("task-{}", id.text);
        }
        by_number.entry(format!("task {}", id.text)).or_insert_with(|| entry.task.key.clone());
    }
    let keys = links::Index::new(draft);
    for need in draft.entries.iter_mut().flat_map(|entry| &mut entry.needs) {
        if let Some(key) = by_number.get(&need.id).filter(|_| keys.find(&need.id).is_none()) {
            need.id.clone_from(key);
        }
    }
}

fn bare(id: &str) -> &str {
    id.trim_matches(['`', '"', '\'', '[', ']', '“', '”', '‘', '’', '*', '.', '#'])
}

pub(super) fn id(field: &Field, draft: &Draft) -> Result<String> {
    let value = needs::without_remarks(field.value);
    match value.split_whitespace().map(bare).collect::<Vec<_>>()[..] {
        [id] if !id.is_empty() && !id.contains(',') => Ok(id.to_owned()),
        _ => Err(draft
            .error(field.line.number, format!("{:?} is not an id", field.value))
            .help("an id is one word, such as task-001")),
    }
}

pub(super) fn needs(list: &str, line: usize) -> Vec<Need> {
    let list = needs::without_remarks(list);
    let list = [" — ", " – ", " - "]
        .iter()
        .fold(list.as_str(), |list, dash| list.split(dash).next().unwrap_or(list));
    let words = list.split(|c: char| c.is_whitespace() || ",;&+，、".contains(c)).map(bare);
    let mut words = words.filter(|word| !word.is_empty() && *word != "and");
    let mut ids = Vec::new();
    while let Some(word) = words.next() {
        let number = (strip_word(word, "task") == Some("")).then(|| words.next()).flatten();
        ids.push(number.map_or_else(|| word.to_owned(), |number| format!("task {number}")));
    }
    ids.into_iter().map(|id| Need { id, line, loose: false }).collect()
}

/// Catches what would silently change a task: a field given twice, or a label with a slip in it.
pub(super) fn check_labels(fields: &[Field], prose: &[&Line], draft: &mut Draft) -> Result<()> {
    for (name, label) in [(Name::Id, "ID"), (Name::Check, "Check")] {
        if let Some(second) = fields.iter().filter(|field| field.name == name).nth(1) {
            let error = draft.error(second.line.number, format!("this task has a second {label}"));
            return Err(error.help("keep one, or start a new task with `### Task N: Title`"));
        }
    }
    for line in prose.iter().filter(|line| line.kind != Kind::Code) {
        let Some((label, _)) = fields::split(line).filter(|(label, _)| label.len() > 3) else {
            continue;
        };
        let is_slip = |known: &&str| strsim::damerau_levenshtein(&label, known) <= known.len() / 5;
        if let Some(known) = NAMES.iter().map(|(known, _)| *known).find(is_slip) {
            let message =
                format!("{label:?} is not a field, so it is only a note; did you mean {known:?}?");
            draft.warn(line.number, message);
        }
    }
    Ok(())
}
