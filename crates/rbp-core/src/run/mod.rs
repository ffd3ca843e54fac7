//! The loop. `machine`, `step`, `settle` and `journal` decide, and are pure; the rest carries it out.

mod briefing;
mod by_hand;
mod claiming;
mod commit_text;
mod completion;
mod done_check;
mod drive;
mod forecast;
mod goal;
mod journal;
mod judging;
mod landing;
mod lock;
mod machine;
mod monitor;
mod pick;
mod prune;
mod reconcile;
mod rehearsal;
mod replay;
mod resume;
mod session;
mod settle;
mod shelving;
mod step;
mod summary;
mod turn;
mod verify;

pub use by_hand::{CloseRequest, Closing, ClosingStep, Decision};
pub use drive::LoopRequest;
pub use forecast::{Forecast, ForecastCommand, ForecastTask, Stall, SuiteNow};
pub use goal::Goal;
pub use monitor::ActiveRun;
pub use prune::Pruned;
pub(crate) use session::bookkeeping;
pub use verify::{Replay, Verification, VerifiedProof, VerifyRequest};
