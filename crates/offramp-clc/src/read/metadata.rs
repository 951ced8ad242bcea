//! What clang's metadata says of kernels and of source lines.

use offramp_ir::{Access, ArgInfo, ArgKind, KernelInfo, Loc, Qualifiers, Scalar, Type};

use super::Reader;
use super::attributes::Attributes;
use super::lexer::{Lexer, Token, unescape_text};
use crate::builtins::image_type;
use crate::invocation::with_user_names;
use crate::{Error, Result};

impl<'a> Reader<'a> {
    /// Describes a kernel from its parameters and what follows them on its first line.
    pub(super) fn kernel_info(
        &mut self,
        params: &[(Type, Attributes)],
        mut rest: Lexer<'a>,
    ) -> Result<KernelInfo> {
        let mut info = KernelInfo {
            args: params.iter().map(argument).collect::<Result<_>>()?,
            uniform_groups: self.request.options.needs_uniform_groups(),
            ..KernelInfo::default()
        };
        while rest.peek() != Token::End {
            if let (Token::Meta(kind), Token::Meta(number)) = (rest.advance(), rest.peek())
                && let Some(tuple) = self.outline.node(number).and_then(|n| n.strip_prefix("!{"))
            {
                self.apply(kind, &mut Lexer::new(tuple), &mut info)?;
            }
        }
        Ok(info)
    }

    fn apply(&mut self, kind: &str, tuple: &mut Lexer<'a>, info: &mut KernelInfo) -> Result<()> {
        match kind {
            "reqd_work_group_size" => info.required_group_size = Some(numbers(tuple)?),
            "work_group_size_hint" => info.group_size_hint = Some(numbers(tuple)?),
            "intel_reqd_sub_group_size" => {
                let [size] = numbers(tuple)?;
                info.required_sub_group_size = Some(size);
            }
            "vec_type_hint" => {
                let ty = self.value_type(tuple)?;
                tuple.advance();
                let [signed] = numbers(tuple)?;
                info.vec_type_hint = Some(type_name(ty, signed != 0));
            }
            "kernel_arg_name"
            | "kernel_arg_type"
            | "kernel_arg_base_type"
            | "kernel_arg_type_qual"
            | "kernel_arg_access_qual" => {
                for arg in &mut info.args {
                    tuple.eat(b',');
                    tuple.advance();
                    describe(arg, kind, unescape_text(tuple.string()?))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The place that the `DILocation` numbered `node` names.
    pub(super) fn location(&mut self, node: &str) -> Option<Loc> {
        let text = self.outline.node(node)?;
        let line = field(text, "line: ")?.parse().ok()?;
        let scope = field(text, "scope: !")?;
        if let Some(&file) = self.files.get(scope) {
            return Some(Loc { file, line });
        }
        let file = self.file(field(self.outline.node(scope)?, "file: !")?)?;
        self.files.insert(scope, file);
        Some(Loc { file, line })
    }

    fn file(&mut self, node: &'a str) -> Option<u32> {
        if let Some(&file) = self.files.get(node) {
            return Some(file);
        }
        let (_, name) = self.outline.node(node)?.split_once("filename: ")?;
        let name = with_user_names(&unescape_text(Lexer::new(name).string().ok()?), self.request);
        let file = u32::try_from(self.module.files.len()).ok()?;
        self.module.files.push(name);
        self.files.insert(node, file);
        Some(file)
    }
}

/// The digits after `label` in a node of debugging information.
fn field<'a>(node: &'a str, label: &str) -> Option<&'a str> {
    let (_, rest) = node.split_once(label)?;
    rest.split([',', ')']).next()
}

/// Reads integers, each after its type.
fn numbers<const N: usize>(tuple: &mut Lexer<'_>) -> Result<[u32; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        tuple.eat(b',');
        tuple.advance();
        *number = tuple.number::<i32>()?.cast_unsigned();
    }
    Ok(numbers)
}

fn argument((ty, attributes): &(Type, Attributes)) -> Result<ArgInfo> {
    let Some(contents) = &attributes.by_value else { return Ok(ArgInfo::of_type(*ty)) };
    let size = u32::try_from(contents.size());
    let size = size.map_err(|_| Error::unsupported("an argument of 4 GiB or more"))?;
    Ok(ArgInfo::new(ArgKind::Value { size, align: attributes.align.unwrap_or(contents.align()) }))
}

fn describe(arg: &mut ArgInfo, kind: &str, text: String) -> Result<()> {
    match kind {
        "kernel_arg_name" => arg.name = text,
        "kernel_arg_type" => arg.type_name = text,
        "kernel_arg_type_qual" => {
            let names = text.split(' ').map(str::to_ascii_uppercase);
            arg.qualifiers = names.filter_map(|name| Qualifiers::from_name(&name)).collect();
        }
        "kernel_arg_access_qual" => arg.access = Access::from_name(&text).unwrap_or(Access::None),
        _ => recognize_opaque(arg, &text)?,
    }
    Ok(())
}

/// Marks an image or a sampler by the name of its type, which comes after its access qualifier.
fn recognize_opaque(arg: &mut ArgInfo, base_type: &str) -> Result<()> {
    // Before clang 17 the opaque types are plain pointers.
    if base_type == "sampler_t" {
        if let ArgKind::Pointer(_) = arg.kind {
            return Err(Error::unsupported("samplers before clang 17"));
        }
        arg.kind = ArgKind::Sampler;
    } else if arg.access != Access::None {
        let image = base_type.strip_suffix("_t").and_then(|name| image_type(name, arg.access));
        let unknown = || Error::unsupported("pipes or multisampled images");
        (arg.kind, arg.image) = (ArgKind::Image, Some(image.ok_or_else(unknown)?));
    }
    Ok(())
}

/// What OpenCL C calls `ty`.
fn type_name(ty: Type, signed: bool) -> String {
    let scalar = match ty.scalar {
        Scalar::I8 => "char",
        Scalar::I16 => "short",
        Scalar::I64 => "long",
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => "int",
    };
    let sign = if ty.is_int() && !signed { "u" } else { "" };
    let lanes = if ty.is_vector() { ty.lanes.to_string() } else { String::new() };
    format!("{sign}{scalar}{lanes}")
}
