//! A whole random kernel, with its launch.

use fastrand::Rng;

use super::lanes;
use super::operations::Library;
use super::statements::Position;
use super::types::{Type, VECTOR_LANES};

/// The length of the input, which is at least twice the largest group.
pub(super) const INPUT_WORDS: usize = 512;
/// The output has this many rows, each with a word for every work-item.
pub(super) const OUTPUTS_PER_ITEM: u32 = 8;

#[rustfmt::skip]
const GROUP_SIZES: [[usize; 3]; 9] = [
    [1, 1, 1], [7, 1, 1], [16, 1, 1], [37, 1, 1], [64, 1, 1], [100, 1, 1], [8, 8, 1], [19, 2, 1], [3, 5, 2],
];
const GROUP_COUNTS: [[usize; 3]; 3] = [[3, 1, 1], [2, 2, 1], [1, 2, 2]];

/// The sub-group sizes that kernels require, in turn. The first is NVIDIA's.
const SUB_GROUP_SIZES: [u32; 7] = [32, 16, 8, 4, 64, 2, 1];
/// Seeds take turns at being of a general kind, about indices, and about sub-groups.
const KINDS: u64 = 3;

/// The kernel `generated(global ulong *out, global const ulong *in, uint n)` and how to run it.
pub(super) struct Program {
    pub(super) opencl: String,
    /// A whole program, which writes `out` to its standard output.
    pub(super) c: String,
    pub(super) group_size: [usize; 3],
    pub(super) group_count: [usize; 3],
    pub(super) input: Vec<u64>,
    pub(super) argument: u32,
    pub(super) outputs: usize,
    pub(super) sub_group_size: Option<u32>,
    /// Whether to run the variant that serves groups of any size. The kernel then does nothing in
    /// groups of another size than its own.
    pub(super) is_unspecialised: bool,
}

impl Program {
    pub(super) fn new(seed: u64) -> Self {
        let (kind, turn) = (seed % KINDS, (seed / KINDS) as usize);
        let sub_group_size = (kind == 2).then_some(SUB_GROUP_SIZES[turn % SUB_GROUP_SIZES.len()]);
        let is_unspecialised = kind != 0 && turn % 5 == 3;
        let (mut random, mut library, text, group_size) = if kind == 0 {
            let mut generator = Generator::new(seed);
            generator.program();
            (generator.random, generator.library, generator.text, generator.group_size)
        } else {
            let generator = lanes::Generator::new(seed, sub_group_size, is_unspecialised);
            (generator.random, Library::default(), generator.text, generator.group_size)
        };
        let mut switches = "";
        if let Some(size) = sub_group_size {
            switches = "#define HAS_SUB_GROUPS\n";
            library.c +=
                &format!("#define SUB_GROUP_SIZE {size}u\n{}", include_str!("sub_groups.h"));
        }
        let group_count = GROUP_COUNTS[random.usize(..GROUP_COUNTS.len())];
        let input: Vec<_> = (0..INPUT_WORDS).map(|_| random.u64(..)).collect();
        let argument = random.u32(..);
        let outputs =
            group_size.iter().chain(&group_count).product::<usize>() * OUTPUTS_PER_ITEM as usize;
        let words: Vec<_> = input.iter().map(|word| format!("{word:#x}")).collect();
        let launch = format!(
            "#define GROUP_SIZE {}\n#define GROUP_COUNT {}\n#define OUTPUTS {outputs}\n\
             #define ARGUMENT {argument}\n#define INPUT {}\n",
            list(group_size),
            list(group_count),
            words.join(", ")
        );
        let opencl = format!("{switches}{}\n{}\n{text}", include_str!("opencl.h"), library.opencl);
        let c = format!("{launch}{}\n{}\n{text}", include_str!("native.h"), library.c);
        Self {
            opencl,
            c,
            group_size,
            group_count,
            input,
            argument,
            outputs,
            sub_group_size,
            is_unspecialised,
        }
    }
}

fn list([x, y, z]: [usize; 3]) -> String {
    format!("{x}, {y}, {z}")
}

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) ty: Type,
    /// The length, if it is an array.
    pub(super) length: Option<u32>,
    pub(super) is_writable: bool,
}

impl Variable {
    fn new(name: String, ty: Type, length: Option<u32>) -> Self {
        Self { name, ty, length, is_writable: true }
    }

    pub(super) fn read_only(name: String, ty: Type) -> Self {
        Self { name, ty, length: None, is_writable: false }
    }

    fn declaration(&self) -> String {
        let length = self.length.map(|length| format!("[{length}]"));
        format!("{} {}{}", self.ty, self.name, length.unwrap_or_default())
    }
}

/// Writes the text that the two languages share.
pub(super) struct Generator {
    pub(super) random: Rng,
    pub(super) library: Library,
    pub(super) text: String,
    pub(super) indent: usize,
    pub(super) palette: Vec<Type>,
    /// What the function being written can see.
    pub(super) variables: Vec<Variable>,
    /// Those of its `uint`s that are the same throughout a group.
    pub(super) uniforms: Vec<String>,
    /// The kernel's array in local memory.
    pub(super) shared: Option<Variable>,
    /// Each function's name and result.
    pub(super) functions: Vec<(String, Type)>,
    group_size: [usize; 3],
    names: u32,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        Self {
            group_size: GROUP_SIZES[random.usize(..GROUP_SIZES.len())],
            random,
            library: Library::default(),
            text: String::new(),
            indent: 0,
            palette: vec![Type::UINT],
            variables: Vec::new(),
            uniforms: Vec::new(),
            shared: None,
            functions: Vec::new(),
            names: 0,
        }
    }

    pub(super) fn group_items(&self) -> u32 {
        self.group_size.iter().product::<usize>() as u32
    }

    pub(super) fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn program(&mut self) {
        let has_vectors = !self.one_in(3);
        for _ in 0..3 {
            let lanes =
                if has_vectors && self.random.bool() { self.pick(&VECTOR_LANES) } else { 1 };
            let ty = self.any_type(lanes);
            self.palette.push(ty);
        }
        let table = self.table();
        let fields: Vec<_> =
            (0..self.random.u32(1..4)).map(|_| self.any_variable("field")).collect();
        let members: Vec<_> = fields.iter().map(Variable::declaration).collect();
        self.line(format!("typedef struct {{ {}; }} Record;", members.join("; ")));
        for _ in 0..self.random.u32(..3) {
            self.function(&table, &fields);
        }
        self.kernel(&table, &fields);
    }

    fn any_variable(&mut self, prefix: &str) -> Variable {
        let length = self.random.bool().then(|| self.pick(&[2, 3, 5, 24]));
        Variable::new(self.fresh(prefix), self.usual_type(), length)
    }

    fn table(&mut self) -> Variable {
        let table = Variable::new("table".into(), self.usual_type().element(), Some(6));
        let values: Vec<_> = (0..6).map(|_| self.literal(table.ty)).collect();
        self.line(format!("constant {} = {{{}}};", table.declaration(), values.join(", ")));
        Variable { is_writable: false, ..table }
    }

    /// Starts a function's scope, with a variable of each usual type and the structs `first` and
    /// `second`. Those in `undefined` get their values here.
    fn open_scope(&mut self, table: &Variable, fields: &[Variable], undefined: &[&str]) {
        self.uniforms = vec!["agreed".into()];
        self.variables = vec![table.clone()];
        self.variables.extend(
            ["id", "item", "agreed", "steps"]
                .map(|name| Variable::read_only(name.into(), Type::UINT)),
        );
        self.line(format!("ulong sum = 0; uint steps = 1; Record {};", undefined.join(", ")));
        let mut locals: Vec<_> = (self.palette.clone().into_iter())
            .map(|ty| Variable::new(self.fresh("x"), ty, None))
            .collect();
        locals.extend((0..self.random.u32(..3)).map(|_| self.any_variable("x")));
        for variable in locals {
            self.line(format!("{};", variable.declaration()));
            self.initialize(&variable);
            self.variables.push(variable);
        }
        for record in ["first", "second"] {
            for field in fields {
                let member = Variable { name: format!("{record}.{}", field.name), ..field.clone() };
                if undefined.contains(&record) {
                    self.initialize(&member);
                }
                self.variables.push(member);
            }
        }
    }

    fn initialize(&mut self, Variable { name, ty, length, .. }: &Variable) {
        let line = match length {
            None if self.one_in(5) => format!("{name} = {};", self.literal(*ty)),
            None => format!("{name} = {};", self.input(*ty)),
            Some(length) => {
                self.variables.push(Variable::read_only("k".into(), Type::UINT));
                let value = self.expression(*ty, 1);
                self.variables.pop();
                format!("for (uint k = 0; k < {length}; k++) {name}[k] = {value};")
            }
        };
        self.line(line);
    }

    /// A function that takes a value, a struct by value and a pointer.
    fn function(&mut self, table: &Variable, fields: &[Variable]) {
        let (name, ty) = (self.fresh("function"), self.usual_type());
        self.line(format!(
            "static {ty} {name}(global const ulong *in, uint id, uint item, uint agreed, {ty} given, \
             Record first, {ty} *pointer) {{"
        ));
        self.open_scope(table, fields, &["second"]);
        self.variables
            .extend(["given", "(*pointer)"].map(|name| Variable::new(name.into(), ty, None)));
        self.statements(
            4,
            Position { depth: 2, is_uniform: false, may_leave_loop: false, result: Some(ty) },
        );
        self.variables.push(Variable::read_only("sum".into(), Type::ULONG));
        let result = self.expression(ty, 2);
        self.line(format!("return {result};"));
        self.line("}");
        self.functions.push((name, ty));
    }

    fn kernel(&mut self, table: &Variable, fields: &[Variable]) {
        let shared = Variable::new("shared".into(), self.usual_type(), Some(self.group_items()));
        let ty = shared.ty;
        self.line(format!(
            "static {ty} exchange(local {ty} *shared, uint item, {ty} sent, uint from) {{"
        ));
        self.line("shared[item] = sent; barrier(CLK_LOCAL_MEM_FENCE);");
        self.line(format!("{ty} got = shared[from]; barrier(CLK_LOCAL_MEM_FENCE); return got;"));
        self.line("}");
        if self.one_in(4) {
            self.line(format!("__attribute__((reqd_work_group_size({})))", list(self.group_size)));
        }
        self.line("kernel void generated(global ulong *out, global const ulong *in, uint n) {");
        self.line(format!("SHARED {}; SHARED uint total;", shared.declaration()));
        for (name, id, size) in [
            ("id", "get_global_id", "get_global_size"),
            ("item", "get_local_id", "get_local_size"),
            ("agreed", "get_group_id", "get_num_groups"),
        ] {
            self.line(format!(
                "uint {name} = {id}(0) + {size}(0) * ({id}(1) + {size}(1) * {id}(2));"
            ));
        }
        self.line("uint all_items = get_global_size(0) * get_global_size(1) * get_global_size(2);");
        if !self.one_in(4) {
            self.line("if (item == 0) total = 0;");
            self.line("barrier(CLK_LOCAL_MEM_FENCE);");
            self.shared = Some(shared);
        }
        self.open_scope(table, fields, &["first", "second"]);
        self.uniforms.push("n".into());
        let count = self.random.u32(6..16);
        self.statements(
            count,
            Position { depth: 3, is_uniform: true, may_leave_loop: false, result: None },
        );
        self.store_results();
        self.line("}");
    }

    /// Adds `sum` to the first row of the output, and every variable to one of the others.
    fn store_results(&mut self) {
        self.line("out[id] += sum + steps;");
        if self.one_in(4) {
            let condition = self.condition(1);
            self.line(format!("if ({condition}) return;"));
        }
        let written = self.variables.clone().into_iter().filter(|variable| variable.is_writable);
        for (variable, row) in written.zip((1..OUTPUTS_PER_ITEM).cycle()) {
            let (name, digest) = (&variable.name, self.library.digest(variable.ty));
            let add = format!("out[id + all_items * {row}] += {digest}");
            self.line(match variable.length {
                None => format!("{add}({name});"),
                Some(length) => {
                    format!("for (uint k = 0; k < {length}; k++) {add}({name}[k]) * (2 * k + 1);")
                }
            });
        }
    }
}
