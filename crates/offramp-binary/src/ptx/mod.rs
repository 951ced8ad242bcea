//! PTX text. Only declarations at the top level are parsed: function bodies are the driver's to judge.
//!
//! PTX has no length and no end marker, so a text that is cut between two declarations is only
//! known to be truncated if it has promised a function that never comes.

mod lexer;

use std::collections::BTreeSet;

use crate::error::{Parsed, flaw};
use crate::image::Contents;
use crate::target::Sm;
use crate::{Kernel, Target, Variable};
use lexer::Lexer;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

pub(crate) fn starts_as_ptx(bytes: &[u8]) -> bool {
    matches!(Lexer::new(without_mark(bytes)).next(), Ok(Some(b".version")))
}

/// The text as the driver wants it: ASCII even in comments, with Unix line ends and one final NUL.
pub(crate) fn clean(bytes: &[u8]) -> Parsed<Vec<u8>> {
    let bytes = without_mark(bytes);
    let (text, padding) = bytes.split_at(bytes.iter().take_while(|&&byte| byte != 0).count());
    if padding.iter().any(|&byte| byte != 0) {
        return Err(flaw!("there is a NUL at offset {}, in the middle of the text", text.len()));
    }
    let mut clean = Vec::with_capacity(text.len() + 1);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(index + 1) == Some(&b'\n') => {}
            b'\r' => clean.push(b'\n'),
            0x80.. => clean.push(b'?'),
            _ => clean.push(byte),
        }
    }
    clean.push(0);
    Ok(clean)
}

/// Reads the output of [`clean`].
pub(crate) fn read(text: &[u8]) -> Parsed<Contents> {
    let mut lexer = Lexer::new(text.strip_suffix(b"\0").unwrap_or(text));
    let target = header(&mut lexer)?.target();
    let mut module = Module {
        lexer,
        contents: Contents { target, kernels: Vec::new(), variables: Vec::new() },
        promised: BTreeSet::new(),
        defined: BTreeSet::new(),
    };
    while !module.lexer.peek()?.is_empty() {
        module.declaration()?;
    }
    if let Some(name) = module.promised.difference(&module.defined).next() {
        return Err(flaw!("truncated: `{name}` is declared but never defined"));
    }
    place_params(&mut module.contents.kernels, &module.contents.target)?;
    Ok(module.contents)
}

/// Moves parameters to where the driver will put them on `device`.
///
/// It aligns each within the constant bank, where the block starts at a multiple of only 16. So a
/// parameter with a larger alignment, such as a tensor map, has a different offset on each
/// generation.
pub(crate) fn place_params(kernels: &mut [Kernel], device: &Target) -> Parsed<()> {
    let block_start = match Sm::parse(&device.processor).map_or(0, |sm| sm.version) {
        ..70 => 0,
        70..90 => 0x160,
        90..100 => 0x210,
        100.. => 0x380,
    };
    for kernel in kernels {
        for param in std::mem::take(&mut kernel.params) {
            kernel.push_param(block_start, param.size, param.align)?;
        }
    }
    Ok(())
}

fn header(lexer: &mut Lexer<'_>) -> Parsed<Sm> {
    lexer.expect(".version")?;
    lexer.token()?;
    lexer.expect(".target")?;
    let mut processor = Sm::parse(lexer.name()?);
    while lexer.eat(",")? {
        processor = processor.or(Sm::parse(lexer.name()?));
    }
    let processor = processor.ok_or_else(|| lexer.flaw("`.target` names no processor"))?;
    if !(lexer.eat(".address_size")? && lexer.eat("64")?) {
        return Err(lexer.flaw("expected `.address_size 64`"));
    }
    Ok(processor)
}

struct Module<'a> {
    lexer: Lexer<'a>,
    contents: Contents,
    /// Functions that were declared ahead of their definition.
    promised: BTreeSet<&'a str>,
    defined: BTreeSet<&'a str>,
}

/// What stands between a state space and a name.
struct Element {
    size: u32,
    align: u32,
    /// A texture, sampler or surface: a handle as a parameter, and no memory as a variable.
    opaque: bool,
}

impl Module<'_> {
    fn declaration(&mut self) -> Parsed<()> {
        let mut token = self.lexer.token()?;
        let external = token == b".extern";
        if matches!(token, b".extern" | b".visible" | b".weak" | b".common") {
            token = self.lexer.token()?;
        }
        match token {
            b".entry" => self.entry(external),
            b".func" => self.function(external),
            b".global" | b".const" if !external => self.variables(),
            b".global" | b".const" | b".shared" | b".local" | b".tex" | b".pragma" | b".alias" => {
                if token == b".alias" {
                    self.defined.insert(self.lexer.name()?);
                }
                self.skip_past(b";")
            }
            b".section" => {
                self.skip_past(b"{")?;
                self.lexer.skip_group(b'{', b'}')
            }
            b".file" => {
                let (_index, _path) = (self.lexer.token()?, self.lexer.token()?);
                while self.lexer.peek()?.first().is_some_and(|&first| first != b'.') {
                    self.lexer.token()?;
                }
                Ok(())
            }
            _ => Err(self.lexer.unexpected(token, "a declaration")),
        }
    }

    fn skip_past(&mut self, end: &[u8]) -> Parsed<()> {
        while self.lexer.token()? != end {}
        Ok(())
    }

    fn entry(&mut self, external: bool) -> Parsed<()> {
        let name = self.lexer.name()?;
        let mut kernel = Kernel::named(name);
        if self.lexer.eat("(")? && !self.lexer.eat(")")? {
            self.param(&mut kernel)?;
            while self.lexer.eat(",")? {
                self.param(&mut kernel)?;
            }
            self.lexer.expect(")")?;
        }
        loop {
            match self.lexer.token()? {
                b".maxntid" => {
                    kernel.max_group_size =
                        Some(self.extents()?.into_iter().fold(1, u32::saturating_mul));
                }
                b".reqntid" => kernel.required_group_size = Some(self.extents()?),
                b".pragma" => self.skip_past(b";")?,
                b";" => {
                    self.promised.extend((!external).then_some(name));
                    return Ok(());
                }
                b"{" => break,
                _ => {}
            }
        }
        self.defined.insert(name);
        self.contents.kernels.push(kernel);
        self.lexer.skip_group(b'{', b'}')
    }

    fn param(&mut self, kernel: &mut Kernel) -> Parsed<()> {
        self.lexer.expect(".param")?;
        let Element { size, align, .. } = self.element()?;
        self.lexer.name()?;
        let size = self.dimensions()?.and_then(|count| count.checked_mul(size.into()));
        let size = size.and_then(|size| size.try_into().ok());
        kernel.push_param(
            0,
            size.ok_or_else(|| self.lexer.flaw("a parameter has no usable size"))?,
            align,
        )
    }

    fn extents(&mut self) -> Parsed<[u32; 3]> {
        let mut extents = [self.lexer.integer()?, 1, 1];
        for extent in &mut extents[1..] {
            if self.lexer.eat(",")? {
                *extent = self.lexer.integer()?;
            }
        }
        Ok(extents)
    }

    fn function(&mut self, external: bool) -> Parsed<()> {
        // Attributes and the result may come before the name, each in brackets.
        while self.lexer.eat(".attribute")? || self.lexer.peek()? == b"(" {
            self.lexer.expect("(")?;
            self.lexer.skip_group(b'(', b')')?;
        }
        let name = self.lexer.name()?;
        loop {
            match self.lexer.token()? {
                b".pragma" => self.skip_past(b";")?,
                b";" => {
                    self.promised.extend((!external).then_some(name));
                    return Ok(());
                }
                b"{" => {
                    self.defined.insert(name);
                    return self.lexer.skip_group(b'{', b'}');
                }
                _ => {}
            }
        }
    }

    fn variables(&mut self) -> Parsed<()> {
        let element = self.element()?;
        loop {
            let name = self.lexer.name()?;
            let declared = self.dimensions()?;
            let (given, end) = self.initialiser()?;
            let size = declared.unwrap_or(given).checked_mul(element.size.into());
            let size = size.ok_or_else(|| self.lexer.flaw("a variable's size overflows"))?;
            if !element.opaque {
                self.contents.variables.push(Variable::on_gpu(name, size));
            }
            if end == b';' {
                return Ok(());
            }
        }
    }

    /// Passes whatever follows a variable's name. Gives the number of values in its outermost
    /// braces, and the `,` or `;` that ends it.
    fn initialiser(&mut self) -> Parsed<(u64, u8)> {
        let (mut depth, mut values) = (0_usize, 1);
        loop {
            match self.lexer.token()? {
                b"{" => depth += 1,
                b"}" => depth = depth.saturating_sub(1),
                b"," if depth == 1 => values += 1,
                &[end @ (b',' | b';')] if depth == 0 => return Ok((values, end)),
                _ => {}
            }
        }
    }

    /// The number of elements that `[a][b]` gives; 1 without brackets, and nothing for `[]`.
    fn dimensions(&mut self) -> Parsed<Option<u64>> {
        let mut count = Some(1_u64);
        while self.lexer.eat("[")? {
            if self.lexer.eat("]")? {
                count = None;
            } else {
                let extent = self.lexer.integer()?;
                count = count.map(|count| count.saturating_mul(extent));
                self.lexer.expect("]")?;
            }
        }
        Ok(count)
    }

    fn element(&mut self) -> Parsed<Element> {
        let (mut scalar, mut lanes, mut align) = (None, 1, 1);
        let (mut opaque, mut pointer) = (false, false);
        while self.lexer.peek()?.starts_with(b".") {
            match self.lexer.token()? {
                // After `.ptr`, the alignment is that of the memory pointed to.
                b".align" if pointer => drop(self.lexer.token()?),
                b".align" => align = self.lexer.integer()?,
                b".ptr" => pointer = true,
                b".attribute" => {
                    self.lexer.expect("(")?;
                    self.lexer.skip_group(b'(', b')')?;
                }
                b".v2" => lanes = 2,
                b".v4" => lanes = 4,
                b".v8" => lanes = 8,
                b".texref" | b".samplerref" | b".surfref" => (scalar, opaque) = (Some(8), true),
                other => scalar = scalar.or(scalar_size(other)),
            }
        }
        let Some(scalar) = scalar else {
            let token = self.lexer.token()?;
            return Err(self.lexer.unexpected(token, "a type"));
        };
        Ok(Element { size: scalar * lanes, align: align.max(scalar * lanes), opaque })
    }
}

fn scalar_size(name: &[u8]) -> Option<u32> {
    match name {
        b".b8" | b".u8" | b".s8" => Some(1),
        b".b16" | b".u16" | b".s16" | b".f16" | b".bf16" => Some(2),
        b".b32" | b".u32" | b".s32" | b".f32" | b".f16x2" | b".bf16x2" => Some(4),
        b".b64" | b".u64" | b".s64" | b".f64" => Some(8),
        b".b128" => Some(16),
        _ => None,
    }
}
