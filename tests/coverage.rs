//! The page that says why apps are unchecked.
