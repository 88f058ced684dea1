//! Finding where the stacks of an app with no `env` are deployed.
