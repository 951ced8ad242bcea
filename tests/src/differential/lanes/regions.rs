//! Statements that stand alone between barriers, so that nothing else decides how they are
//! vectorised.

use super::super::program::INPUT_WORDS;
use super::{BARRIER, Generator, TRANSPOSED_ROW};

/// The elements of a work-item's own vectors, with their sizes.
const COMPONENTS: [(&str, usize); 4] = [("uchar", 1), ("uint", 4), ("uint", 4), ("ulong", 8)];
/// The size of each work-item's element of `records`.
const WIDEST: usize = 64;
/// Each atomic function, with what it leaves in memory.
const ATOMICS: [(&str, &str); 7] = [
    ("add", "old + term"),
    ("sub", "old - term"),
    ("and", "old & term"),
    ("or", "old | term"),
    ("xor", "old ^ term"),
    ("min", "min(old, term)"),
    ("max", "max(old, term)"),
];

impl Generator {
    pub(super) fn region(&mut self) {
        self.line(BARRIER);
        match self.random.u32(..7) {
            0 => self.guarded(),
            1 => self.along_columns(),
            2 => self.common_atomic(),
            3 => self.fields(),
            _ => self.own_vectors(),
        }
        self.line(BARRIER);
    }

    /// A test that may or may not end the row for good.
    fn guarded(&mut self) {
        let usual = self.condition();
        let condition = self.pick(&[
            "(x & 31) == 0",
            "x % 64 < small",
            "x < x / 32 * 40",
            "(long)(uint)(x - 16) < large",
            &usual,
        ]);
        self.line(format!("if ({condition}) ((global uint *)out)[id * {}] += n;", self.spacing));
    }

    fn along_columns(&mut self) {
        let (condition, place) = (self.condition(), self.place(TRANSPOSED_ROW));
        self.line(format!(
            "if ({condition}) {place} += ((global const uint *)in)[x % 32 * (small + 16) + y] + x;"
        ));
    }

    /// All update one word. The changes that they see add up to the same, in whatever order.
    fn common_atomic(&mut self) {
        let ((name, new), condition) = (self.pick(&ATOMICS), self.condition());
        let ty = if name.starts_with('m') { self.pick(&["int", "uint"]) } else { "uint" };
        self.line(format!("if (item == 0) {{ bins[0] = n; bins[1] = 0; }} {BARRIER}"));
        self.line(format!(
            "if ({condition}) {{ {ty} term = sum * 2654435761u, \
             old = atomic_{name}((local {ty} *)bins, term); \
             atomic_add(&bins[1], (uint)({new}) - (uint)old); }} {BARRIER}"
        ));
        self.line("kept += bins[0] + 3 * bins[1];");
    }

    /// Copies neighbouring elements one by one, as the fields of a struct, and reads them back.
    fn fields(&mut self) {
        let ((element, bytes), items) = (self.pick(&COMPONENTS), self.items);
        let stride = self.pick(&[2, 3, 4, 5, 8]);
        let (count, condition) = (self.random.usize(2..=stride), self.condition());
        let records = INPUT_WORDS * 8 / bytes / stride;
        let place = self.pick(&["item".into(), format!("(item + large) % {items}")]);
        self.line(format!(
            "{{ global const {element} *from = (global const {element} *)in + id % {records} * {stride}; \
             local {element} *to = (local {element} *)records + {place} * {stride};"
        ));
        let each = |text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
        self.line(each(&|at| format!("{element} f{at} = from[{at}];")));
        self.line(each(&|at| format!("to[{at}] = f{} + {at};", count - 1 - at)));
        self.line(format!(
            "if ({condition}) {{ to[0] = f0; to[1] = to[small % 2] + 1; }} {BARRIER}"
        ));
        self.line(each(&|at| format!("sum = sum * 3 + to[{at}];")) + "}");
    }

    /// Calculates with vector types, mostly component by component.
    fn own_vectors(&mut self) {
        let ((element, bytes), items) = (self.pick(&COMPONENTS), self.items);
        let count = self.pick(&[2, 4, 8, 16, 16]).min(WIDEST / bytes);
        let (ty, length) = (format!("{element}{count}"), INPUT_WORDS * 8 / bytes / count);
        let at = self.pick(&["id", "id", "item / 2 * 2", "2 * item", "sum", "small", "y"]);
        self.line(format!(
            "{{ {ty} a = ((global const {ty} *)in)[(uint)({at}) % {length}], \
             b = ((global const {ty} *)in)[small];"
        ));
        let trips = self.pick(&["1", "small", "small", "(int)(sum % 4)"]);
        self.line(format!("for (int k = 0; k < {trips}; k++) {{"));
        for _ in 0..self.random.u32(2..6) {
            let step = self.vector_step(&ty, count);
            self.line("a = EACH(a, *, b); b = EACH(b, +, a); a = EACH(a, ^, b);");
            self.line(step);
        }
        self.line("}");
        let place = self.pick(&["item".into(), "item".into(), format!("{} - item", items - 1)]);
        let condition = self.condition();
        self.line(format!("local {ty} *to = (local {ty} *)records + ({place}); *to = a;"));
        self.line(format!("if ({condition}) *to = b; {BARRIER}"));
        self.line(format!(
            "for (int k = 0; k < {count}; k++) \
             sum = sum * 3 + ((local {element} *)records)[item * {count} + k]; }}"
        ));
    }

    fn vector_step(&mut self, ty: &str, count: usize) -> String {
        let lane = |this: &mut Self| {
            format!("LANE({}, {:x})", this.pick(&["a", "b"]), this.random.usize(..count))
        };
        match self.random.u32(..8) {
            0 => format!("{} += kept;", lane(self)),
            1 => format!("kept += {};", lane(self)),
            2 => format!("b = VECTOR({ty}, {});", vec![lane(self); count].join(", ")),
            3 => format!(
                "a = VECTOR({ty}, {});",
                Vec::from_iter((0..count).map(|_| lane(self))).join(", ")
            ),
            4 => format!("if ({}) b = EACH(a, -, b);", self.condition()),
            _ => String::new(),
        }
    }
}
