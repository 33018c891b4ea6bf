//! The short help of `-h`, which fits one screen, and the list of commands by question.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Does it work here?", &["demo", "doctor"]),
    (
        "What did my change do?",
        &["compare", "series", "sweep", "run", "report"],
    ),
    ("May it merge?", &["gate", "baseline"]),
    (
        "Why did a shader change, or fail?",
        &["show", "grep", "debug", "reduce"],
    ),
    (
        "Which commit or pass is behind it?",
        &["bisect", "history", "passes"],
    ),
    (
        "Housekeeping:",
        &["merge", "pack", "cache", "completions", "man"],
    ),
];

/// What `-h` says of a command that has more options than a screen holds.
struct Brief {
    command: &'static str,
    /// Each is an argument or an option as it is typed, and what it does.
    rows: &'static [(&'static str, &'static str)],
    example: &'static str,
}

const CORPUS: (&str, &str) = ("[PATH]...", "Captures (.foz), shaders, or folders of them");
const KEY: (&str, &str) = (
    "<KEY>",
    "A shader's key as a report prints it, or its start",
);
const RANGE: (&str, &str) = ("<RANGE>", "The commits, as in main..HEAD");
const BEFORE: (&str, &str) = ("<BEFORE>", "A run's file, a baseline or history:DIR@REV");
const AFTER: (&str, &str) = ("<AFTER>", "The same, after the change");
const BASE: (&str, &str) = (
    "--base SIDE",
    "rev:REV, a driver, a saved run or a baseline",
);
const HEAD: (&str, &str) = ("--head SIDE", "The side with the change, such as worktree");
const HEAD_ENV: (&str, &str) = ("--head-env K=V", "A variable for the head alone");
const DRIVER: (&str, &str) = (
    "--driver PATH",
    "A driver, a build folder, rev:REV or worktree",
);
const GPU: (&str, &str) = (
    "--gpu NAME",
    "navi21, a740, dg2, ...; it need not be present",
);
const GPUS: (&str, &str) = (
    "--gpu NAME,...",
    "navi21, a740, dg2, ...; they need not be present",
);
const ENV: (&str, &str) = ("--env K=V", "A variable for the driver");
const FORMAT: (&str, &str) = (
    "--format FORMAT",
    "text, commit, shader-db, markdown, json or html",
);
const REPORT: (&str, &str) = (
    "--output FILE",
    "Write the report; the suffix tells its format",
);
const MAX: (&str, &str) = (
    "--max STAT=LIMIT",
    "How much worse a total may get, as in Instrs=0.5%",
);

const BRIEFS: &[Brief] = &[
    Brief {
        command: "demo",
        rows: &[GPU, FORMAT, REPORT],
        example: "demo -o demo.html",
    },
    Brief {
        command: "doctor",
        rows: &[
            DRIVER,
            GPU,
            ("--targets", "List every GPU with its drivers"),
        ],
        example: "doctor --gpu dg2",
    },
    Brief {
        command: "compare",
        rows: &[
            CORPUS,
            BASE,
            HEAD,
            HEAD_ENV,
            GPUS,
            ("--watch", "Compare again after every save"),
            ("--gate", "Judge the change, and exit 1 if it may not merge"),
            ("--by-shader", "Tabulate each changed shader on each GPU"),
            FORMAT,
            REPORT,
        ],
        example: "compare fossils --base rev:main --head worktree --gpu navi21",
    },
    Brief {
        command: "series",
        rows: &[
            RANGE,
            CORPUS,
            GPUS,
            ("--amend", "Write each commit's blocks into its message"),
            ("--check", "Review the figures that the messages claim"),
            ("--gate", "Judge each commit against its parent"),
        ],
        example: "series main..HEAD fossils --gpu navi21,dg2 --amend",
    },
    Brief {
        command: "sweep",
        rows: &[
            CORPUS,
            ("--try K=V,...", "Values of a variable of the driver"),
            ("--try-define NAME=V,...", "Values of a macro"),
            ("--try-spec ID=V,...", "Values of a specialization constant"),
            DRIVER,
            GPU,
        ],
        example: "sweep shaders --try-define TILE=8,16,32 --gpu navi31",
    },
    Brief {
        command: "run",
        rows: &[
            CORPUS,
            (
                "--output FILE",
                "The run's file: .jsonl or .csv, perhaps with .gz",
            ),
            DRIVER,
            GPU,
            ENV,
        ],
        example: "run fossils --gpu navi21 -o before.jsonl",
    },
    Brief {
        command: "report",
        rows: &[
            BEFORE,
            AFTER,
            FORMAT,
            REPORT,
            (
                "--detail",
                "Add helped and hurt counts, and a table by stage",
            ),
        ],
        example: "report before.jsonl after.jsonl --format commit",
    },
    Brief {
        command: "gate",
        rows: &[
            BEFORE,
            AFTER,
            MAX,
            (
                "--budget STAT=N",
                "The worst value that any shader may have",
            ),
            ("--allow RULE", "Report what breaks a rule, and let it pass"),
            ("--junit FILE", "Write the verdict as JUnit XML"),
        ],
        example: "gate before.jsonl after.jsonl --max Instrs=0.5%",
    },
    Brief {
        command: "baseline save",
        rows: &[("<NAME>", "The baseline's name"), CORPUS, DRIVER, GPUS, ENV],
        example: "baseline save main fossils --gpu navi21,dg2",
    },
    Brief {
        command: "baseline update",
        rows: &[
            ("<NAME>", "The baseline's name"),
            ("--from FILE", "Take this saved run instead of compiling"),
            DRIVER,
        ],
        example: "baseline update main",
    },
    Brief {
        command: "show",
        rows: &[
            KEY,
            CORPUS,
            BASE,
            HEAD,
            HEAD_ENV,
            GPU,
            ("--why", "Find the first pass at which the sides differ"),
            ("--source", "Give instructions and registers by source line"),
            ("--hide-registers", "Leave register numbers out of the diff"),
        ],
        example: "show bloom/04b0/fs fossils --base rev:main --head worktree",
    },
    Brief {
        command: "grep",
        rows: &[
            ("<PATTERN>", "A regular expression"),
            CORPUS,
            ("--lines", "Print the matching lines under each key"),
            ("--ir NAME", "Search another listing, such as nir"),
            DRIVER,
            GPU,
        ],
        example: "grep 'v_mul_f32 .*, 1\\.0' fossils --lines",
    },
    Brief {
        command: "debug",
        rows: &[
            KEY,
            CORPUS,
            ("-- DEBUGGER...", "What to run it under, if not gdb"),
            DRIVER,
            GPU,
            ENV,
        ],
        example: "debug bloom/04b0 fossils --driver worktree -- valgrind",
    },
    Brief {
        command: "reduce",
        rows: &[
            KEY,
            CORPUS,
            (
                "--output FILE",
                "The result: a .foz, or a .spv for one module",
            ),
            (
                "--keep STAT",
                "The statistic in which the head must stay worse",
            ),
            BASE,
            HEAD,
            GPU,
        ],
        example: "reduce bloom/04b0 fossils --driver worktree -o small.foz",
    },
    Brief {
        command: "bisect",
        rows: &[RANGE, CORPUS, GPU, MAX],
        example: "bisect main..HEAD fossils --gpu navi21",
    },
    Brief {
        command: "history",
        rows: &[
            RANGE,
            CORPUS,
            ("--store DIR", "The folder that keeps the history"),
            ("--output PAGE.html", "Also write the history as one page"),
            ("--every N", "The most commits between two that are built"),
            GPUS,
        ],
        example: "history mesa-25.0.0..main fossils --store history -o history.html",
    },
    Brief {
        command: "passes",
        rows: &[
            CORPUS,
            ("--filter PASS", "Only these passes, such as 'nir_opt_*'"),
            DRIVER,
            GPU,
        ],
        example: "passes fossils --driver worktree --filter 'nir_opt_*'",
    },
];

/// Groups the commands. With `is_short`, it also gives each command its brief help.
pub fn arranged(mut program: Command, is_short: bool) -> Command {
    for brief in BRIEFS {
        let path: Vec<&str> = brief.command.split(' ').collect();
        program = with_brief(program, &path, brief, is_short);
    }
    let mut list = String::new();
    for (question, names) in GROUPS {
        let _ = writeln!(list, "{question}");
        for command in names
            .iter()
            .filter_map(|name| program.find_subcommand(name))
        {
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(list, "  {:<13}{about}", command.get_name());
        }
    }
    program.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}\n\
         COMMAND -h gives the main options and an example, and COMMAND --help gives them all.\n\
         --version prints the version.\n"
    ))
}

fn with_brief(command: Command, path: &[&str], brief: &Brief, is_short: bool) -> Command {
    if let [name, rest @ ..] = path {
        return command.mut_subcommand(name, |inner| with_brief(inner, rest, brief, is_short));
    }
    let example = format!("Example:\n  shaderstat {}", brief.example);
    if !is_short {
        return command.after_help(example);
    }
    let width = brief
        .rows
        .iter()
        .map(|(typed, _)| typed.len())
        .max()
        .unwrap_or_default();
    let mut rows = String::new();
    for (typed, meaning) in brief.rows {
        let _ = writeln!(rows, "  {typed:<width$}  {meaning}");
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{rows}\n{example}\n\n--help lists every option.\n"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        let program = Cli::command();
        let shown = program
            .get_subcommands()
            .filter(|command| !command.is_hide_set());
        let mut names: Vec<_> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|group| group.1).copied().collect();
        names.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, names);
    }

    #[test]
    fn a_brief_names_real_options_and_its_example_parses() {
        let program = Cli::command();
        for brief in BRIEFS {
            let path = brief.command.split(' ');
            let command = path.fold(&program, |outer, name| outer.find_subcommand(name).unwrap());
            for (typed, _) in brief.rows {
                let long = typed.split(' ').next().unwrap().strip_prefix("--");
                if let Some(long) = long.filter(|long| !long.is_empty()) {
                    let mut options = command.get_arguments();
                    assert!(
                        options.any(|option| option.get_long() == Some(long)),
                        "{} {typed}",
                        brief.command
                    );
                }
            }
            let words = shlex::split(&format!("shaderstat {}", brief.example)).unwrap();
            program.clone().try_get_matches_from(words).unwrap();
        }
    }

    #[test]
    fn the_short_help_of_every_command_fits_a_screen() {
        let program = Cli::command();
        let names = program.get_subcommands().map(Command::get_name);
        for name in names.chain(BRIEFS.iter().map(|brief| brief.command)) {
            let line = format!("shaderstat {name} -h");
            let asked = arranged(Cli::command(), true).try_get_matches_from(line.split(' '));
            let help = asked.unwrap_err().to_string();
            assert!(help.lines().count() <= 24, "{help}");
        }
    }
}
