//! Gives a project the real test runners, from the folder that `.ci/tools` fills.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::tools::tool_cache;
use crate::{TestProject, tool};

impl TestProject {
    pub fn with_bun(self) -> Self {
        self.link_tool("bun", &tool("bun")).link_tool("bunx", &tool("bunx"));
        self
    }

    /// Node 24 in place of the machine's own.
    pub fn with_node_24(self) -> Self {
        self.link_tool("node", &tool("node-24"));
        self
    }

    /// A `node_modules` that git ignores, with vitest, jest, `@playwright/test` and typescript.
    ///
    /// The packages are links to a shared copy; a test may add to the folder but not edit them.
    /// `CHROMIUM` names a browser for Playwright's `launchOptions.executablePath`.
    pub fn with_node_modules(mut self) -> Self {
        let (shared, own) = (installed("runners/node_modules"), self.root().join("node_modules"));
        fs::create_dir_all(own.join(".bin")).unwrap();
        for package in ["vitest", "jest", "@playwright", "typescript"] {
            symlink(shared.join(package), own.join(package)).unwrap();
        }
        for program in [".bin/vitest", ".bin/jest", ".bin/playwright", ".bin/tsc"] {
            symlink(shared.join(program), own.join(program)).unwrap();
        }
        self.write(".git/info/exclude", "node_modules/\n");
        self.set_env("CHROMIUM", tool("chromium"));
        self
    }

    /// `python`, `python3` and `pytest`, with pytest-xdist.
    pub fn with_python(self) -> Self {
        for name in ["python", "python3", "pytest"] {
            // Through a link, python would not find its virtual environment.
            let program = installed("python/bin").join(name);
            self.script(self.outside("bin").join(name), &format!("exec {program:?} \"$@\""));
        }
        self
    }

    /// go, with a build cache that all tests share.
    pub fn with_go(mut self) -> Self {
        self.link_tool("go", &tool("go"));
        self.set_env("GOCACHE", tool_cache().join("go-build"));
        self.set_env("GOTOOLCHAIN", "local").set_env("GOPROXY", "off");
        self
    }

    pub fn with_nextest(self) -> Self {
        self.link_tool("cargo-nextest", &tool("cargo-nextest"));
        self
    }
}

fn installed(path: &str) -> PathBuf {
    let folder = tool_cache().join(path);
    assert!(folder.exists(), "this test needs {}; run .ci/tools", folder.display());
    folder
}
