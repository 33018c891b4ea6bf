//! Gives reports their verdicts, each with the command that accepts the change.

use anyhow::Result;

use crate::files;
use crate::gate::{Check, Concession, Policy, Verdict};
use crate::model::{CommandLine, Failure, Setting};
use crate::report::{Report, VerdictText};

/// `typed` is the command in hand, with the program's name. `update` makes the base agree with the
/// head, if the base is a baseline.
pub fn judge(
    policy: &Policy,
    reports: &mut [Report],
    typed: &[String],
    update: Option<CommandLine>,
) -> Result<()> {
    let comparisons: Vec<_> = reports.iter().map(|report| &report.comparison).collect();
    let judgement = policy.judge_all(&comparisons)?;
    let update = update.filter(|_| judgement.concessions.iter().all(is_settled_by_new_base));
    let command = update.unwrap_or_else(|| {
        let options: Vec<_> = judgement.concessions.iter().map(option).collect();
        CommandLine::typed_with(typed.get(1..).unwrap_or_default(), &options)
    });
    let program = typed.first().map_or("shaderstat", String::as_str);
    let line = command.for_program(program);
    // A driver that fails its own checks has a bug, which is to be debugged and not accepted.
    let mut failures = judgement.verdicts.iter().filter_map(Verdict::new_failure);
    let accept = (!failures.any(Failure::is_failed_self_check)).then_some(line);
    for (report, verdict) in reports.iter_mut().zip(&judgement.verdicts) {
        let unstable = verdict
            .unstable_shader()
            .zip(report.show_arguments.as_ref());
        let show = unstable.map(|(key, arguments)| {
            let start = [program, "show", key].map(str::to_owned);
            files::shell_line(start.iter().chain(arguments))
        });
        report.verdict = Some(VerdictText {
            show,
            ..VerdictText::new(verdict, accept.as_deref())
        });
    }
    Ok(())
}

/// Whether a base that is made as the head was would need no such concession.
fn is_settled_by_new_base(concession: &Concession) -> bool {
    match concession {
        // It would cover no more of the corpus than the old one.
        Concession::LowerMinCompiled(_) | Concession::LowerMinCoverage(_) => false,
        // A budget knows no base.
        Concession::Budget(..) => false,
        // Chance would strike other pipelines there.
        Concession::Allow(Check::NewFlakiness | Check::NewInstability) => false,
        Concession::Allow(_) | Concession::Raise(..) => true,
    }
}

fn option(concession: &Concession) -> Setting {
    match concession {
        Concession::Allow(check) => Setting::new("allow", check.name()),
        Concession::LowerMinCompiled(share) => Setting::new("min-compiled", share),
        Concession::LowerMinCoverage(share) => Setting::new("min-coverage", share),
        Concession::Budget(name, value) => Setting::new("budget", format_args!("{name}={value}")),
        Concession::Raise(scope, name, limit) => Setting::new(
            scope.option().trim_start_matches('-'),
            format_args!("{name}={limit}"),
        ),
    }
}
