//! The lines for OpenGL, beside shader-db's `run` and `report.py`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::measure::{self, in_turn, median_of, seconds};
use crate::{BINARY, Bench, CORES, against_peer};

const LOGGED_SHADERS: usize = 100_000;

impl Bench {
    pub fn gl_run(&self) -> Result<()> {
        let corpus = self.shared.join("shader-db/shaders");
        let tenfold = self.file("tenfold");
        let files = WalkDir::new(&corpus)
            .into_iter()
            .flatten()
            .map(|entry| entry.path().to_owned());
        let programs: Vec<_> = files
            .filter(|file| file.extension().is_some_and(|end| end == "shader_test"))
            .collect();
        for (copy, program) in
            (0..10).flat_map(|copy| programs.iter().map(move |program| (copy, program)))
        {
            let path = tenfold
                .join(copy.to_string())
                .join(program.strip_prefix(&corpus)?);
            fs::create_dir_all(path.with_file_name(""))?;
            // The comment keeps a copy from counting as a duplicate.
            fs::write(
                path,
                [format!("# {copy}\n").into_bytes(), fs::read(program)?].concat(),
            )?;
        }
        self.gl_run_on(&corpus, programs.len(), 7)?;
        self.gl_run_on(&tenfold, 10 * programs.len(), 3)
    }

    fn gl_run_on(&self, corpus: &Path, programs: usize, runs: usize) -> Result<()> {
        let run = || self.run(corpus, "mesa26", "gl.txt");
        let with_empty_cache =
            || seconds(run().env("SHADERSTAT_CACHE_DIR", tempfile::tempdir()?.path()));
        let (cold, peer) = in_turn(runs, with_empty_cache, || self.shader_db_run(corpus))?;
        seconds(&mut run())?;
        let cached = median_of(5, || seconds(&mut run()))?;
        against_peer(
            &format!("{programs} programs on radeonsi, empty cache"),
            cold,
            peer,
            1.1,
        );
        against_peer("the same again, cached", cached, peer, 100.0);
        Ok(())
    }

    fn shader_db_run(&self, corpus: &Path) -> Result<Option<f64>> {
        let Some(program) = env::var_os("SHADER_DB_RUN") else {
            return Ok(None);
        };
        let mut command = Command::new(self.shared.join("tools/with-driver"));
        command.arg(&self.drivers).args(["mesa26", "navi21"]);
        seconds(command.arg(program).arg(format!("-j{CORES}")).arg(corpus)).map(Some)
    }

    /// Two real logs, repeated under other folders.
    pub fn gl_report(&self) -> Result<()> {
        let mut logs = Vec::new();
        for name in ["a630.txt", "a630-nouboopt.txt"] {
            let log = fs::read_to_string(self.shared.join("shader-db/reference").join(name))?;
            // The script keeps only the last line of a stage, so it gets just one.
            let mut seen = std::collections::HashSet::new();
            let lines: Vec<_> = log
                .lines()
                .filter(|line| seen.insert(line.split(':').next()))
                .collect();
            let copies =
                (0..).flat_map(|copy| lines.iter().map(move |line| format!("copy{copy}/{line}\n")));
            fs::write(
                self.file(name),
                copies.take(LOGGED_SHADERS).collect::<String>(),
            )?;
            logs.push(self.file(name).display().to_string());
        }
        let words = ["-s", "-c", &logs[0], &logs[1]];
        let folder = self.scratch.path();
        let ours = measure::cost(5, &[&[BINARY, "report"], &words[..]].concat(), folder)?;
        let peer = env::var_os("SHADER_DB_RUN").map(|run| {
            let script = Path::new(&run)
                .with_file_name("report.py")
                .display()
                .to_string();
            measure::cost(1, &[&["python3", &script], &words[..]].concat(), folder)
        });
        let peer = peer.transpose()?;
        let first_lines = |text: &[u8]| {
            text.split(|&byte| byte == b'\n')
                .take(4)
                .collect::<Vec<_>>()
                .concat()
        };
        ensure!(
            peer.iter()
                .all(|peer| first_lines(&peer.stdout) == first_lines(&ours.stdout)),
            "the report's first paragraph differs from the peer's"
        );
        against_peer(
            "report on 100,000 shaders",
            ours.seconds,
            peer.map(|measured| measured.seconds),
            30.0,
        );
        Ok(())
    }
}
