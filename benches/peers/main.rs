//! Measures speed and memory, beside Fossilize and report-fossil.py where `FOSSILIZE_REPLAY` and
//! `REPORT_FOSSIL` name them. Arguments pick lines by name. docs/reference/performance.md has the method.

// The benchmark uses only a part of these two modules, which it shares with the tests.
#[allow(dead_code)]
#[path = "../../tests/cli/archive_format.rs"]
mod archive_format;
#[allow(dead_code)]
#[path = "../../tests/cli/browser.rs"]
mod browser;
mod causes;
mod checks;
mod generate;
mod history;
mod measure;
mod opengl;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use archive_format::{Archive, vary_fixed_function};
use measure::{in_turn, median_of, seconds};

const BINARY: &str = env!("CARGO_BIN_EXE_shaderstat");
const CORES: &str = "2";

struct Bench {
    shared: PathBuf,
    drivers: PathBuf,
    scratch: tempfile::TempDir,
}

type Line = fn(&Bench) -> Result<()>;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let bench = Bench {
        shared: root
            .join("../shared")
            .canonicalize()
            .context("the benchmark needs the captures in ../shared")?,
        // The path must be absolute, because commands run in the scratch folder.
        drivers: root
            .join(env::var_os("SHADERSTAT_TEST_DRIVERS").unwrap_or("target/drivers".into())),
        scratch: tempfile::tempdir()?,
    };
    let lines: &[(&str, Line)] = &[
        ("small", Bench::small),
        ("heavy", Bench::heavy),
        ("twins", Bench::twins),
        ("second-look", Bench::second_look),
        ("validation", Bench::validation),
        ("report-usual", |bench| bench.report("135946", 3)),
        ("report-tenfold", |bench| bench.report("1359460", 1)),
        ("scaling-blur", |bench| bench.scaling(generate::BLUR)),
        ("scaling-hash", |bench| bench.scaling(generate::HASH)),
        ("start", Bench::start),
        ("cached-compare", Bench::cached_compare),
        ("turn", Bench::turn),
        ("watch", Bench::watch),
        ("grep", Bench::grep),
        ("reduce-crash", Bench::reduce_crash),
        ("reduce-loss", Bench::reduce_loss),
        ("gl-run", Bench::gl_run),
        ("gl-report", Bench::gl_report),
        ("history", Bench::history),
        ("samplers", Bench::samplers),
        ("driver-cache", Bench::driver_cache),
    ];
    let wanted: Vec<_> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for (name, line) in lines {
        if wanted.is_empty() || wanted.iter().any(|word| name.starts_with(word)) {
            println!("\n{name}");
            line(&bench)?;
        }
    }
    Ok(())
}

fn judge(figure: String, target: &str, holds: bool) {
    println!(
        "  {figure} [{}: {target}]",
        if holds { "holds" } else { "MISSED" }
    );
}

fn against_peer(what: &str, ours: f64, peer: Option<f64>, factor: f64) {
    match peer {
        Some(peer) => judge(
            format!("{what}: {ours:.3} s, peer {peer:.2} s, {:.2}x", peer / ours),
            &format!("{factor}x"),
            peer / ours >= factor,
        ),
        None => println!("  {what}: {ours:.3} s, no peer named"),
    }
}

fn archives_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut archives: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    archives.retain(|path| path.extension().is_some_and(|end| end == "foz"));
    Ok(archives)
}

impl Bench {
    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The prefix of an unpacked Mesa, or `None` for Mesa 22, which is the system's driver.
    fn prefix(&self, mesa: &str) -> Option<PathBuf> {
        (mesa != "mesa22").then(|| self.drivers.join(mesa).join("usr"))
    }

    fn run(&self, corpus: &Path, mesa: &str, output: &str) -> Command {
        let mut command = self.command_on(mesa, &["run"], corpus);
        command.arg("-o").arg(self.file(output));
        command
    }

    fn command_on(&self, mesa: &str, words: &[&str], corpus: &Path) -> Command {
        let mut command = self.command(words, corpus);
        if let Some(prefix) = self.prefix(mesa) {
            command.arg("--driver").arg(prefix);
        }
        command
    }

    /// The binary on navi21, with the shared cache.
    fn command(&self, words: &[&str], corpus: &Path) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(words)
            .arg(corpus)
            .args(["--gpu", "navi21", "-j", CORES]);
        command
            .current_dir(self.scratch.path())
            .env("SHADERSTAT_CACHE_DIR", self.file("cache"));
        command
    }

    /// One process for each archive, as shader-db's loop starts them.
    fn fossilize(&self, corpus: &Path, mesa: &str) -> Result<Option<f64>> {
        let Some(peer) = env::var_os("FOSSILIZE_REPLAY") else {
            return Ok(None);
        };
        let archives = archives_in(corpus)?;
        let root = self.prefix(mesa).unwrap_or("/usr".into());
        let libraries = root.join("lib/x86_64-linux-gnu");
        let manifest = serde_json::json!({
            "file_format_version": "1.0.0",
            "ICD": {"library_path": libraries.join("libvulkan_radeon.so"), "api_version": "1.4.0"},
        });
        fs::write(self.file("icd.json"), manifest.to_string())?;
        let replay = |archive: &PathBuf| {
            let mut command = Command::new(&peer);
            command
                .args(["--num-threads", CORES, "--enable-pipeline-stats"])
                .arg(self.file("peer.csv"))
                .arg(archive);
            command
                .env("VK_ICD_FILENAMES", self.file("icd.json"))
                .env("LD_LIBRARY_PATH", &libraries);
            command.env("DRIRC_CONFIGDIR", root.join("share/drirc.d"));
            seconds(command.envs([
                ("RADV_FORCE_FAMILY", "navi21"),
                ("MESA_SHADER_CACHE_DISABLE", "true"),
                ("NODEVICE_SELECT", "1"),
            ]))
        };
        archives.iter().map(replay).sum::<Result<_>>().map(Some)
    }

    fn small(&self) -> Result<()> {
        let corpus = self.shared.join("fossils/sascha-willems");
        for mesa in ["mesa22", "mesa25"] {
            // The peer goes first, so that RADV's file of built-in shaders is always there.
            let run = || seconds(self.run(&corpus, mesa, "small.csv").arg("--no-cache"));
            let (ours, peer) = in_turn(5, run, || self.fossilize(&corpus, mesa))?;
            against_peer(
                &format!("sascha-willems, {mesa}, no cache"),
                ours,
                peer,
                4.0,
            );
        }
        Ok(())
    }

    fn heavy(&self) -> Result<()> {
        let corpus = self.shared.join("fossils/heavy");
        let mut cache = tempfile::tempdir()?;
        let run = |cache: &Path| {
            let mut command = self.run(&corpus, "mesa25", "heavy.csv");
            seconds(command.env("SHADERSTAT_CACHE_DIR", cache))
        };
        let mut last_time = 0.0;
        let with_empty_cache = || {
            cache = tempfile::tempdir()?;
            last_time = run(cache.path())?;
            Ok(last_time)
        };
        let (cold, peer) = in_turn(3, with_empty_cache, || self.fossilize(&corpus, "mesa25"))?;
        let floor = driver_seconds(&self.file("heavy.csv"))? / CORES.parse::<f64>()?;
        let cached = median_of(5, || run(cache.path()))?;
        against_peer("heavy, Mesa 25, nothing cached", cold, peer, 1.1);
        let excess = (last_time / floor - 1.0) * 100.0;
        judge(
            format!("the driver's time over the cores: {floor:.2} s, exceeded by {excess:.1}%"),
            "3%",
            excess <= 3.0,
        );
        against_peer("heavy again, cached", cached, peer, 200.0);
        Ok(())
    }

    /// Captures with 32 variants of each pipeline's state, as games have them.
    fn twins(&self) -> Result<()> {
        let mut samples = archives_in(&self.shared.join("fossils/sascha-willems"))?;
        // That capture is cut short, which the parser of the tests does not allow for.
        samples.retain(|path| !path.to_string_lossy().contains("/texture3d."));
        self.twins_of("sascha-willems", &samples)?;
        self.twins_of("gtk4", &[self.shared.join("fossils/apps/gtk4.foz")])
    }

    fn twins_of(&self, name: &str, captures: &[PathBuf]) -> Result<()> {
        let corpus = self.file(name);
        fs::create_dir_all(&corpus)?;
        for capture in captures {
            let mut archive = Archive::parse(&fs::read(capture)?);
            archive.multiply(32, vary_fixed_function);
            let file_name = capture.file_name().unwrap_or_default();
            fs::write(corpus.join(file_name), archive.to_bytes())?;
        }
        let run = || {
            let empty = tempfile::tempdir()?;
            let mut command = self.run(&corpus, "mesa25", "twins.csv");
            seconds(command.env("SHADERSTAT_CACHE_DIR", empty.path()))
        };
        let (ours, peer) = in_turn(7, run, || self.fossilize(&corpus, "mesa25"))?;
        let what = format!("32 variants of each pipeline of {name}, empty cache");
        against_peer(&what, ours, peer, 1.5);
        Ok(())
    }

    fn report(&self, shaders: &str, peer_runs: usize) -> Result<()> {
        let folder = tempfile::tempdir()?;
        seconds(
            Command::new("python3")
                .arg(self.shared.join("tools/make-stats-pair"))
                .arg(shaders)
                .arg(folder.path()),
        )?;
        let [before, after] =
            ["before.csv", "after.csv"].map(|name| folder.path().join(name).display().to_string());
        let ours = measure::cost(5, &[BINARY, "report", &before, &after], folder.path())?;
        let peer = env::var("REPORT_FOSSIL").ok().map(|script| {
            measure::cost(
                peer_runs,
                &["python3", &script, &before, &after],
                folder.path(),
            )
        });
        let peer = peer.transpose()?;
        against_peer(
            &format!("report on {shaders} shaders"),
            ours.seconds,
            peer.as_ref().map(|peer| peer.seconds),
            30.0,
        );
        let Some(peer) = peer else {
            println!("  memory: {:.0} MB", ours.megabytes);
            return Ok(());
        };
        ensure!(
            ours.stdout == peer.stdout,
            "the report's text differs from the peer's"
        );
        let share = ours.megabytes / peer.megabytes;
        judge(
            format!(
                "memory: {:.0} MB, peer {:.0} MB, {share:.2} of it; the same text",
                ours.megabytes, peer.megabytes
            ),
            "a third",
            share <= 1.0 / 3.0,
        );
        Ok(())
    }

    fn scaling(&self, shader: generate::Shader) -> Result<()> {
        let mut each = Vec::new();
        for pipelines in [10_000, 100_000] {
            let corpus = generate::corpus(shader, pipelines, self.scratch.path())?;
            let mut command = self.run(&corpus, "mesa22", "generated.jsonl");
            let cost =
                measure::own_cost(command.env("SHADERSTAT_CACHE_DIR", corpus.join("cache")))?;
            let microseconds = cost.seconds * 1e6 / f64::from(pipelines);
            println!(
                "  {pipelines} pipelines, empty cache: {:.2} s, {microseconds:.0} us each",
                cost.seconds
            );
            let figure = format!(
                "  the coordinator: {:.1}% of the CPU, {:.0} MB",
                cost.cpu_percent, cost.megabytes
            );
            judge(
                figure,
                "3% and 300 MB",
                cost.cpu_percent < 3.0 && cost.megabytes < 300.0,
            );
            each.push(microseconds);
        }
        let spread = (each[0].max(each[1]) / each[0].min(each[1]) - 1.0) * 100.0;
        judge(
            format!("the times for one pipeline differ by {spread:.1}%"),
            "20%",
            spread <= 20.0,
        );
        Ok(())
    }

    /// How soon commands get going on one large archive.
    fn start(&self) -> Result<()> {
        const PIPELINES: u32 = 40_000;
        let corpus = generate::variants(
            generate::BLUR,
            PIPELINES,
            PIPELINES,
            56_000,
            self.scratch.path(),
        )?;
        let archive = corpus.join("from-0.foz");
        let megabytes = fs::metadata(&archive)?.len() / 1_000_000;
        ensure!(megabytes >= 500, "the archive has only {megabytes} MB");
        let hashing = median_of(3, || seconds(Command::new("sha256sum").arg(&archive)))?;
        println!("  {PIPELINES} pipelines in {megabytes} MB; sha256sum takes {hashing:.2} s");
        let against_hashing = |what: &str, time: f64, most: f64| {
            let share = time / hashing;
            judge(
                format!("{what}: {time:.3} s, {share:.3} of that"),
                &most.to_string(),
                share <= most,
            );
        };

        let whole = || seconds(&mut self.run(&archive, "mesa22", "large.csv"));
        whole()?;
        let row = csv::Reader::from_path(self.file("large.csv"))?
            .records()
            .next();
        let key = row.context("the run has no rows")??[2].to_owned();
        let first = median_of(5, || {
            let mut command = self.run(&archive, "mesa22", "one.csv");
            let empty = tempfile::tempdir()?;
            seconds(
                command
                    .args(["--only", &key])
                    .env("SHADERSTAT_CACHE_DIR", empty.path()),
            )
        })?;
        against_hashing("the first run --only KEY, with an empty cache", first, 0.25);
        against_hashing("a fully cached run", median_of(5, whole)?, 0.1);
        let show = median_of(5, || {
            let mut command = Command::new(BINARY);
            command
                .args(["show", &key, "--gpu", "navi21"])
                .arg(&archive);
            seconds(command.env("SHADERSTAT_CACHE_DIR", self.file("cache")))
        })?;
        against_hashing("show KEY", show, 0.1);
        Ok(fs::remove_dir_all(corpus)?)
    }

    /// A wave size for fragment shaders affects only those, which are 1% of the corpus.
    fn turn(&self) -> Result<()> {
        let corpus = generate::corpus(generate::FILTER, 19_800, self.scratch.path())?;
        let affected = generate::corpus(generate::FILTER_AS_FRAGMENT, 200, self.scratch.path())?;
        let mut turns = 0;
        let mut turn = |options: &[&str]| {
            turns += 1;
            let mut command = self.command_on("mesa26", &["compare"], &corpus);
            command.arg(&affected);
            // Another value each time stands for another build, which the cache has nothing of.
            command.arg(format!(
                "--head-env=RADV_PERFTEST=pswave32{}",
                ",".repeat(turns)
            ));
            command.args(options).arg("-o").arg(self.file("turn.txt"));
            let time = seconds(&mut command)?;
            ensure!(
                fs::read_to_string(self.file("turn.txt"))?.contains("Totals from 200 "),
                "not 1% is affected"
            );
            Ok(time)
        };
        turn(&[])?;
        let whole = turn(&[])?;
        let partial = median_of(5, || turn(&["--again", "affected"]))?;
        let each = whole * CORES.parse::<f64>()? / 20.0;
        judge(
            format!(
                "20000 pipelines of {each:.1} ms: whole {whole:.1} s, --again {partial:.2} s, {:.0}x",
                whole / partial
            ),
            "50x",
            whole / partial >= 50.0,
        );
        Ok(())
    }

    fn cached_compare(&self) -> Result<()> {
        let corpus = generate::variants(generate::HASH, 135_000, 675, 0, self.scratch.path())?;
        let compare = || {
            seconds(
                self.command(&["compare"], &corpus)
                    .args(["--head-env", "ACO_DEBUG=noopt"]),
            )
        };
        let cold = compare()?;
        let cached = median_of(5, compare)?;
        judge(
            format!(
                "135000 shaders in 200 archives: {cached:.2} s, after {cold:.0} s with an empty cache"
            ),
            "1 s",
            cached < 1.0,
        );
        Ok(())
    }

    fn samplers(&self) -> Result<()> {
        let archive = generate::unused_samplers(1_000_000, self.scratch.path())?
            .display()
            .to_string();
        let output = self.file("samplers.csv").display().to_string();
        let cost = measure::cost(
            1,
            &[
                BINARY,
                "run",
                &archive,
                "--gpu",
                "navi21",
                "--no-cache",
                "-o",
                &output,
            ],
            self.scratch.path(),
        )?;
        let figure = format!(
            "one pipeline among a million unused samplers: {:.2} s, {:.0} MB in the largest process",
            cost.seconds, cost.megabytes
        );
        judge(figure, "300 MB", cost.megabytes < 300.0);
        Ok(())
    }

    /// What Mesa's own cache could add to ours, within one run.
    fn driver_cache(&self) -> Result<()> {
        let run = |with_cache: bool| {
            let folder = tempfile::tempdir()?;
            let mut command = self.run(&self.shared.join("fossils/apps"), "mesa25", "apps.csv");
            command.args([
                "--no-cache",
                "--env",
                &format!("MESA_SHADER_CACHE_DISABLE={}", !with_cache),
            ]);
            seconds(command.env("MESA_SHADER_CACHE_DIR", folder.path()))
        };
        let without = median_of(3, || run(false))?;
        let with = median_of(3, || run(true))?;
        println!(
            "  apps, Mesa 25: {without:.2} s, and {with:.2} s with Mesa's disk cache on and empty"
        );
        Ok(())
    }
}

/// The time in the driver's create calls, counting identical pipelines once.
fn driver_seconds(run: &Path) -> Result<f64> {
    let mut durations = HashMap::new();
    for row in csv::ReaderBuilder::new()
        .flexible(true)
        .from_path(run)?
        .records()
    {
        let row = row?;
        if let Ok(nanoseconds) = row[3].parse::<u64>() {
            durations.insert((row[2].to_owned(), nanoseconds), nanoseconds);
        }
    }
    Ok(durations.values().sum::<u64>() as f64 / 1e9)
}
