//! The demo, run once for all the tests that read it.

use std::sync::LazyLock;

use super::{Project, Ran};

/// Its reports are at the top of the folder.
pub fn demo() -> &'static (Project, Ran) {
    static DEMO: LazyLock<(Project, Ran)> = LazyLock::new(|| {
        let project = Project::kept_as("demo");
        let ran = project.run(&["demo", "--out", "."]);
        ran.exits(0);
        (project, ran)
    });
    &DEMO
}
