//! `cargo xtask dist`: one archive, laid out like a prefix such as `~/.local`.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::generate;
use crate::shell::{self, Result, succeed};

#[derive(clap::Args)]
pub struct Dist {
    /// Pack the dev profile's binaries, to check the archive without a release build
    #[arg(long)]
    dev: bool,
    /// Pack the binaries that are in DIR already, and build none
    #[arg(long, value_name = "DIR", conflicts_with = "dev")]
    binaries: Option<PathBuf>,
    /// Put the archive in DIR [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Dist {
    pub fn run(self) -> Result {
        let binaries = self.binaries.map_or_else(|| shell::build(!self.dev), Ok)?;
        let profile = if self.dev { "-dev" } else { "" };
        let name = format!("rbp-{}-{ARCH}-{OS}{profile}", env!("CARGO_PKG_VERSION"));
        let out = self.out.unwrap_or_else(|| shell::workspace().join("target/dist"));
        fs::create_dir_all(&out)?;
        let stage = tempfile::tempdir_in(&out)?;
        lay_out(&stage.path().join(&name), &binaries)?;

        let archive = out.join(format!("{name}.tar.gz"));
        let mut tar = Command::new("tar");
        // Otherwise macOS adds a file of attributes for each one.
        tar.env("COPYFILE_DISABLE", "1").arg("-czf").arg(&archive);
        succeed(tar.arg("-C").arg(stage.path()).arg(&name))?;
        println!("{}", archive.display());
        Ok(())
    }
}

fn lay_out(top: &Path, binaries: &Path) -> Result {
    let (bin, share) = (top.join("bin"), top.join("share"));
    fs::create_dir_all(&bin)?;
    for command in rbp::args::commands() {
        copy(&binaries.join(command.get_name()), &bin)?;
        generate::completions(&command, &share)?;
        generate::man_page(&command, &share)?;
    }
    generate::schemas(&share.join("rbp/schemas"))?;
    // With what the README links to.
    fs::create_dir(top.join("fixtures"))?;
    copy(&shell::workspace().join("fixtures/demo"), &top.join("fixtures"))?;
    ["LICENSE", "README.md", "CONTRIBUTING.md", "docs"]
        .iter()
        .try_for_each(|name| copy(&shell::workspace().join(name), top))
}

fn copy(from: &Path, folder: &Path) -> Result {
    succeed(Command::new("cp").arg("-RL").arg(from).arg(folder))
}
