//! Random statements. Every loop ends, and a barrier is reached by all of a group or by none.

use super::program::{Generator, OUTPUTS_PER_ITEM, Variable};
use super::types::Type;

const EXPRESSION_DEPTH: u32 = 2;

/// Where a statement stands.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// How many more statements may nest inside.
    pub(super) depth: u32,
    /// Whether the whole group gets here together.
    pub(super) is_uniform: bool,
    /// Whether `break` and `continue` may be used: they must not skip a barrier for only some.
    pub(super) may_leave_loop: bool,
    /// What a `return` gives, where there may be one.
    pub(super) result: Option<Type>,
}

impl Generator {
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }

    pub(super) fn statements(&mut self, count: u32, at: Position) {
        for _ in 0..count {
            match self.random.u32(..10) {
                0..3 if at.depth > 0 => self.compound(at),
                3..5 if at.is_uniform => self.collective(),
                5 if at.may_leave_loop => {
                    let (condition, word) =
                        (self.condition_at(at), self.pick(&["break", "continue"]));
                    self.line(format!("if ({condition}) {word};"));
                }
                _ => self.simple(at),
            }
        }
    }

    fn block(&mut self, at: Position) {
        // `steps` is made of uniform values, and so differs only through control flow.
        if self.one_in(4) {
            let step = self.uniform();
            self.line(format!("steps = steps * 3 + {step};"));
        }
        let count = self.random.u32(1..4);
        self.statements(count, at);
    }

    fn condition_at(&mut self, at: Position) -> String {
        if at.is_uniform { self.uniform_condition() } else { self.condition(1) }
    }

    fn selector_at(&mut self, at: Position) -> String {
        if at.is_uniform { self.uniform() } else { self.expression(Type::UINT, 1) }
    }

    fn compound(&mut self, outside: Position) {
        let is_uniform = outside.is_uniform && self.random.bool();
        let may_leave_loop = outside.may_leave_loop && is_uniform == outside.is_uniform;
        let at = Position { depth: outside.depth - 1, is_uniform, may_leave_loop, ..outside };
        match self.random.u32(..8) {
            0..3 => self.branch(at),
            3..6 => self.repeat(at),
            6 => self.switch(at),
            _ => self.gotos(at),
        }
    }

    fn branch(&mut self, at: Position) {
        let condition = self.condition_at(at);
        self.line(format!("if ({condition}) {{"));
        self.block(at);
        if self.random.bool() {
            self.line("} else {");
            self.block(at);
        }
        self.line("}");
    }

    fn repeat(&mut self, at: Position) {
        let counter = self.fresh("i");
        let bound =
            if self.one_in(3) { "3".into() } else { format!("{} % 5", self.selector_at(at)) };
        let (start, end) = match self.random.u32(..3) {
            0 => (
                format!("{{ uint {counter} = 0; do {{"),
                format!("}} while (++{counter} < {bound}); }}"),
            ),
            1 => (
                format!("for (int {counter} = {bound}; {counter} > 0; {counter}--) {{"),
                "}".into(),
            ),
            _ => (
                format!("for (uint {counter} = 0; {counter} < {bound}; {counter}++) {{"),
                "}".into(),
            ),
        };
        self.line(start);
        let known = (self.variables.len(), self.uniforms.len());
        self.variables.push(Variable::read_only(format!("(uint){counter}"), Type::UINT));
        self.uniforms.extend(at.is_uniform.then(|| format!("(uint){counter}")));
        self.block(Position { may_leave_loop: true, ..at });
        self.variables.truncate(known.0);
        self.uniforms.truncate(known.1);
        self.line(end);
    }

    fn switch(&mut self, at: Position) {
        let selector = self.selector_at(at);
        self.line(format!("switch ({selector} % 6) {{"));
        for label in ["case 0", "case 3", "default", "case 1: case 5"] {
            if !self.one_in(4) {
                self.line(format!("{label}:;"));
                self.block(at);
                if !self.one_in(3) {
                    self.line("break;");
                }
            }
        }
        self.line("}");
    }

    /// Blocks that jump to one another at random, which often makes a loop with several entries.
    fn gotos(&mut self, at: Position) {
        let labels: Vec<_> = (0..self.random.u32(2..4)).map(|_| self.fresh("label")).collect();
        let fuel = self.fresh("fuel");
        self.line(format!("{{ int {fuel} = 3; {{"));
        let jump = |generator: &mut Self| {
            let (condition, target) = (generator.condition_at(at), generator.pick(&labels));
            generator.line(format!("if ({condition} && {fuel}-- > 0) goto {target};"));
        };
        jump(self);
        for label in &labels {
            self.line(format!("{label}:;"));
            self.block(at);
            jump(self);
        }
        self.line("} }");
    }

    /// Something that the whole group does together.
    fn collective(&mut self) {
        let Some(Variable { name: shared, ty, .. }) = self.shared.clone() else { return };
        let (sent, target) = (self.expression(ty, 1), self.target(ty));
        let from = match self.random.u32(..3) {
            0 => self.index(self.group_items(), 2),
            _ => format!("(item + {}) % {}", self.random.u32(1..40), self.group_items()),
        };
        let barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
        match self.random.u32(..6) {
            0 => self.line(barrier),
            1 => {
                let value = self.uniform();
                self.line(format!("agreed = {value};"));
            }
            2 => {
                let (condition, term) = (self.condition(1), self.expression(Type::UINT, 1));
                self.line(format!("if ({condition}) atomic_add(&total, {term});"));
                self.line(format!("{barrier} agreed += total; sum += agreed; {barrier}"));
            }
            3 => self.line(format!("{target} = exchange({shared}, item, {sent}, {from});")),
            _ => self.line(format!(
                "{shared}[item] = {sent}; {barrier} {target} = {shared}[{from}]; {barrier}"
            )),
        }
    }

    /// A place of type `ty`, which must be a usual one, that can be written.
    fn target(&mut self, ty: Type) -> String {
        let mut fitting = self.variables.clone();
        fitting.retain(|variable| variable.ty == ty && variable.is_writable);
        let variable = self.pick(&fitting);
        self.place(&variable, EXPRESSION_DEPTH)
    }

    fn simple(&mut self, at: Position) {
        let ty = self.usual_type();
        let target = self.target(ty);
        let line = match (self.random.u32(..16), at.result) {
            (0, Some(result)) => {
                format!("if ({}) return {};", self.condition(1), self.expression(result, 1))
            }
            (1, None) if !self.functions.is_empty() => {
                let (function, ty) = self.pick(&self.functions.clone());
                let [result, pointee] = [(); 2].map(|()| self.target(ty));
                let x = self.expression(ty, 1);
                format!(
                    "{{ {ty} got = {function}(in, id, item, agreed, {x}, first, &{pointee}); {result} = got; }}"
                )
            }
            (2, _) => {
                let (condition, other) = (self.condition(1), self.target(ty));
                let value = self.operation(ty, Some("*at"), 1);
                format!("{{ {ty} *at = {condition} ? &{target} : &{other}; *at = {value}; }}")
            }
            (3, _) => self
                .pick(&["first = second;", "{ Record old = second; second = first; first = old; }"])
                .into(),
            (4, _) if ty.is_vector() => {
                format!(
                    "{} = {};",
                    self.lane_of(&target, ty.lanes, 1),
                    self.expression(ty.element(), 1)
                )
            }
            (5, None) => {
                let (at, digest) = (self.index(OUTPUTS_PER_ITEM, 1), self.library.digest(ty));
                format!("out[id + all_items * ({at})] += {digest}({target});")
            }
            (6..9, _) => {
                let value = self.expression(ty, EXPRESSION_DEPTH);
                format!("sum = sum * 33 + {}({value});", self.library.digest(ty))
            }
            (9..13, _) => {
                format!("{target} = {};", self.operation(ty, Some(&target), EXPRESSION_DEPTH - 1))
            }
            _ => format!("{target} = {};", self.expression(ty, EXPRESSION_DEPTH)),
        };
        self.line(line);
    }
}
