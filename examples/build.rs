//! Compiles each example's kernels as a set of its own. A package with one set needs only
//! `offramp_build::compile(["src/saxpy.cl"])`.

use offramp_build::Build;

fn main() {
    offramp_build::compile(["first/saxpy.cl"]);
    Build::new().name("reduce").file("reduce/reduce.cl").compile();
    Build::new().name("filter").file("filter/swirl.cl").compile();
    Build::new().name("together").file("together/collatz.cl").compile();
    Build::new().name("replay").file("replay/life.cl").compile();
}
