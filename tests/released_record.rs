//! A record that the first release wrote opens whole.
