//! Proxies, private certificate authorities and private registries.
