//! A BMAD sprint: each story of an epic is drafted, put through the one loop, and reviewed.

mod drive;
mod file;
mod story;
mod tally;
mod ticks;

use std::path::PathBuf;

use file::{SprintFile, Stage};

use crate::error::{Error, Exit, Result};
use crate::event::Sink;
use crate::git::Repo;
use crate::process::interrupt;
use crate::project::Project;

/// What came of asking for a story to be drafted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drafted {
    Story(PathBuf),
    /// None was named, or the sprint has no story of it.
    NoEpic,
    NoneInBacklog,
}

impl Project {
    /// The epic that an `epic-N` branch names, in a project that has a sprint file.
    pub fn branch_epic(&self) -> Option<u32> {
        SprintFile::find(&self.root)?;
        let branch = Repo::open(&self.root).and_then(|repo| repo.head()).ok()?.branch?;
        let number = branch.strip_prefix("refs/heads/epic-")?;
        number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }

    /// The branch's epic, or else the first with a story that is not done.
    pub fn current_epic(&self) -> Result<u32> {
        let sprint = self.sprint_file()?;
        let stories = sprint.stories()?;
        let unfinished = stories.iter().find(|story| story.stage() != Some(Stage::Done));
        let epic = self.branch_epic().or(unfinished.or(stories.last()).map(|story| story.epic));
        epic.ok_or_else(|| Error::new(format!("{} lists no story", sprint.name)))
    }

    /// Takes the stories of `epic` to `done`, as far as the gate and the reviews let them go.
    pub fn run_sprint(&self, epic: u32, sink: &dyn Sink) -> Result<Exit> {
        let sprint = self.sprint_file()?;
        self.check_loop()?;
        interrupt::install();
        drive::run(self, sprint, epic, sink)
    }

    /// Has the agent draft story `number` of `epic`, or else its first in the backlog.
    pub fn draft_story(
        &self,
        epic: Option<u32>,
        number: Option<&str>,
        sink: &dyn Sink,
    ) -> Result<Drafted> {
        interrupt::install();
        let sprint = self.sprint_file()?;
        let epic = epic.or_else(|| self.branch_epic());
        let mut stories = sprint.stories()?;
        stories.retain(|story| Some(story.epic) == epic);
        if stories.is_empty() {
            return Ok(Drafted::NoEpic);
        }
        let wanted = |story: &file::Story| {
            story.stage() == Some(Stage::Backlog)
                && number.is_none_or(|number| story.number == number)
        };
        let Some(at) = stories.iter().position(wanted) else { return Ok(Drafted::NoneInBacklog) };
        if story::find(self, &sprint, &stories[at])?.is_none() {
            let ticks = ticks::Ticks::note(self, &sprint, &stories)?;
            let prompt = story::draft_prompt(self, &sprint, &stories[at]);
            let turn = story::turn(self, &stories[at], prompt, false, sink);
            ticks.clear_new(self, &sprint, &stories)?;
            turn?.ok_or_else(|| Error::new("a usage limit outlasts the caps of this run"))?;
        }
        let file = story::require(self, &sprint, &stories[at])?;
        stories[at].status = Stage::Drafted.word().into();
        sprint.store(&stories).map(|()| Drafted::Story(file))
    }

    /// BMAD's agents edit this file as they go, which is no work on a task.
    pub(crate) fn sprint_path(&self) -> Option<PathBuf> {
        SprintFile::find(&self.root).map(|sprint| sprint.path)
    }

    fn sprint_file(&self) -> Result<SprintFile> {
        SprintFile::find(&self.root).ok_or_else(|| {
            Error::new("this project has no sprint-status.yaml")
                .help(format!("rbp looks for {}", file::PLACES.join(", ")))
        })
    }
}
