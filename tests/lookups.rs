//! Lookups, from the scan to the deploy.
