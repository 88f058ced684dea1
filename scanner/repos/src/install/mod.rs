//! Works out from a repository's files how to install an app's dependencies.
