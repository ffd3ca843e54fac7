use crate::common::Common;

/// Check the ledger and the proofs, and replay them
#[derive(clap::Parser, Debug)]
#[command(name = "verify-proof", version, after_help = EXAMPLES)]
pub struct VerifyProof {
    /// Only this bead, by its id or its id in the plan
    pub id: Option<String>,
    /// Run each proof again, from its commit and the one that it started from
    #[arg(long)]
    pub rerun: bool,
    /// Replay only the proofs committed after this revision
    #[arg(long, value_name = "REV", requires = "rerun")]
    pub since: Option<String>,
    /// Replay with this test command, not the one that each proof records
    #[arg(long, value_name = "CMD", requires = "rerun")]
    pub test_command: Option<String>,
    /// End a test command after SECS [default: 1800]
    #[arg(long, value_name = "SECS")]
    pub test_timeout: Option<u64>,
    #[command(flatten)]
    pub common: Common,
}

const EXAMPLES: &str = "Examples:
  verify-proof
  verify-proof --rerun --since origin/main

Exit: 0 all holds, 1 a proof is lacking or cannot be replayed here,
      2 bad usage, 4 tampering or a failed replay.";
