//! Joins what the code declares with what is deployed. Nothing here talks to AWS: it judges what has been read.

pub(crate) mod cells;
mod claims;
mod declared;
mod deployed;
mod diff;
mod exports;
mod graph;
mod lens;
pub(crate) mod links;
pub(crate) mod normal;
mod settings;
mod shown;
mod tree;
pub(crate) mod verdicts;
pub(crate) mod world;

pub use cells::{Cell, CellState};
pub use declared::Declared;
pub use deployed::{Detection, DriftedResource, Environment, LiveExport, LiveResource, LiveStack, Outline, Snapshot};
pub use diff::{Comparison, Difference, compare};
pub use exports::{ExportState, LiveState};
pub use graph::{Edge, End};
pub use lens::{Lens, Tokens};
pub use links::Target;
pub use settings::StackSettings;
pub use tree::{Comparisons, Member, Pair, compare_trees, pairs_of};
pub use verdicts::{Evidence, Hold, Verdict};
pub use world::{Doubt, Fleet};

/// Before this version, someone who recreated a deleted asset bucket would receive the assets.
pub(crate) const SAFE_BOOTSTRAP: u32 = 21;
