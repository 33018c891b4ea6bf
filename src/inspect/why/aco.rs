//! The programs that ACO prints between its passes.

use crate::model::without_width;

use crate::inspect::stage;

/// The variables, and the flags in them, that make RADV and radeonsi print those programs.
pub const SWITCHES: [(&str, &str); 2] = [
    ("RADV_DEBUG", "shaders,preoptir"),
    ("AMD_DEBUG", "vs,tcs,tes,gs,ps,cs,initaco,aco"),
];

/// A point at which ACO prints a program.
pub struct Step {
    /// The line above the program. RADV offers the one after spilling as a listing instead.
    pub heading: Option<&'static str>,
    pub name: &'static str,
    /// What runs between the step before and this one.
    pub passes: &'static str,
}

pub const STEPS: [Step; 4] = [
    Step {
        heading: Some("After Instruction Selection:"),
        name: "instruction selection",
        passes: "",
    },
    Step {
        heading: None,
        name: "spilling",
        passes: "value numbering, the optimiser, exec masks and the spiller",
    },
    Step {
        heading: Some("After RA:"),
        name: "register allocation",
        passes: "the scheduler and the register allocator",
    },
    Step {
        heading: Some("After lowering to hw instructions:"),
        name: "lowering to hardware instructions",
        passes: "the optimiser after allocation, lowering, the last schedulers, and the insertion of waits and NOPs",
    },
];

/// The programs in `log` that follow `heading` and are for the shader `stage`, joined.
pub fn programs(log: &str, heading: &str, stage: &str) -> Option<String> {
    let first_part = without_width(stage::without_number(stage))
        .split('_')
        .next()?;
    let word = match first_part {
        "task" => "ts",
        "mesh" => "ms",
        "vs" | "tcs" | "tes" | "gs" | "fs" | "cs" => first_part,
        // The programs of a ray-tracing pipeline do not say which shader they are for.
        _ => "",
    };
    let mut text = String::new();
    for rest in log.split(heading).skip(1) {
        let mut lines = rest.lines().skip(1);
        let stages = lines.next()?.to_lowercase();
        let mut words = stages.split(|letter: char| !letter.is_alphanumeric());
        if !word.is_empty() && !words.any(|other| other == word) {
            continue;
        }
        let is_of_program = |line: &&str| line.starts_with(['\t', '/']) || line.starts_with("BB");
        for line in lines.take_while(is_of_program) {
            text += line;
            text.push('\n');
        }
    }
    (!text.is_empty()).then_some(text)
}
