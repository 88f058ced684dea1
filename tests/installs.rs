//! Each package manager and toolchain.
