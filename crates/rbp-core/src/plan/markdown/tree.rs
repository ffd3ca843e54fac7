//! Nests the lines that are tasks, and gives each the lines below it as notes.

use std::collections::HashSet;

use super::label::{Id, Style};
use super::outline::{Kind, Line};
use crate::error::Result;
use crate::plan::MAX_DEPTH;
use crate::plan::draft::Draft;

/// A bold line that names a task acts as a heading below all real ones.
const CAPTION_LEVEL: usize = 7;

pub(super) struct Node<'a> {
    pub line: &'a Line,
    pub parent: Option<usize>,
    pub notes: Vec<&'a Line>,
    /// The headings above it that are not tasks, outermost first.
    pub headings: Vec<&'a Line>,
}

#[derive(Default)]
pub(super) struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    /// Bullets with no checkbox that stand level with tasks in the same list.
    pub strays: Vec<&'a Line>,
    /// The tasks that the next line may belong to, outermost first.
    open: Vec<usize>,
    headings: Vec<&'a Line>,
    /// No heading or paragraph has come since the last task.
    in_list: bool,
}

impl<'a> Tree<'a> {
    pub fn new(
        lines: impl IntoIterator<Item = &'a Line>,
        is_task: impl Fn(&Line) -> bool,
        draft: &Draft,
    ) -> Result<Self> {
        let mut tree = Self::default();
        for line in lines {
            let is_task = is_task(line) && !line.label.title.is_empty();
            match line.kind {
                Kind::Heading(level) => tree.heading(line, level, is_task),
                Kind::Text if is_task => tree.heading(line, CAPTION_LEVEL, true),
                Kind::Item(_) if is_task => tree.item(line),
                _ => tree.note(line),
            }
            if tree.open.len() > MAX_DEPTH {
                return Err(draft.too_deep(line.number));
            }
        }
        Ok(tree)
    }

    fn heading(&mut self, line: &'a Line, level: usize, is_task: bool) {
        self.close_while(|open| open.is_item() || open.level().unwrap_or(CAPTION_LEVEL) >= level);
        self.headings.retain(|above| above.level() < Some(level));
        self.in_list = false;
        match self.open.last() {
            _ if is_task => self.add(line),
            Some(&owner) => self.nodes[owner].notes.push(line),
            None => self.headings.push(line),
        }
    }

    fn item(&mut self, line: &'a Line) {
        let id = line.label.id.as_ref();
        let open_item = |wanted: &dyn Fn(&Id) -> bool| {
            self.open.iter().rposition(|&open| {
                let open = self.nodes[open].line;
                open.is_item() && open.label.id.as_ref().is_some_and(wanted)
            })
        };
        // `1.1` belongs to `1` even at the margin, and `Task 2` never belongs to `Task 1`.
        let numbered = id.filter(|id| id.style == Style::Number).and_then(Id::parent);
        let parent = numbered.and_then(|parent| open_item(&|open| open.text == parent));
        let is_whole = |id: &Id| id.style == Style::Task && id.text.parse::<u32>().is_ok();
        let sibling = id.filter(|id| is_whole(id)).and_then(|_| open_item(&is_whole));

        let nested = self.open.iter().rposition(|&open| is_under(line, self.nodes[open].line));
        let depth = nested.max(parent).map_or(0, |place| place + 1);
        self.open.truncate(sibling.map_or(depth, |sibling| sibling.min(depth)));
        self.add(line);
        self.in_list = true;
    }

    fn note(&mut self, line: &'a Line) {
        let innermost = self.open.last().copied();
        let owns = |&open: &usize| {
            let open = self.nodes[open].line;
            if line.is_item() {
                is_under(line, open)
            } else {
                !open.is_item() || line.indent > open.indent
            }
        };
        let owner = match line.kind {
            Kind::Blank | Kind::Code if self.in_list => innermost,
            _ => self.open.iter().copied().rfind(owns),
        };
        if line.kind == Kind::Text {
            self.in_list &= owner.is_some_and(|owner| self.nodes[owner].line.is_item());
        }
        if line.is_item() && owner.is_none() && self.in_list && line.checkbox.is_none() {
            self.strays.push(line);
        }
        if line.is_item() {
            self.close_while(|open| !is_under(line, open));
        }
        if let Some(owner) = owner {
            self.nodes[owner].notes.push(line);
        }
    }

    fn add(&mut self, line: &'a Line) {
        let (parent, headings) = (self.open.last().copied(), self.headings.clone());
        self.open.push(self.nodes.len());
        self.nodes.push(Node { line, parent, notes: Vec::new(), headings });
    }

    fn close_while(&mut self, closes: impl Fn(&Line) -> bool) {
        while self.open.pop_if(|open| closes(self.nodes[*open].line)).is_some() {}
    }
}

/// One stray space does not make a subtask.
fn is_under(line: &Line, task: &Line) -> bool {
    !task.is_item() || line.indent >= task.indent + 2
}

/// The numbers of the lines that are tasks with no checkbox: a heading, bold line or outer bullet
/// that opens with `Task 3`. One that repeats an id only refers to that task.
pub(super) fn named_tasks<'a>(lines: impl Iterator<Item = &'a Line> + Clone) -> HashSet<usize> {
    let boxes = lines.clone().filter(|line| line.checkbox.is_some());
    let mut seen: HashSet<_> = boxes.filter_map(|line| line.label.id.as_ref()).collect();
    let named = lines.filter(|line| line.checkbox.is_none() && line.label.names_a_task());
    let mut tasks = HashSet::new();
    for line in named.clone().filter(|line| line.level().is_some()) {
        // Two headings with one number are two tasks.
        if line.label.id.as_ref().is_some_and(|id| !seen.contains(id)) {
            tasks.insert(line.number);
        }
    }
    seen.extend(
        named
            .clone()
            .filter(|line| line.level().is_some())
            .filter_map(|line| line.label.id.as_ref()),
    );
    for line in named.filter(|line| line.indent < 2 && (line.is_item() || line.is_caption())) {
        // "Task 3 must come first" is a remark.
        let before_title =
            line.text.split_once(line.label.title.as_str()).map(|(before, _)| before);
        let is_set_off = before_title
            .is_some_and(|text| text.trim_end().ends_with([':', '：', '.', '-', '–', '—']));
        if is_set_off
            && line.label.is(Style::Task)
            && line.label.id.as_ref().is_some_and(|id| seen.insert(id))
        {
            tasks.insert(line.number);
        }
    }
    tasks
}
