fn main() {
    offramp_build::compile(["src/heat.cl"]);
}
