//! Trees of bitwise operations on three inputs, which are one `lop3`. The assembler finds those of
//! two operations by itself, unless each has a constant, and misses larger ones such as a majority.

use std::collections::HashMap;

use offramp_ir::{BinaryOp, Function, Op, Type, Value};

use crate::emitter::{Emitter, define};
use crate::operand::{Class, Operand};

/// The truth table of each input on its own, as `lop3` defines them.
const INPUT_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// The fewest operations in a tree that is worth naming, and the most that are looked for.
const TREE_SIZES: std::ops::RangeInclusive<usize> = 3..=16;

/// The inputs of a tree, and how many operations it has.
#[derive(Clone)]
pub(crate) struct Tree {
    inputs: Vec<Value>,
    size: usize,
}

fn bitwise(func: &Function, value: Value) -> Option<(BinaryOp, [Value; 2])> {
    let inst = &func[value];
    match inst.op {
        Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) if inst.ty == Type::I32 => {
            Some((op, [inst.args[0], inst.args[1]]))
        }
        _ => None,
    }
}

fn is_all_ones(func: &Function, value: Value) -> bool {
    func.as_const(value) == Some(Type::I32.mask())
}

/// Finds the largest tree under each bitwise operation. Only results with one use are inside one.
pub(crate) fn trees(func: &Function) -> HashMap<Value, Tree> {
    let mut uses = vec![0_u32; func.value_count()];
    func.placed().flat_map(|value| &func[value].args).for_each(|arg| uses[arg.index()] += 1);
    let mut trees: HashMap<Value, Tree> = HashMap::new();
    for value in func.placed() {
        let Some((_, args)) = bitwise(func, value) else { continue };
        let [left, right] = args.map(|arg| {
            let inputs = if is_all_ones(func, arg) { Vec::new() } else { vec![arg] };
            let whole = trees.get(&arg).filter(|_| uses[arg.index()] == 1).cloned();
            whole.into_iter().chain([Tree { inputs, size: 0 }]).collect::<Vec<_>>()
        });
        let joined = left.iter().flat_map(|left| right.iter().map(|right| left.join(right)));
        let fits = |tree: &Tree| tree.inputs.len() <= 3 && tree.size <= *TREE_SIZES.end();
        trees.extend(joined.filter(fits).max_by_key(|tree| tree.size).map(|tree| (value, tree)));
    }
    trees.retain(|_, tree| {
        let constants = tree.inputs.iter().filter(|&&input| func.as_const(input).is_some()).count();
        (TREE_SIZES.contains(&tree.size) && !tree.inputs.is_empty()) || constants > 1
    });
    trees
}

impl Tree {
    fn join(&self, other: &Self) -> Self {
        let new = other.inputs.iter().filter(|input| !self.inputs.contains(input));
        let inputs = self.inputs.iter().chain(new).copied().collect();
        Self { inputs, size: self.size + other.size + 1 }
    }

    /// The truth table of `value`, which is in the tree, is an input or has every bit set.
    fn table(&self, func: &Function, value: Value) -> u8 {
        if let Some(position) = self.inputs.iter().position(|&input| input == value) {
            return INPUT_TABLES[position];
        }
        let Some((op, args)) = bitwise(func, value) else { return u8::MAX };
        let [x, y] = args.map(|arg| self.table(func, arg));
        match op {
            BinaryOp::And => x & y,
            BinaryOp::Or => x | y,
            _ => x ^ y,
        }
    }
}

impl Emitter<'_> {
    /// Computes `value` from the inputs of its tree, if it has one.
    pub(crate) fn logic_tree(&mut self, value: Value) -> Option<Operand> {
        let tree = self.logic_trees.remove(&value)?;
        let table = tree.table(self.func, value);
        let [x, y, z] = std::array::from_fn(|index| {
            tree.inputs.get(index).map_or(Operand::Int(0), |&input| self.operand(input))
        });
        Some(define!(self, Class::B32, "lop3.b32", "{x}, {y}, {z}, {table:#x}"))
    }
}
