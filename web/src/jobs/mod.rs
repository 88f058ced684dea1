//! Work that joins the scanner crates to the store.

pub mod directories;
pub mod scan;
