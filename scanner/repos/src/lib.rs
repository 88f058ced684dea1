//! Git access for the `cdkfleet` program, which is its only supported user.

mod tracking;

pub use tracking::has_own_time;
