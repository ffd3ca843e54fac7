//! Tells the Markdown formats apart by their content.

use super::label::Style;
use super::outline::{Line, Outline};
use super::{bmad, fields, spec};
use crate::plan::{Format, order};

/// `source` only decides between formats whose files can look the same.
pub(super) fn format(outline: &Outline, source: Option<&str>) -> Format {
    let outer: Vec<_> = outline.boxes().filter(|line| line.indent < 2).collect();
    let count = |has: &dyn Fn(&Line) -> bool| outer.iter().filter(|line| has(line)).count();
    // The others may be a closing checklist.
    let many = |has: &dyn Fn(&Line) -> bool| count(has) * 3 > outer.len();
    let is_numbered = |line: &Line| line.label.is(Style::Number);
    let is_dotted = |line: &Line| line.label.id.as_ref().is_some_and(|id| id.parent().is_some());
    let lies_in = |folder| source.is_some_and(|path| path.split('/').any(|part| part == folder));
    let title = outline.headings().next().map(Line::name).unwrap_or_default();
    let has_codes = outline.headings().any(|line| line.label.is(Style::Code));

    if spec::has_markers(outline) || spec::is_spec(outline) && !bmad::is_story(outline) {
        Format::Spec
    } else if bmad::is_story(outline) {
        Format::Bmad
    } else if has_codes
        || count(&|line| line.label.is(Style::Code)) >= 5
        || many(&|line| line.label.is(Style::Code))
    {
        Format::Speckit
    } else if lies_in("openspec") {
        Format::Openspec
    } else if lies_in(".kiro")
        || outline.lines.iter().any(cites_requirements)
            && outer.iter().any(|line| is_numbered(line))
    {
        Format::Kiro
    } else if bmad::could_be_story(outline) {
        Format::Bmad
    } else if outline.headings().any(|line| order::priority(&line.text).is_some())
        && !many(&is_dotted)
    {
        Format::Checklist
    } else if many(&is_numbered) {
        let has_parents = count(&|line| is_numbered(line) && !is_dotted(line)) > 0;
        if has_parents || title.starts_with("implementation plan") {
            Format::Kiro
        } else {
            Format::Openspec
        }
    } else if ["tasks", "implementation tasks"].contains(&title.as_str()) {
        Format::Openspec
    } else {
        Format::Checklist
    }
}

fn cites_requirements(line: &Line) -> bool {
    line.indent > 0
        && fields::split(line)
            .is_some_and(|(label, _)| ["requirements", "要件", "需求"].contains(&label.as_str()))
}
