//! The entry point and descriptor of a host kernel, as `offramp_host.h` defines them.

use super::{Writer, escape, join};

/// `OFFRAMP_ABI_VERSION`.
const ABI_VERSION: u32 = 1;
/// `OFFRAMP_ALIGNMENT`.
const ALIGNMENT: u32 = 128;
/// `sizeof(offramp_group)`.
const GROUP_BYTES: u32 = 64;

/// The mapper has no unwinder and few library functions, and a large frame must not step over
/// the stack's guard page.
const ATTRIBUTES: &str = r#"nounwind "no-builtins" "probe-stack"="inline-asm""#;

impl Writer<'_> {
    /// Writes the descriptor, and opens the function.
    pub(super) fn host_header(&mut self) {
        let kernel = self.kernel;
        let name = escape(self.func.name.as_bytes());
        let fields = [
            ("i32", u64::from(ABI_VERSION)),
            ("i32", u64::from(kernel.arg_bytes != 0)),
            ("i64", kernel.static_local_bytes.into()),
            ("i64", kernel.arena_bytes_per_group),
            ("i64", kernel.arena_bytes_per_item),
            ("i32", kernel.arg_bytes.into()),
            ("i32", kernel.arg_align.into()),
        ];
        let types = join(fields.map(|(ty, _)| ty));
        let values = join(fields.map(|(ty, value)| format!("{ty} {value}")));
        self.line(format!(
            "@\"offramp_kernel_{name}\" = dso_local constant {{{types}}} {{{values}}}, align 8"
        ));

        let args = match kernel.arg_bytes {
            0 => String::new(),
            bytes => format!("align {ALIGNMENT} dereferenceable({bytes})"),
        };
        let promises = [args, format!("align 8 dereferenceable({GROUP_BYTES})")];
        let params = self.func.params().iter().zip(promises);
        let params =
            join(params.map(|(param, promise)| format!("ptr noalias readonly {promise} %{param}")));
        let width = self.target.vector_bits;
        self.line(format!(
            "define dso_local void @\"offramp_entry_{name}\"({params}) {ATTRIBUTES} \
             \"prefer-vector-width\"=\"{width}\" {{"
        ));
    }
}
