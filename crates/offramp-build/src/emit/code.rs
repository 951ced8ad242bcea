//! Lines of Rust, indented as they are added, since compiler messages quote them.

const INDENT: &str = "    ";

#[derive(Default)]
pub(super) struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// Adds lines. A bracket that ends one indents what follows, up to a line that starts with
    /// a closing bracket.
    pub(super) fn push(&mut self, lines: &str) {
        for line in lines.split('\n').map(str::trim_start) {
            if line.starts_with(['}', ')', ']']) {
                self.depth = self.depth.saturating_sub(1);
            }
            if !line.is_empty() {
                self.text.extend(std::iter::repeat_n(INDENT, self.depth));
            }
            self.text.extend([line, "\n"]);
            if line.ends_with(['{', '(', '[']) && !line.starts_with("//") {
                self.depth += 1;
            }
        }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}

/// Adds formatted lines to a [`Code`].
macro_rules! put {
    ($code:expr, $($format:tt)*) => {
        $code.push(&format!($($format)*))
    };
}

pub(super) use put;
