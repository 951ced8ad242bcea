//! Random kernels for the host's vectoriser: little arithmetic, so that each region is worth
//! vectorising, and every kind of index that it treats specially. Some use sub-group functions.

mod regions;

use fastrand::Rng;

use super::program::{INPUT_WORDS, OUTPUTS_PER_ITEM};

#[rustfmt::skip]
const GROUP_SIZES: [[usize; 3]; 14] = [
    [256, 1, 1], [128, 1, 1], [64, 1, 1], [32, 1, 1], [48, 1, 1], [75, 1, 1], [16, 16, 1],
    [32, 4, 1], [16, 4, 1], [8, 8, 1], [4, 8, 2], [1, 24, 1], [5, 3, 3], [20, 3, 1],
];
/// What the input is read as, with its size and how its bits get into `sum`.
const ELEMENTS: [(&str, usize, &str); 8] = [
    ("uchar", 1, "got"),
    ("ushort", 2, "got"),
    ("uint", 4, "got"),
    ("uint", 4, "got"),
    ("ulong", 8, "(uint)(got ^ got >> 32)"),
    ("uchar4", 4, "LANE(got, 0) + 3 * LANE(got, 1) + 5 * LANE(got, 3)"),
    ("uint2", 8, "LANE(got, 0) + 3 * LANE(got, 1)"),
    ("uint4", 16, "LANE(got, 0) + 3 * LANE(got, 2)"),
];
const INDEX_TYPES: [&str; 4] = ["int", "int", "uint", "long"];
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
const DEPTH: u32 = 2;
/// The row of the output in which neighbours in y are adjacent.
const TRANSPOSED_ROW: u32 = 3;

/// Who is sure to reach a statement together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Together {
    Nobody,
    SubGroup,
    Group,
}

pub(super) struct Generator {
    pub(super) random: Rng,
    pub(super) text: String,
    pub(super) group_size: [usize; 3],
    sub_group_size: Option<u32>,
    items: usize,
    /// The counters of the loops around the current statement.
    counters: Vec<String>,
    /// The stride of each row of the output, in 32-bit words.
    spacing: usize,
}

impl Generator {
    /// Writes the kernel. With `may_leave` it does nothing in groups of another size.
    pub(super) fn new(seed: u64, sub_group_size: Option<u32>, may_leave: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let group_size = GROUP_SIZES[random.usize(..GROUP_SIZES.len())];
        let spacing = [1, 1, 2][random.usize(..3)];
        let (items, text, counters) = (group_size.iter().product(), String::new(), Vec::new());
        let mut this = Self { random, text, group_size, sub_group_size, items, counters, spacing };
        this.kernel(may_leave);
        this
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn kernel(&mut self, may_leave: bool) {
        let items = self.items;
        if let Some(size) = self.sub_group_size {
            self.line(format!("__attribute__((intel_reqd_sub_group_size({size})))"));
        }
        self.line("kernel void generated(global ulong *out, global const ulong *in, uint n) {");
        self.line(format!(
            "SHARED uint shared[{}]; SHARED uint bins[16], passed[{items}]; SHARED uint16 records[{items}];",
            5 * items
        ));
        if may_leave {
            let count = "get_local_size(0) * get_local_size(1) * get_local_size(2)";
            self.line(format!("if ({count} != {items}) return;"));
        }
        self.line("int x = get_local_id(0), y = get_local_id(1), across = get_global_id(0);");
        self.line("int down = get_global_id(1), small = n % 7 + 1, large = n % 150 + 50;");
        self.line("int item = x + get_local_size(0) * (y + get_local_size(1) * get_local_id(2));");
        self.line("int id = across + get_global_size(0) * (down + get_global_size(1) * get_global_id(2));");
        self.line("int all = get_global_size(0) * get_global_size(1) * get_global_size(2);");
        self.line("uint sum = id, kept = n;");
        for _ in 0..self.random.u32(5..10) {
            self.statement(DEPTH, Together::Group);
        }
        self.store(0);
        self.line("}");
    }

    /// An `int` of no more than a few thousand, which is the same for a whole group.
    fn uniform(&mut self) -> String {
        match self.random.u32(..5) {
            0 => "small".into(),
            1 => "large".into(),
            2 if !self.counters.is_empty() => self.pick(&self.counters.clone()),
            _ => self.pick(&[1, 2, 3, 8, 15, 16, 37, 64, 130]).to_string(),
        }
    }

    /// A number of type `ty` that mostly follows the ids. No signed one overflows.
    fn index(&mut self, ty: &str, depth: u32) -> String {
        if depth == 0 {
            let id = self.pick(&["x", "x", "item", "item", "across", "id", "y", "down"]);
            return format!("({ty}){id}");
        }
        let (x, by) = (self.index(ty, depth - 1), format!("({ty}){}", self.uniform()));
        match self.random.u32(..18) {
            0..2 => format!("({x} + {by})"),
            2..4 => format!("({x} - {by})"),
            4 => format!("({by} - {x})"),
            5 => format!("({x} * {})", self.pick(&[2, 3, 4, 17])),
            6..8 => format!("({x} + ({ty}){} * {by})", self.pick(&["y", "down"])),
            8 => format!("max({x}, {by})"),
            9 => format!("min({x}, {by} + 20)"),
            10 => format!("({x} % ({by} + 1))"),
            11 => format!("({x} / ({by} + 1))"),
            12 => format!("({x} {} {by})", self.pick(&["&", "^", "|"])),
            13 => {
                format!("({x} {})", self.pick(&["& 31", "& 127", "& ~15", ">> 1", ">> 5", "/ 2"]))
            }
            14 => format!("({x} == {by} ? ({ty})0 : {x} + 1)"),
            15 => self.resampled(&x, ty),
            _ => x,
        }
    }

    fn resampled(&mut self, x: &str, ty: &str) -> String {
        let scaled = self.pick(&["", " * 0.75f", " * 1.5f", " * 2.25f"]);
        let x = if ty == "int" { x.into() } else { format!("(short){x}") };
        format!("({ty})(int)((float){x}{scaled} + 2.5f)")
    }

    fn condition(&mut self) -> String {
        let (ty, cmp) = (self.pick(&INDEX_TYPES), self.pick(&["<", "<", ">=", "!=", "=="]));
        let depth = self.random.u32(..2);
        match self.random.u32(..5) {
            0 => format!("sum % {} != 0", self.pick(&[2, 3, 50])),
            1 => format!("{} < large + 100", self.index(ty, 0)),
            _ => format!("{} {cmp} ({ty}){}", self.index(ty, depth), self.uniform()),
        }
    }

    /// Reads the array `from` of `length` elements, at an index that is kept within it.
    fn load(&mut self, from: &str, (element, fold): (&str, &str), length: usize) {
        let (ty, depth) = (self.pick(&INDEX_TYPES), self.random.u32(..3));
        let mut at = self.index(ty, depth);
        if ty == "int" && self.random.u32(..4) == 0 {
            at = self.resampled(&at, ty);
        }
        let (guard, at) = match self.random.u32(..4) {
            0 => ("1".into(), format!("min(max({at}, ({ty})0), ({ty}){})", length - 1)),
            1 => ("1".into(), format!("(uint){at} % {length}")),
            _ => (format!("{at} >= 0 && {at} < {length}"), at),
        };
        self.line(format!(
            "if ({guard}) {{ {element} got = {from}[{at}]; sum = sum * 3 + {fold}; }}"
        ));
    }

    fn load_input(&mut self) {
        let (element, bytes, fold) = self.pick(&ELEMENTS);
        let qualifier = if bytes == 4 && fold == "got" && self.random.u32(..12) == 0 {
            "volatile "
        } else {
            ""
        };
        let from = format!("((global const {qualifier}{element} *)in)");
        self.load(&from, (element, fold), INPUT_WORDS * 8 / bytes);
    }

    /// Reads a run of the input that starts anywhere.
    fn walk_along_row(&mut self) {
        let (element, start) =
            (self.pick(&["uint", "ulong"]), self.pick(&["item", "(int)(sum % 256)"]));
        let (count, stride) =
            (self.pick(&["3", "small", "large / 8"]), self.pick(&["", " % 8 * small"]));
        self.line(format!(
            "for (int k = 0, row = {start}{stride}; k < {count}; k++) \
             kept = kept * 3 + ((global const {element} *)in)[row + k];"
        ));
    }

    /// A word of the output that is this work-item's alone. Each row has its own order.
    fn place(&self, row: u32) -> String {
        let position = match row % 4 {
            1 => "all - 1 - id",
            2 => "(id + large) % all",
            TRANSPOSED_ROW => {
                "down + get_global_size(1) * (across + get_global_size(0) * get_global_id(2))"
            }
            _ => "id",
        };
        format!("((global uint *)out)[{} * all + ({position}) * {}]", 2 * row, self.spacing)
    }

    fn store(&mut self, row: u32) {
        self.line(format!("{} += sum + kept;", self.place(row)));
    }

    fn divide_wide(&mut self) {
        let (ty, op) = (self.pick(&["long", "ulong"]), self.pick(&["/", "%"]));
        let divisor = self.pick(&[7, -10, 4096, 1_000_000_007, i64::MAX - 24]);
        self.line(format!("kept += ({ty})(sum * 0x9e3779b97f4a7c15ul) {op} ({ty}){divisor};"));
    }

    fn statement(&mut self, depth: u32, together: Together) {
        let has_sub_groups = self.sub_group_size.is_some() && together >= Together::SubGroup;
        match self.random.u32(..15) {
            0..3 if depth > 0 => self.compound(depth - 1, together),
            3..5 if together == Together::Group => self.through_local_memory(),
            5..9 if has_sub_groups => self.sub_group_function(),
            9 => {
                let row = self.random.u32(..OUTPUTS_PER_ITEM);
                self.store(row);
            }
            10 if self.random.bool() => self.walk_along_row(),
            10 => self.line("kept = kept * 5 + sum;"),
            11 if self.random.u32(..3) == 0 => self.divide_wide(),
            12.. if together == Together::Group => self.region(),
            _ => self.load_input(),
        }
    }

    fn compound(&mut self, depth: u32, outside: Together) {
        let counter = format!("i{}", self.counters.len());
        let repeat = |start: &str, end: &str, step: &str| {
            format!("for (int {counter} = {start}; {counter} < {end}; {counter} += {step}) {{")
        };
        let (opening, together) = match self.random.u32(..8) {
            0 => (repeat("0", "3", "1"), Together::Group),
            1 => (repeat("0", "small", "2"), Together::Group),
            2 => (repeat("item", "large * 3", "large"), Together::Nobody),
            3 => (repeat("0", "(int)(sum % 4)", "1"), Together::Nobody),
            4 if self.sub_group_size.is_some() => {
                (repeat("0", "(int)get_sub_group_id() % 3", "1"), Together::SubGroup)
            }
            _ => (format!("if ({}) {{", self.condition()), Together::Nobody),
        };
        let known = self.counters.len();
        self.counters.extend(opening.starts_with("for").then_some(counter));
        self.line(opening);
        for _ in 0..self.random.u32(1..4) {
            self.statement(depth, if together < outside { together } else { outside });
        }
        self.counters.truncate(known);
        self.line("}");
    }

    fn through_local_memory(&mut self) {
        let (items, [_, height, depth]) = (self.items, self.group_size);
        let mut place = self.pick(&["item".into(), "item".into(), format!("{} - item", items - 1)]);
        if depth == 1 && self.random.bool() && height > 1 {
            place = format!("x * {height} + y");
        }
        self.line(format!("shared[{place}] = sum; {BARRIER}"));
        match self.random.u32(..7) {
            5 => self.line(format!(
                "for (int pass = 0; pass < small; pass++) {{ shared[item] = kept + pass; {BARRIER} \
                 for (int k = 0; k < large % 5; k++) sum += shared[(item + k) % {items}]; {BARRIER} }}"
            )),
            0 => self.line(format!(
                "for (int gap = {}; gap > 0; gap >>= 1) {{ \
                 if (item < gap) shared[item] += shared[item + gap]; {BARRIER} }}",
                1 << (items / 2).ilog2()
            )),
            1 => self.line(format!(
                "for (uint gap = 1; gap < {items}; gap *= 2) {{ \
                 uint left = item >= gap ? shared[item - gap] : 0; {BARRIER} \
                 shared[item] += left; {BARRIER} }}"
            )),
            2 => {
                let chosen = self.random.usize(..items);
                self.line(format!("if (item == {chosen}) shared[0] = sum * 7; {BARRIER}"));
            }
            3 => {
                let condition = self.condition();
                self.line(format!("for (int i = item; i < 16; i += {items}) bins[i] = 0; {BARRIER}"));
                self.line(format!("if ({condition}) atomic_add(&bins[sum % 16], kept); {BARRIER}"));
                self.line("kept += bins[item % 16];");
            }
            4 => self.line(format!(
                "shared[{items} + 4 * item] = kept; {BARRIER} sum += shared[{items} + 4 * ({place})];"
            )),
            _ => {}
        }
        self.load("shared", ("uint", "got"), items);
        self.line(BARRIER);
    }

    fn sub_group_function(&mut self) {
        let (lane, lanes) = ("get_sub_group_local_id()", "get_sub_group_size()");
        let value = self.pick(&["sum", "sum", "kept", "(uint)item", "n"]);
        let source = match self.random.u32(..3) {
            0 => format!("small % {lanes}"),
            1 => format!("sum % {lanes}"),
            _ => format!("({lane} + {}) % {lanes}", self.random.u32(1..9)),
        };
        let line = match self.random.u32(..8) {
            0 => format!("sum += sub_group_shuffle({value}, {source});"),
            1 => format!(
                "sum += sub_group_{}({value});",
                self.pick(&["reduce_add", "scan_inclusive_add"])
            ),
            2 => {
                format!("sum += {lane} + 64 * get_sub_group_id() + {lanes} * get_num_sub_groups();")
            }
            3 => format!(
                "passed[item] = {value}; SUB_GROUP_BARRIER; \
                 sum += passed[item - {lane} + {source}]; SUB_GROUP_BARRIER;"
            ),
            _ => {
                let function =
                    self.pick(&["total", "running_total", "earlier_maximum", "first", "odd_ones"]);
                format!("AMONG({}, sum, {function}, {value});", self.condition())
            }
        };
        self.line(line);
    }
}
