//! OpenCL's build options, parsed into data. Nothing of a user's text reaches clang but the
//! values of `-D` and `-I`.

use crate::{Error, Result};

/// A version of the OpenCL C language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Standard {
    /// OpenCL C 1.0.
    V1_0,
    /// OpenCL C 1.1.
    V1_1,
    /// OpenCL C 1.2, which the specification makes the default.
    #[default]
    V1_2,
    /// OpenCL C 2.0.
    V2_0,
    /// OpenCL C 3.0.
    V3_0,
}

impl Standard {
    const ALL: [Self; 5] = [Self::V1_0, Self::V1_1, Self::V1_2, Self::V2_0, Self::V3_0];

    /// The name that `-cl-std` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::V1_0 => "CL1.0",
            Self::V1_1 => "CL1.1",
            Self::V1_2 => "CL1.2",
            Self::V2_0 => "CL2.0",
            Self::V3_0 => "CL3.0",
        }
    }

    fn parse(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::InvalidOptions(format!("`-cl-std` is `{name}`, but it takes one of {known}"))
        })
    }
}

/// The options of `clBuildProgram` and `clCompileProgram`.
///
/// Each flag is the option of the same name. An option that implies others sets them too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// `-cl-std`.
    pub standard: Standard,
    /// The values of `-D`, in order: `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The values of `-I`, in order.
    pub include_dirs: Vec<String>,
    /// `-cl-single-precision-constant`.
    pub single_precision_constant: bool,
    /// `-cl-denorms-are-zero`.
    pub denorms_are_zero: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide_sqrt: bool,
    /// `-cl-opt-disable`.
    pub opt_disable: bool,
    /// `-cl-mad-enable`.
    pub mad_enable: bool,
    /// `-cl-no-signed-zeros`.
    pub no_signed_zeros: bool,
    /// `-cl-unsafe-math-optimizations`.
    pub unsafe_math: bool,
    /// `-cl-finite-math-only`.
    pub finite_math_only: bool,
    /// `-cl-fast-relaxed-math`.
    pub fast_relaxed_math: bool,
    /// `-cl-uniform-work-group-size`. See also [`Options::needs_uniform_groups`].
    pub uniform_work_group_size: bool,
    /// `-cl-kernel-arg-info`. The module holds that information either way.
    pub kernel_arg_info: bool,
    /// `-w`.
    pub no_warnings: bool,
    /// `-Werror`.
    pub warnings_are_errors: bool,
}

impl Options {
    /// Parses an option string. Words are split at white space, except within quotes or after a
    /// backslash.
    ///
    /// # Errors
    /// [`Error::InvalidOptions`] names the first option that OpenCL does not define.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with(text, |_| false)
    }

    /// As [`Options::parse`], but the language is OpenCL C 3.0 unless `text` names another.
    ///
    /// # Errors
    /// As [`Options::parse`].
    pub fn parse_newest(text: &str) -> Result<Self> {
        Self::parse(&format!("-cl-std={} {text}", Standard::V3_0.name()))
    }

    /// As [`Options::parse`], but leaves out each word that `is_taken` claims for the caller.
    ///
    /// # Errors
    /// As [`Options::parse`].
    pub fn parse_with(text: &str, mut is_taken: impl FnMut(&str) -> bool) -> Result<Self> {
        let mut options = Self::default();
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            if word.starts_with("-D") {
                options.defines.push(checked_define(value_of(&word, &mut words)?)?);
            } else if word.starts_with("-I") {
                options.include_dirs.push(value_of(&word, &mut words)?);
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                options.standard = Standard::parse(name)?;
            } else if !is_taken(&word) {
                options.set_flag(&word)?;
            }
        }
        options.finite_math_only |= options.fast_relaxed_math;
        options.unsafe_math |= options.fast_relaxed_math;
        options.no_signed_zeros |= options.unsafe_math;
        options.mad_enable |= options.unsafe_math;
        Ok(options)
    }

    /// Whether a launch's global size must be a multiple of its group size, as it must before
    /// OpenCL C 2.0.
    pub fn needs_uniform_groups(&self) -> bool {
        self.uniform_work_group_size || self.standard < Standard::V2_0
    }

    fn set_flag(&mut self, word: &str) -> Result<()> {
        let flag = match word {
            "-cl-single-precision-constant" => &mut self.single_precision_constant,
            "-cl-denorms-are-zero" => &mut self.denorms_are_zero,
            "-cl-fp32-correctly-rounded-divide-sqrt" => &mut self.correctly_rounded_divide_sqrt,
            "-cl-opt-disable" => &mut self.opt_disable,
            "-cl-mad-enable" => &mut self.mad_enable,
            "-cl-no-signed-zeros" => &mut self.no_signed_zeros,
            "-cl-unsafe-math-optimizations" => &mut self.unsafe_math,
            "-cl-finite-math-only" => &mut self.finite_math_only,
            "-cl-fast-relaxed-math" => &mut self.fast_relaxed_math,
            "-cl-uniform-work-group-size" => &mut self.uniform_work_group_size,
            "-cl-kernel-arg-info" => &mut self.kernel_arg_info,
            "-w" => &mut self.no_warnings,
            "-Werror" => &mut self.warnings_are_errors,
            // Two permissions that go unused, and a request for the source lines that are
            // always kept.
            "-cl-strict-aliasing" | "-cl-no-subgroup-ifp" | "-g" => return Ok(()),
            _ => {
                let reason = format!("`{word}` is not an option that OpenCL defines for compiling");
                return Err(Error::InvalidOptions(reason));
            }
        };
        *flag = true;
        Ok(())
    }
}

/// The value of a one-letter option: the rest of `word`, or else the next word.
fn value_of(word: &str, rest: &mut impl Iterator<Item = String>) -> Result<String> {
    let (option, joined) = word.split_at("-D".len());
    let value = if joined.is_empty() { rest.next() } else { Some(joined.to_owned()) };
    let value = value.filter(|value| !value.is_empty());
    value.ok_or_else(|| Error::InvalidOptions(format!("`{option}` needs a value")))
}

fn checked_define(define: String) -> Result<String> {
    if define.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$') {
        return Ok(define);
    }
    Err(Error::InvalidOptions(format!("`-D {define}` does not start with the name of a macro")))
}

/// Splits `text` into words and removes their quoting.
///
/// Double quotes group anywhere. Single quotes group at the start of a word or of the value of
/// `-D` or `-I`; elsewhere they are text, so that `-DSEPARATOR=','` and `-I/home/o'neil` mean
/// what they say. A backslash quotes white space, a double quote or another backslash.
fn split(text: &str) -> Result<Vec<String>> {
    if text.contains('\0') {
        return Err(Error::InvalidOptions("they hold a NUL character".to_owned()));
    }
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    let mut characters = text.trim_start_matches('\u{feff}').chars().peekable();
    while let Some(character) = characters.next() {
        if open_quote.is_none() && character.is_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (character, open_quote) {
            (_, Some(quote)) if character == quote => open_quote = None,
            ('"', None) => open_quote = Some(character),
            ('\'', None) if matches!(word.as_str(), "" | "-D" | "-I") => {
                open_quote = Some(character);
            }
            ('\\', None | Some('"')) => {
                let quotable = |next: &char| next.is_whitespace() || matches!(next, '"' | '\\');
                word.push(characters.next_if(quotable).unwrap_or(character));
            }
            _ => word.push(character),
        }
    }
    if let Some(quote) = open_quote {
        return Err(Error::InvalidOptions(format!("a `{quote}` is never closed")));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::{Options, Standard};

    #[test]
    fn values_may_be_joined_separate_or_quoted() {
        let text = r#"-DA -D B=1 -D"C=a b" -DS=\"x\" -DK=',' -I "my dir" -I'b c' -Id\ e -I/o'neil"#;
        let options = Options::parse(text).unwrap();
        assert_eq!(options.defines, ["A", "B=1", "C=a b", "S=\"x\"", "K=','"]);
        assert_eq!(options.include_dirs, ["my dir", "b c", "d e", "/o'neil"]);
    }

    #[test]
    fn relaxed_math_implies_the_other_math_options() {
        let options = Options::parse("\t-cl-fast-relaxed-math\r\n-cl-std=cl3.0").unwrap();
        assert!(options.finite_math_only && options.unsafe_math && options.no_signed_zeros);
        assert_eq!(options.standard, Standard::V3_0);
        assert!(!options.needs_uniform_groups());
        assert!(Options::parse("").unwrap().needs_uniform_groups());
    }

    #[test]
    fn what_opencl_does_not_define_is_refused_by_name() {
        for (text, cause) in [
            ("-Xclang -load", "`-Xclang`"),
            ("-o out.ll", "`-o`"),
            ("@options.txt", "`@options.txt`"),
            ("-create-library", "`-create-library`"),
            ("-cl-std=CLC++", "CL3.0"),
            ("-D", "`-D` needs a value"),
            ("-I \"\"", "`-I` needs a value"),
            ("-D -w", "name of a macro"),
            ("-I \"open", "never closed"),
            ("-DA\0", "NUL"),
        ] {
            let message = Options::parse(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
