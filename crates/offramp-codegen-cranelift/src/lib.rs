//! The built-in host code generator.
