//! Kept installs, and synthesizing only the apps that a commit can have affected.
