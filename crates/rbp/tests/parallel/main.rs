//! Several agents at once: in worktrees, in tmux, and on other machines.

mod conflicts;
mod guards;
mod kills;
mod scheduling;
mod support;
mod tmux;
mod worktrees;
