//! `shaderstat doctor`: the drivers and targets that work here, and how to mend the rest.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{ConfigurationArgs, WorkArgs};
use super::{Console, Status};
use crate::config::{Configuration, Driver, Gpu, Settings, cache_folder};
use crate::files::{self, Outputs};
use crate::pool::DOCTOR_ADVICE;
use crate::run::Provenance;
use crate::study::{Checkup, Finding};

/// Each program, what needs it, and Debian's package for it.
const TOOLS: [(&str, &str, &str); 5] = [
    ("glslangValidator", "GLSL shaders", "glslang-tools"),
    ("spirv-opt", "--spirv-opt", "spirv-tools"),
    ("git", "revisions", "git"),
    ("meson", "building revisions", "meson"),
    ("ninja", "building revisions", "ninja-build"),
];

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn execute(args: &DoctorArgs, console: &Console) -> Result<Status> {
    let settings = Settings::load()?;
    // It compiles nothing that the cache could hold.
    let mut work = args.work.clone();
    work.no_cache = true;
    let options = work.options(Outputs::default(), console)?;
    let revisions = args.configuration.revisions(&settings, &options);
    let checkup = Checkup::new(options)?;
    let (mut text, mut any_works) = (String::from("Drivers\n"), false);
    for stated in args
        .configuration
        .each(&settings, Configuration::default())?
    {
        let configuration = match revisions.commit_of(&stated)? {
            Some(commit) => revisions.build(&commit, &stated)??,
            None => stated,
        };
        let mut drivers = Driver::find(configuration.driver_path())?;
        if let Some(gpu) = &configuration.gpu {
            drivers = vec![Driver::choose(&drivers, &Gpu::parse(gpu)?)?.clone()];
        }
        for driver in drivers {
            writeln!(text, "  {}", driver.library.display())?;
            for Finding { gpu, result } in checkup.try_driver(&configuration, &driver)? {
                any_works |= result.is_ok();
                let target = gpu.map_or("its own device".to_owned(), |gpu| format!("--gpu {gpu}"));
                text += &line(&target, &result);
            }
        }
    }

    for (index, name) in settings.configuration_names().into_iter().enumerate() {
        text += if index == 0 {
            "\nConfigurations in shaderstat.toml\n"
        } else {
            ""
        };
        for configuration in
            ConfigurationArgs::default().each(&settings, settings.configuration(name)?)?
        {
            match &configuration.driver {
                Some(revision) if configuration.is_from_source() => writeln!(
                    text,
                    "    -   {name}: not tried, since that would build {revision}"
                )?,
                _ => {
                    let result = checkup.try_configuration(&configuration);
                    any_works |= result.is_ok();
                    text += &line(name, &result);
                }
            }
        }
    }

    text += "\nOptional programs\n";
    for (program, purpose, package) in TOOLS {
        match files::on_path(program) {
            Some(_) => writeln!(text, "    ok  {program}, for {purpose}")?,
            None => writeln!(
                text,
                "    no  {program}, for {purpose}: install it ({package} on Debian and Ubuntu)"
            )?,
        }
    }
    let mut needs = BTreeMap::new();
    for head in args.configuration.heads(&settings)? {
        needs.extend(
            revisions
                .needs(&head)?
                .iter()
                .map(|it| (it.to_string(), it.is_met())),
        );
    }
    if !needs.is_empty() {
        text += "\nWhat this checkout's meson.build asks for\n";
    }
    for (need, is_met) in needs {
        writeln!(text, "    {}  {need}", if is_met { "ok" } else { "no" })?;
    }
    writeln!(text, "\nCache: {}", cache_folder()?.display())?;
    files::write_stdout(|out| Ok(out.write_all(text.as_bytes())?))?;
    ensure!(
        any_works,
        "no driver works; mend one as shown above, or install Mesa's (mesa-vulkan-drivers on Debian and Ubuntu)"
    );
    Ok(Status::Success)
}

fn line(subject: &str, result: &Result<Provenance>) -> String {
    match result {
        Ok(found) => format!(
            "    ok  {subject}: {}, {}, {}\n",
            found.driver, found.version, found.device
        ),
        Err(error) => {
            let cause = format!("{error:#}").replace(DOCTOR_ADVICE, "");
            format!(
                "    no  {subject}: {}\n",
                cause.trim_end().replace('\n', "\n        ")
            )
        }
    }
}
