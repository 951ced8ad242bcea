//! Structs and unions.
//!
//! A `Pod` type has no implicit padding, so every gap is a field. Rust is told nothing about
//! offsets: it lays the fields out by its own rules, and assertions compare the result with clang's.

use offramp_compiler::clc::types::Record;

use super::code::{Code, put};
use super::names::{Names, quoted};
use super::types::Rust;
use crate::Error;
use crate::error::Result;

pub(super) const PADDING: &str = "Padding";
pub(super) const UNALIGNED: &str = "Unaligned";

/// The braces keep `N` apart from a type of that name.
const PADDING_DEFINITION: &str = "
    /// Bytes between the fields of a struct. They are ignored in comparisons.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub struct Padding<const N: usize>([u8; N]);

    impl<const N: usize> Default for Padding<{ N }> {
        fn default() -> Self {
            Self([0; N])
        }
    }

    impl<const N: usize> PartialEq for Padding<{ N }> {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    impl<const N: usize> ::core::fmt::Debug for Padding<{ N }> {
        fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
            f.write_str(\"_\")
        }
    }";

const UNALIGNED_DEFINITION: &str = "
    /// A field of a packed struct that lacks the alignment of its type.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    pub struct Unaligned<T: ::offramp::Pod>(pub T);";

/// A field, with its type translated.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) offset: u64,
    pub(super) ty: Rust,
}

/// Which of the types that structs are built from have been used.
#[derive(Default)]
pub(super) struct Helpers {
    padding: bool,
    unaligned: bool,
}

impl Helpers {
    fn used(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let padding = self.padding.then_some((PADDING, PADDING_DEFINITION));
        padding.into_iter().chain(self.unaligned.then_some((UNALIGNED, UNALIGNED_DEFINITION)))
    }

    pub(super) fn names<'a>(&self) -> impl Iterator<Item = &'a str> {
        self.used().map(|(name, _)| name)
    }

    pub(super) fn write(&self, code: &mut Code) {
        self.used().for_each(|(_, definition)| code.push(definition));
    }
}

/// How a record is aligned in Rust.
struct Layout {
    size: u64,
    align: u64,
    is_packed: bool,
    /// Whether the fields alone give it that alignment.
    is_natural: bool,
}

impl Layout {
    /// Debugging information does not say `packed`, so that is told from where the fields are.
    fn of(record: &Record, members: &[Member]) -> Self {
        let size = u64::from(record.size);
        let fits = |align: &u64| align.is_power_of_two() && size.is_multiple_of(*align);
        let natural = members.iter().map(|member| member.ty.align).max().unwrap_or(1);
        let is_aligned = |member: &Member| member.offset.is_multiple_of(member.ty.align);
        let natural = Some(natural).filter(fits).filter(|_| members.iter().all(is_aligned));
        let stated = Some(record.stated_align.into()).filter(fits);
        let align = natural.max(stated).unwrap_or(1);
        let is_packed = natural.is_none() && align == 1;
        Self { size, align, is_packed, is_natural: natural == Some(align) && !record.is_union }
    }

    fn repr(&self) -> String {
        match self {
            Self { is_packed: true, .. } => "C, packed".to_owned(),
            Self { is_natural: true, .. } => "C".to_owned(),
            Self { align, .. } => format!("C, align({align})"),
        }
    }

    /// Whether Rust would move `member`, or refuse it.
    fn must_wrap(&self, member: &Member) -> bool {
        if self.is_packed {
            return member.ty.states_align;
        }
        member.ty.align > self.align || !member.offset.is_multiple_of(member.ty.align)
    }
}

/// Defines `record` under the name `path`.
pub(super) fn write(
    code: &mut Code,
    helpers: &mut Helpers,
    path: String,
    record: &Record,
    members: &[Member],
) -> Result<Rust> {
    check_places(record, members)?;
    let layout = Layout::of(record, members);
    let (kind, note) = match record.is_union {
        true => ("union", "Its methods read and write the members."),
        false => ("struct", "`..Default::default()` fills what is left out with zeros."),
    };
    put!(
        code,
        "
        /// The {kind} {} of the kernels. {note}
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr({})]
        pub struct {path} {{",
        quoted(&record.name),
        layout.repr()
    );
    if record.is_union {
        write_union(code, &path, &layout, members);
    } else {
        write_struct(code, helpers, &path, &layout, members);
    }
    put!(
        code,
        "
        impl Default for {path} {{
            fn default() -> Self {{
                <Self as ::offramp::Zeroable>::zeroed()
            }}
        }}"
    );
    write_pod(code, &path, "its fields are plain numbers, and the assertions above leave no gap");

    let holds_aligned = members.iter().any(|member| member.ty.states_align);
    let states_align = !layout.is_packed && (!layout.is_natural || holds_aligned);
    Ok(Rust { path, size: layout.size, align: layout.align, states_align })
}

/// The types may come from a file, and the generated `unsafe` code relies on this.
fn check_places(record: &Record, members: &[Member]) -> Result<()> {
    let mut end = 0;
    for member in members {
        let is_placed = if record.is_union { member.offset == 0 } else { member.offset >= end };
        end = member.offset.saturating_add(member.ty.size);
        if !is_placed || end > record.size.into() {
            let (field, record) = (&member.name, &record.name);
            return Err(Error::new(format!("the field `{field}` has no room in `{record}`")));
        }
    }
    Ok(())
}

fn write_struct(
    code: &mut Code,
    helpers: &mut Helpers,
    path: &str,
    layout: &Layout,
    members: &[Member],
) {
    let mut names = Names::new(&[]);
    let fields: Vec<_> = members.iter().map(|member| names.claim(&member.name)).collect();
    let mut pad = |code: &mut Code, from: u64, to: u64| {
        if from < to {
            helpers.padding = true;
            let name = names.claim(&format!("_padding{from}"));
            put!(code, "/// Unused.\npub {name}: {PADDING}<{}>,", to - from);
        }
    };
    let mut end = 0;
    for (member, field) in members.iter().zip(&fields) {
        pad(code, end, member.offset);
        put!(code, "/// {}, at byte {}.", quoted(&member.name), member.offset);
        if layout.must_wrap(member) {
            helpers.unaligned = true;
            put!(code, "pub {field}: {UNALIGNED}<{}>,", member.ty.path);
        } else {
            put!(code, "pub {field}: {},", member.ty.path);
        }
        end = member.offset + member.ty.size;
    }
    pad(code, end, layout.size);

    put!(code, "}}\n\nconst _: () = {{");
    write_layout_assertions(code, path, layout);
    for (Member { offset, ty, .. }, field) in members.iter().zip(&fields) {
        put!(code, "assert!(::core::mem::offset_of!({path}, {field}) == {offset});");
        put!(code, "assert!(::core::mem::size_of::<{}>() == {});", ty.path, ty.size);
    }
    put!(code, "}};");
}

/// A Rust `union` that is made from a small member has uninitialised bytes, so it is not `Pod`.
fn write_union(code: &mut Code, path: &str, layout: &Layout, members: &[Member]) {
    put!(code, "/// The bytes that the members share.\npub bytes: [u8; {}],", layout.size);
    put!(code, "}}\n\nconst _: () = {{");
    write_layout_assertions(code, path, layout);
    put!(code, "}};\n\nimpl {path} {{");
    let mut names = Names::new(&["clone", "default"]);
    let getters: Vec<_> = members.iter().map(|member| names.claim(&member.name)).collect();
    for (member, getter) in members.iter().zip(getters) {
        let (name, ty) = (quoted(&member.name), &member.ty.path);
        let setter = names.claim(&format!("with_{}", member.name));
        put!(
            code,
            "/// Reads the member {name}.
            pub fn {getter}(&self) -> {ty} {{
                // SAFETY: the member is no larger than the bytes, and any bits are a value of it.
                unsafe {{ self.bytes.as_ptr().cast::<{ty}>().read_unaligned() }}
            }}

            /// Writes the member {name}, and leaves the other bytes as they are.
            #[must_use]
            pub fn {setter}(mut self, value: {ty}) -> Self {{
                // SAFETY: the member is no larger than the bytes, and has no padding.
                unsafe {{ self.bytes.as_mut_ptr().cast::<{ty}>().write_unaligned(value) }};
                self
            }}
            "
        );
    }
    put!(code, "}}");
}

fn write_layout_assertions(code: &mut Code, path: &str, layout: &Layout) {
    put!(code, "assert!(::core::mem::size_of::<{path}>() == {});", layout.size);
    put!(code, "assert!(::core::mem::align_of::<{path}>() == {});", layout.align);
}

/// Lets `path` be an argument or a buffer's element, which is sound for `reason`.
pub(super) fn write_pod(code: &mut Code, path: &str, reason: &str) {
    put!(
        code,
        "
        // SAFETY: {reason}.
        unsafe impl ::offramp::Zeroable for {path} {{}}
        // SAFETY: as above, so every byte is initialised and any bits are a value.
        unsafe impl ::offramp::Pod for {path} {{}}"
    );
}
