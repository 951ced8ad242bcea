//! `offramp cache`.

use anyhow::{Context as _, Result};
use offramp_compiler::cache::Cache;
use serde_json::json;

use crate::output::{self, inert};
use crate::units::size;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to do.
    #[arg(default_value = "show", ignore_case = true)]
    action: Action,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Say where it is, and how full.
    Show,
    /// Remove every entry, and nothing else. Programs may be running meanwhile.
    Clear,
}

pub(crate) const WHY_OFF: &str = "OFFRAMP_CACHE_SIZE is 0, or this user has no cache directory";

pub(crate) fn run(args: &Args) -> Result<()> {
    let cache = Cache::from_env()?;
    let directory = cache.directory().map(|path| path.display().to_string());
    let failure = |verb| format!("cannot {verb} {}", directory.as_deref().unwrap_or_default());
    let clear = || cache.clear().with_context(|| failure("clear"));
    let removed = (args.action == Action::Clear).then(clear).transpose()?;
    let usage = cache.usage().with_context(|| failure("read"))?;
    if args.json {
        return output::json(&json!({
            "directory": directory,
            "entries": usage.entries,
            "bytes": usage.bytes,
            "limit": cache.limit(),
            "removed": removed.map(|gone| json!({ "entries": gone.entries, "bytes": gone.bytes })),
        }));
    }
    let Some(directory) = directory.as_deref().map(inert) else {
        return output::print(format!("The cache is off: {WHY_OFF}.\n"));
    };
    output::print(match removed {
        Some(gone) => format!("Removed {} from {directory}\n", contents(gone.entries, gone.bytes)),
        None => {
            let (entries, used, limit) = (usage.entries, size(usage.bytes), size(cache.limit()));
            format!("directory  {directory}\nentries    {entries}\nsize       {used} of {limit}\n")
        }
    })
}

pub(crate) fn contents(entries: u64, bytes: u64) -> String {
    format!("{entries} {} ({})", if entries == 1 { "entry" } else { "entries" }, size(bytes))
}
