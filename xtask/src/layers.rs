//! Holds the crate graph to the layers of `docs/architecture.md`.

use anyhow::{Result, ensure};

use crate::workspace::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layer {
    Base,
    Cache,
    Driver,
    Backend,
    Ir,
    Frontend,
    Generator,
    Pipeline,
    Runtime,
    Facade,
    Face,
    /// A face that also compiles for devices that are not present.
    Tool,
    /// Runs in users' build scripts, so it has the front ends and no device or code generator.
    BuildHelper,
    /// Tests and tasks, which may use anything and which nothing uses.
    Development,
}

impl Layer {
    fn of(package: &str) -> Option<Self> {
        Some(match package {
            "offramp-core" | "offramp-binary" => Self::Base,
            "offramp-cache" => Self::Cache,
            "offramp-driver" => Self::Driver,
            "offramp-host" | "offramp-cuda" | "offramp-hip" => Self::Backend,
            "offramp-ir" => Self::Ir,
            "offramp-clc" | "offramp-spirv" | "offramp-builtins" => Self::Frontend,
            _ if package.starts_with("offramp-codegen-") => Self::Generator,
            "offramp-compiler" => Self::Pipeline,
            "offramp-runtime" => Self::Runtime,
            "offramp" => Self::Facade,
            "offramp-ol" | "offramp-opencl" => Self::Face,
            "offramp-cli" => Self::Tool,
            "offramp-build" => Self::BuildHelper,
            "offramp-tests" | "offramp-bindings-tests" | "offramp-examples" | "xtask" => {
                Self::Development
            }
            _ => return None,
        })
    }

    fn may_use(self, other: Self) -> bool {
        use Layer::{
            Backend, Base, Cache, Development, Driver, Facade, Frontend, Generator, Ir, Pipeline,
            Runtime,
        };
        match self {
            Base | Ir => false,
            Cache | Driver => other == Base,
            Backend => matches!(other, Base | Driver),
            Frontend => matches!(other, Cache | Ir),
            Generator => matches!(other, Base | Ir),
            Pipeline => matches!(other, Base | Cache | Ir | Frontend),
            Runtime => matches!(other, Base | Cache | Ir | Pipeline),
            Facade => matches!(other, Base | Cache | Backend | Ir | Generator | Pipeline | Runtime),
            Self::Face => matches!(other, Base | Cache | Pipeline | Runtime | Facade),
            Self::Tool => other == Generator || Self::Face.may_use(other),
            Self::BuildHelper => other == Pipeline,
            Development => other != Development,
        }
    }
}

fn violations(graph: &Graph) -> Vec<String> {
    let mut found = Vec::new();
    for (package, dependencies) in graph {
        let Some(layer) = Layer::of(package) else {
            found.push(format!("{package} has no layer; give it one in xtask/src/layers.rs"));
            continue;
        };
        for dependency in dependencies {
            if let Some(other) = Layer::of(dependency).filter(|&other| !layer.may_use(other)) {
                found.push(format!("{package} ({layer:?}) may not use {dependency} ({other:?})"));
            }
        }
    }
    found
}

pub(crate) fn check(graph: &Graph) -> Result<()> {
    let violations = violations(graph);
    ensure!(violations.is_empty(), "the crate graph breaks the layers:\n{}", violations.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Graph, check};

    fn allowed(package: &str, dependency: &str) -> bool {
        check(&Graph::from([(package.to_owned(), vec![dependency.to_owned()])])).is_ok()
    }

    #[test]
    fn dependencies_point_down_only() {
        assert!(allowed("offramp-runtime", "offramp-core"));
        assert!(!allowed("offramp-core", "offramp-runtime"));
        assert!(!allowed("offramp-cuda", "offramp-hip"));
    }

    #[test]
    fn only_the_facade_knows_the_vendors() {
        assert!(allowed("offramp", "offramp-cuda"));
        assert!(!allowed("offramp-runtime", "offramp-cuda"));
        assert!(!allowed("offramp-ol", "offramp-codegen-ptx"));
    }

    #[test]
    fn a_new_crate_must_be_given_a_layer() {
        assert!(!allowed("offramp-new", "offramp-core"));
    }
}
