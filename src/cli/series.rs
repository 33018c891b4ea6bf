//! `shaderstat series`: each commit's block against its parent, then a table of them all.

use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{CompileArgs, CoverageArgs, GateArgs, SummaryArgs, VerdictArgs};
use super::{Status, console, terminal};
use crate::files;
use crate::measure::{Circumstances, Measurer};
use crate::message::{Messages, Rules, Task, aim_at_named_targets};
use crate::report::review::{self, Review};
use crate::report::series::{self, CommitWriter, SeriesFormat};
use crate::report::{Options, Palette, Summary, SummaryFormat, write_junit};
use crate::request::{Purpose, Request};
use crate::study::Series;

#[derive(Args)]
pub struct SeriesArgs {
    /// The commits, as in main..HEAD
    range: String,
    /// Judge each commit against its parent, and exit 1 if one fails or does not build
    #[arg(long)]
    gate: bool,
    /// Write each commit's blocks into its message, which rewrites the branch
    #[arg(long, conflicts_with = "stats")]
    amend: bool,
    /// With --amend, also replace this GPU's blocks that came from a much larger corpus
    #[arg(long)]
    force: bool,
    /// With --amend, write "No fossil-db changes." into a commit that changes nothing
    #[arg(long)]
    note_unchanged: bool,
    /// Review the figures in the messages, and exit 1 if any are wrong or missing
    #[arg(long, conflicts_with_all = ["amend", "stats"])]
    check: bool,
    #[command(flatten)]
    verdict: VerdictArgs,
    #[command(flatten)]
    limits: GateArgs,
    #[command(flatten)]
    coverage: CoverageArgs,
    #[command(flatten)]
    compile: CompileArgs,
    #[command(flatten)]
    summary: SummaryArgs<SeriesFormat>,
}

/// What is known once every commit is measured.
struct Walked {
    summaries: Vec<Summary>,
    /// The text of each commit's block, unless that was printed as it came.
    blocks: Vec<u8>,
    is_gated: bool,
}

pub fn execute(args: &SeriesArgs) -> Result<Status> {
    args.refuse_unused()?;
    let mut arguments = args
        .compile
        .arguments(Purpose::Commits(args.range.clone()))?;
    arguments.gate = args
        .limits
        .arguments_if(args.gate || (args.verdict.junit.is_some() && !args.check));
    arguments.outputs = args.verdict.outputs_with(args.summary.output.as_ref());
    args.coverage.add_to(&mut arguments);
    arguments.takes_several_targets = true;
    let mut request = Request::new(arguments)?;
    let circumstances = Circumstances::from(console::events_of(&request));
    let unmeasured = if args.check {
        aim_at_named_targets(&mut request, &args.range, &circumstances)?
    } else {
        None
    };
    let rules = Rules {
        takes_larger: args.force,
        notes_unchanged: args.note_unchanged,
        needs_any_target: unmeasured.is_some(),
    };

    let (walked, messages) = Measurer::with(&request, circumstances, |measurer| {
        let start = |task| Messages::new(measurer, &args.range, task, rules);
        let mut messages = args.task().map(start).transpose()?;
        let walked = args.walk(measurer, messages.as_mut())?;
        // The report tells why nothing compiled. A review must wait until it is known that something did.
        if messages.is_none() {
            args.write(&walked, None)?;
        }
        Ok((walked, messages))
    })?;
    let mut has_failed = walked.is_gated && !series::failed_commits(&walked.summaries).is_empty();
    if let Some(messages) = messages {
        let review = Review {
            unmeasured: unmeasured.unwrap_or_default(),
            ..messages.finish()?
        };
        // This comes first, so that the old tip is told even if the report cannot be written.
        if !args.is_streamed() && args.summary.format != SeriesFormat::Markdown {
            let mut text = Vec::new();
            review::write_text(&review, &mut text)?;
            terminal::say(String::from_utf8_lossy(&text).trim_end());
        }
        args.write(&walked, Some(&review))?;
        has_failed |= !review.passed();
    }
    Ok(Status::failed_if(has_failed))
}

impl SeriesArgs {
    fn task(&self) -> Option<Task> {
        if self.amend {
            Some(Task::Amend)
        } else {
            self.check.then_some(Task::Check)
        }
    }

    fn refuse_unused(&self) -> Result<()> {
        for (option, is_given) in [
            ("--force", self.force),
            ("--note-unchanged", self.note_unchanged),
        ] {
            ensure!(
                self.amend || !is_given,
                "{option} changes what --amend writes; add --amend, or leave it out"
            );
        }
        ensure!(
            self.check || self.summary.format != SeriesFormat::Markdown,
            "--format markdown is for the review of the messages; add --check, or use text or json"
        );
        Ok(())
    }

    /// A terminal gets each block as soon as it is known, and a file is written whole at the end.
    fn is_streamed(&self) -> bool {
        self.summary.output.is_none() && self.summary.format == SeriesFormat::Text
    }

    fn walk(&self, measurer: &Measurer, mut messages: Option<&mut Messages>) -> Result<Walked> {
        let palette = self.summary.palette();
        let study = Series {
            filter: self.summary.filter(),
            options: Options {
                palette,
                ..Options::default()
            },
            typed: &console::typed_words(),
            covers_whole_range: self.coverage.coverage_report.is_some(),
        };
        let mut blocks = Vec::new();
        let mut writer = CommitWriter::new(palette);
        let summaries = study.walk(measurer, |step| {
            if let Some(messages) = &mut messages {
                messages.take(step)?;
            }
            if self.is_streamed() {
                self.summary.write(|out| writer.write(step, out))
            } else {
                writer.write(step, &mut blocks)
            }
        })?;
        Ok(Walked {
            summaries,
            blocks,
            is_gated: measurer.request.policy.is_some(),
        })
    }

    fn write(&self, walked: &Walked, review: Option<&Review>) -> Result<()> {
        self.summary
            .write(|out| match (self.summary.format, review) {
                (SeriesFormat::Json, _) => series::write_json(&walked.summaries, review, out),
                (SeriesFormat::Markdown, Some(review)) => {
                    let mut table = Vec::new();
                    walked.write_table(Palette::default(), &mut table)?;
                    Ok(review::write_markdown(
                        review,
                        &String::from_utf8_lossy(&table),
                        out,
                    )?)
                }
                _ => {
                    out.write_all(&walked.blocks)?;
                    writeln!(out)?;
                    walked.write_table(self.summary.palette(), out)?;
                    if let Some(review) = review {
                        writeln!(out)?;
                        review::write_text(review, out)?;
                    }
                    Ok(())
                }
            })?;
        let overall = walked.summaries.iter().flat_map(|summary| &summary.overall);
        self.coverage
            .write(overall.filter_map(|row| row.line_coverage.as_ref()))?;
        if let Some(path) = &self.verdict.junit {
            let mut suites = series::suites(&walked.summaries);
            suites.extend(
                review
                    .filter(|_| self.check)
                    .map(Review::suites)
                    .unwrap_or_default(),
            );
            files::write_atomically(path, |out| Ok(write_junit(&suites, out)?))?;
        }
        Ok(())
    }
}

impl Walked {
    fn write_table(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        SummaryFormat::Text.write(&self.summaries, palette, out)?;
        if self.is_gated {
            series::write_verdict(&self.summaries, palette, out)?;
        }
        Ok(())
    }
}
