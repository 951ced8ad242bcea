//! A complete module, and the compilation of its kernels.

use std::sync::{Arc, OnceLock};

use offramp_core::fork::get_or_init_unchecked as once;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, Key};
use crate::error::contain;
use crate::ir::check::{self, Survey};
use crate::ir::{self, FuncId, passes};
use crate::{
    CodeGenerator, Error, Launch, Lowered, Module, Result, Signature, Target, Variables, Variant,
};

/// The kernel, in a module that has been extracted for it.
const ROOT: FuncId = FuncId(0);

/// One variant of one kernel, ready for a backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Native {
    /// What the backend loads.
    pub code: Vec<u8>,
    /// The name of the kernel in that code.
    pub symbol: String,
    /// What each launch must provide.
    pub launch: Launch,
    /// What was vectorised and why.
    pub explanation: Vec<String>,
}

/// A module whose kernels use nothing undefined and do not recurse.
#[derive(Debug)]
pub struct Program {
    module: Arc<Module>,
    ids: Vec<FuncId>,
    kernels: Vec<Signature>,
    variables: Variables,
    /// This and the cells below are slow to fill, so a `fork` waits for that.
    digest: OnceLock<Key>,
    /// For each kernel.
    surveys: Vec<OnceLock<Result<Survey>>>,
    along_y: Vec<OnceLock<bool>>,
}

impl Program {
    /// Checks a verified module and lays out its arguments and variables.
    ///
    /// # Errors
    /// [`Error::Compile`], naming what is undefined, recursive or too large.
    pub fn new(module: impl Into<Arc<Module>>) -> Result<Self> {
        let module = module.into();
        contain(|| {
            let ids: Vec<_> = module.kernels().collect();
            passes::check_calls(&module, &ids)?;
            let kernels =
                ids.iter().map(|&id| Signature::new(&module, id)).collect::<Result<_>>()?;
            let variables = Variables::new(&module)?;
            let surveys = ids.iter().map(|_| OnceLock::new()).collect();
            let along_y = ids.iter().map(|_| OnceLock::new()).collect();
            Ok(Self { module, ids, kernels, variables, digest: OnceLock::new(), surveys, along_y })
        })
    }

    /// The module, as it was given.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The kernels, in the module's order. Other methods take an index into this.
    pub fn kernels(&self) -> &[Signature] {
        &self.kernels
    }

    /// The buffer that all kernels of one loaded copy of the program share.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    /// How a kernel uses its pointers, on any target: which arguments it may write, and whether safe
    /// mode takes it.
    ///
    /// # Errors
    /// If there is no such kernel, or it is too large to inline.
    pub fn survey(&self, kernel: usize) -> Result<&Survey> {
        let id = self.id(kernel)?;
        let survey = || {
            let module = self.flatten(id)?;
            // Safety rests on this, so it is not left to whoever made the module.
            ir::verify(&module)?;
            Ok(check::survey(&module))
        };
        once(&self.surveys[kernel], || contain(survey)).as_ref().map_err(Error::clone)
    }

    /// Whether a kernel seems to walk through memory along y, as `a[x * n + y]` does. False if there
    /// is no such kernel or it cannot be compiled.
    pub fn walks_along_y(&self, kernel: usize) -> bool {
        let guess = || Ok(ir::walks_along_y(&self.flatten(self.id(kernel)?)?[ROOT]));
        let known = self.along_y.get(kernel);
        known.is_some_and(|known| *once(known, || contain(guess).unwrap_or(false)))
    }

    fn id(&self, kernel: usize) -> Result<FuncId> {
        let missing =
            || Error::Compile(format!("there is no kernel {kernel} among {}", self.ids.len()));
        self.ids.get(kernel).copied().ok_or_else(missing)
    }

    /// A module whose one function is the kernel, with all that it calls inlined.
    fn flatten(&self, id: FuncId) -> Result<Module> {
        let mut module = self.module.extract(&[id], self.variables.addressed());
        // A helper that is tidied once is smaller at each of its calls.
        for func in module.functions.iter_mut().skip(1) {
            passes::promote_slots(func);
            passes::clean_up(func, &module.globals);
        }
        passes::flatten(&mut module, ROOT)?;
        module.functions.truncate(1);
        Ok(module)
    }

    /// Runs every pass on a kernel, and stops before the code generator.
    ///
    /// # Errors
    /// If there is no such kernel, or the target cannot run it.
    pub fn lower(&self, kernel: usize, variant: &Variant, target: &Target) -> Result<Lowered> {
        let id = self.id(kernel)?;
        if variant.check.is_safe()
            && let Some(refusal) = &self.survey(kernel)?.refusal
        {
            return Err(Error::Unsupported(refusal.clone()));
        }
        let target = &target.for_kernel(&self.kernels[kernel].info);
        contain(|| {
            let mut module = self.flatten(id)?;
            if variant.check != check::Mode::Off {
                check::check_images(&mut module[ROOT]);
            }
            offramp_builtins::expand_images(&mut module, &variant.bindings, target)?;
            offramp_builtins::expand(&mut module, target)?;
            passes::inline_calls(&mut module, ROOT)?;
            Ok(ir::lower::lower_kernel(module, &self.variables, variant, target)?)
        })
    }

    /// Compiles a kernel, or takes the result from `cache`.
    ///
    /// # Errors
    /// As [`lower`](Self::lower), or if the generator fails.
    pub fn compile(
        &self,
        kernel: usize,
        variant: &Variant,
        target: &Target,
        generator: &dyn CodeGenerator,
        cache: &Cache,
    ) -> Result<Native> {
        let key = cache.directory().map(|_| {
            let module = once(&self.digest, || Key::of(&self.module.to_bytes()));
            Key::of(&("native", module, kernel, variant, target, generator.identity()))
        });
        let cached = key.and_then(|key| cache.get(key));
        if let Some(native) = cached.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
            return Ok(native);
        }
        let Lowered { kernel, launch, explanation } = self.lower(kernel, variant, target)?;
        let code = contain(|| Ok(generator.generate(&kernel, target)?))?;
        let native = Native { code, symbol: kernel.function.name, launch, explanation };
        if let (Some(key), Ok(bytes)) = (key, postcard::to_stdvec(&native)) {
            cache.put(key, &bytes);
        }
        Ok(native)
    }
}
