//! What the checks of a compiler's work cost.

use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::measure::{in_turn, median_of, seconds};
use crate::{Bench, generate, judge};

impl Bench {
    /// With both runs in the cache, a first comparison adds only its second look.
    pub fn second_look(&self) -> Result<()> {
        let corpus = generate::corpus(generate::FILTER, 19_800, self.scratch.path())?;
        let affected = generate::corpus(generate::FILTER_AS_FRAGMENT, 200, self.scratch.path())?;
        let time = |words: &[&str], output: &str| {
            let mut command = self.command_on("mesa26", words, &corpus);
            command.arg(&affected).arg("-o").arg(self.file(output));
            seconds(command.env("SHADERSTAT_CACHE_DIR", self.file("look-cache")))
        };
        time(&["run"], "look.jsonl")?;
        let whole = time(&["run", "--env=RADV_PERFTEST=pswave32"], "look.jsonl")?;
        let compare = [
            "compare",
            "--head-env=RADV_PERFTEST=pswave32",
            "--max=all=none",
            "--max-per-app=all=none",
        ];
        let look = time(&compare, "look.txt")? - median_of(3, || time(&compare, "look.txt"))?;
        let report = fs::read_to_string(self.file("look.txt"))?;
        ensure!(
            report.contains(" in 200 changed shaders"),
            "the look was not at 1%"
        );
        let share = look / whole * 100.0;
        judge(
            format!(
                "the look at 200 of 20000 pipelines: {look:.2} s, {share:.1}% of one side's {whole:.1} s"
            ),
            "5%",
            share <= 5.0,
        );
        Ok(())
    }

    /// Debian's Mesa 26 is a release build of the source that `MESA_CHECKOUT` is to hold.
    pub fn validation(&self) -> Result<()> {
        let Some(checkout) = env::var_os("MESA_CHECKOUT") else {
            println!("  MESA_CHECKOUT names no checkout of Mesa");
            return Ok(());
        };
        let demos = self.shared.join("fossils/sascha-willems");
        let apps = self.shared.join("fossils/apps");
        let on_release = || {
            let mut command = self.run(&demos, "mesa26", "checks.csv");
            seconds(command.arg(&apps).arg("--no-cache")).map(Some)
        };
        for validation in ["all", "none"] {
            let on_build = || {
                let mut command = self.run(&demos, "mesa22", "checks.csv");
                command
                    .arg(&apps)
                    .args(["--no-cache", "--validate", validation]);
                command
                    .args(["--driver", "rev:HEAD", "--repo"])
                    .arg(&checkout);
                // The user's own cache keeps the build.
                match env::var_os("SHADERSTAT_CACHE_DIR") {
                    Some(folder) => command.env("SHADERSTAT_CACHE_DIR", folder),
                    None => command.env_remove("SHADERSTAT_CACHE_DIR"),
                };
                seconds(&mut command)
            };
            let (time, release) = in_turn(7, on_build, on_release)?;
            let release = release.context("the release build was not timed")?;
            let factor = time / release;
            let figure = format!(
                "--validate {validation}: {time:.2} s, {factor:.2} times a release build's {release:.2} s"
            );
            match validation {
                "none" => judge(figure, "1.3", factor <= 1.3),
                _ => println!("  {figure}"),
            }
        }
        Ok(())
    }
}
