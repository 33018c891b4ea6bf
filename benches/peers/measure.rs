//! Runs a command, and measures its time and memory.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
    pub stdout: Vec<u8>,
}

pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}

pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    output_of(command)?;
    Ok(start.elapsed().as_secs_f64())
}

pub fn median_of(runs: usize, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    Ok(median((0..runs).map(|_| measure()).collect::<Result<_>>()?))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median times of two programs that run in turn, so that both meet the machine in the same state.
/// `peer` gives `None` if there is none.
pub fn in_turn(
    runs: usize,
    mut ours: impl FnMut() -> Result<f64>,
    mut peer: impl FnMut() -> Result<Option<f64>>,
) -> Result<(f64, Option<f64>)> {
    let (mut own_times, mut peers_times) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        peers_times.extend(peer()?);
        own_times.push(ours()?);
    }
    let peers = (!peers_times.is_empty()).then(|| median(peers_times));
    Ok((median(own_times), peers))
}

/// The run of median time, with its peak resident memory as GNU time gives it.
pub fn cost(runs: usize, words: &[&str], folder: &Path) -> Result<Cost> {
    let note = folder.join("peak");
    let measure = |_| {
        let start = Instant::now();
        let stdout = output_of(
            Command::new("/usr/bin/time")
                .args(["-f", "%M", "-o"])
                .arg(&note)
                .args(words),
        )?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Cost {
            seconds,
            megabytes: megabytes(fs::read_to_string(&note)?.trim().parse()?),
            stdout,
        })
    };
    let mut costs = (0..runs).map(measure).collect::<Result<Vec<_>>>()?;
    costs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
    Ok(costs.swap_remove(runs / 2))
}

fn megabytes(kibibytes: f64) -> f64 {
    kibibytes * 1024.0 / 1e6
}

/// What a process costs apart from its children.
pub struct OwnCost {
    pub seconds: f64,
    pub cpu_percent: f64,
    pub megabytes: f64,
}

pub fn own_cost(command: &mut Command) -> Result<OwnCost> {
    let start = Instant::now();
    let mut child = command.stderr(Stdio::null()).spawn()?;
    let read = |file: &str| fs::read_to_string(format!("/proc/{}/{file}", child.id()));
    let peak = || {
        read("status")
            .ok()?
            .split("VmHWM:")
            .nth(1)?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    let mut kibibytes = 0.0;
    // Left unreaped, the process keeps its own times apart from its children's.
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    while waitid(WaitId::Pid(Pid::from_child(&child)), peek)?.is_none() {
        kibibytes = peak().unwrap_or(kibibytes);
        thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    let stat = read("stat")?;
    let fields = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    // These four fields are utime, stime, cutime and cstime.
    let ticks = fields
        .skip(11)
        .take(4)
        .map(str::parse)
        .collect::<Result<Vec<f64>, _>>()?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    let cpu_percent = (ticks[0] + ticks[1]) / ticks.iter().sum::<f64>() * 100.0;
    Ok(OwnCost {
        seconds,
        cpu_percent,
        megabytes: megabytes(kibibytes),
    })
}
