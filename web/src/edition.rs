//! Digests of the code that stored results depend on. A build with another one does not reuse them.

/// Of the code that loads, checks and compares templates.
pub const RULES: &str = env!("CDKFLEET_RULES_EDITION");
/// Of the code that installs and runs apps.
pub const SYNTHESIS: &str = env!("CDKFLEET_SYNTHESIS_EDITION");
