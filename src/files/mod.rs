//! Writing output safely, and naming files.

mod output;
mod paths;
mod shell;
mod stamp;
mod watch;

pub use output::{Outputs, write_atomically, write_output, write_stdout};
pub use paths::{
    cache_folder, has_suffix, is_same_file, name_of, relative, relative_to, resolved, without_dots,
};
pub use shell::{argument, on_path, script_text, shell_line};
pub use stamp::FileStamp;
pub use watch::Watch;
