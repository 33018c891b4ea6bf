//! A Slurm job array: submitting its tasks, waiting for them, and cancelling what is left.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};

use super::Cluster;
use crate::events::Events;
use crate::files;
use crate::process::{self, Cleanup, Scratch, locked};
use crate::words::counted;

const MAX_SUBMISSIONS: u32 = 3;
/// A network file system may show a finished task's files this much later.
const FILE_DELAY: Duration = Duration::from_secs(5);
/// How long the controller may stay unreachable.
const MAX_SILENCE: Duration = Duration::from_secs(600);
const SHORTEST_POLL: Duration = Duration::from_millis(500);
const LONGEST_POLL: Duration = Duration::from_secs(10);

/// The tasks of one run, known to Slurm by a name of their own, and cancelled when this ends.
pub(super) struct JobArray<'a> {
    cluster: &'a Cluster,
    sides: usize,
    events: &'a Events,
    name: String,
    clusters: Clusters,
    _cancel: Cleanup,
    /// The tasks' files lie in the working folder, which the nodes must share anyway.
    _folder: Scratch,
}

/// For each cluster that took a job, the option that addresses it, unless it is the local one.
type Clusters = Arc<Mutex<BTreeSet<Option<String>>>>;

struct ShardTask {
    shard: u32,
    submissions: u32,
    is_done: bool,
    missing_since: Option<Instant>,
}

impl ShardTask {
    fn submitted(shard: u32, submissions: u32) -> Self {
        Self {
            shard,
            submissions,
            is_done: false,
            missing_since: None,
        }
    }
}

impl<'a> JobArray<'a> {
    pub fn new(cluster: &'a Cluster, sides: usize, events: &'a Events) -> Result<Self> {
        ensure!(
            files::on_path("sbatch").is_some(),
            "--slurm needs sbatch, which is not on PATH; run this on the cluster's login node"
        );
        let folder = Scratch::inside(&env::current_dir()?)?;
        let name = files::name_of(folder.path())
            .trim_start_matches('.')
            .to_owned();
        let clusters = Clusters::default();
        let cancel_tasks = {
            let name = name.clone();
            let clusters = clusters.clone();
            let events = events.clone();
            move || cancel(&name, &clusters, &events)
        };
        Ok(Self {
            cluster,
            sides,
            events,
            name,
            clusters,
            _cancel: Cleanup::on_interrupt(cancel_tasks),
            _folder: folder,
        })
    }

    /// The path is relative, and so free of anything that Slurm or a shell would expand.
    pub fn file(&self, name: &str) -> PathBuf {
        PathBuf::from(format!(".{}", self.name)).join(name)
    }

    pub fn output(&self, side_index: usize, shard: impl std::fmt::Display) -> PathBuf {
        self.file(&format!("{side_index}-{shard}.jsonl"))
    }

    fn submit(&self, tasks: &str) -> Result<String> {
        let mut options = vec![
            "--parsable".to_owned(),
            // Slurm holds the task of a node that has died for two minutes, and we need not.
            "--no-requeue".to_owned(),
            format!("--job-name={}", self.name),
            format!("--array={tasks}"),
            format!("--output={}", self.file("%a.log").display()),
        ];
        if let Some(cores) = self.cluster.cores {
            options.push(format!("--cpus-per-task={cores}"));
        }
        options.push(self.file("task.sh").display().to_string());
        let job = process::uninterrupted(|| -> Result<String> {
            // The answer is `JOB`, or `JOB;CLUSTER`.
            let answer = slurm("sbatch", &options)?.trim().to_owned();
            let cluster = answer
                .split_once(';')
                .map(|(_, name)| format!("--clusters={name}"));
            locked(&self.clusters).insert(cluster);
            Ok(answer)
        });
        job.context("Slurm did not take the job; SBATCH_PARTITION and its kin set sbatch's options")
    }

    /// The tasks that are pending or running.
    fn queued(&self) -> Result<BTreeSet<u32>> {
        let options = [
            "--noheader",
            "--all",
            "--array",
            "--format=%K",
            &format!("--name={}", self.name),
        ];
        let mut queued = BTreeSet::new();
        let clusters = locked(&self.clusters).clone();
        for cluster in clusters {
            let mut options = options.to_vec();
            if let Some(cluster) = &cluster {
                options.push(cluster);
            }
            let tasks = slurm("squeue", &options)?;
            // A line such as `CLUSTER: name` may come first.
            queued.extend(tasks.lines().flat_map(|task| task.trim().parse::<u32>()));
        }
        Ok(queued)
    }

    /// Submits every shard, and again any that ends without its results.
    pub fn complete(&self) -> Result<()> {
        let count = self.cluster.shards;
        let job = self.submit(&format!("1-{count}"))?;
        self.events.step(format_args!(
            "submitted {} as Slurm job {job}",
            counted(count as usize, "shard")
        ));
        let mut tasks: Vec<_> = (1..=count)
            .map(|shard| ShardTask::submitted(shard, 1))
            .collect();
        let tenths = |done: u32| u64::from(done) * 10 / u64::from(count);
        let start = Instant::now();
        let mut last_answer = Instant::now();
        let mut announced = 0;
        while announced < count {
            thread::sleep((start.elapsed() / 20).clamp(SHORTEST_POLL, LONGEST_POLL));
            let queued = match self.queued() {
                Ok(queued) => queued,
                Err(error) if last_answer.elapsed() > MAX_SILENCE => {
                    return Err(error.context("Slurm no longer answers"));
                }
                Err(_) => continue,
            };
            last_answer = Instant::now();
            // Listing the folder makes an NFS client look again.
            let _ = fs::read_dir(self.file("")).map(Iterator::count);
            for task in &mut tasks {
                if !task.is_done && !queued.contains(&task.shard) {
                    self.look_for_results(task)?;
                }
            }
            let done = tasks.iter().filter(|task| task.is_done).count() as u32;
            if tenths(done) > tenths(announced) {
                self.events.step(format_args!("{done}/{count} shards done"));
                announced = done;
            }
        }
        Ok(())
    }

    /// Marks a task that has left the queue as done, or submits it again once its results are overdue.
    fn look_for_results(&self, task: &mut ShardTask) -> Result<()> {
        task.is_done = (0..self.sides).all(|index| self.output(index, task.shard).exists());
        if task.is_done {
            return Ok(());
        }
        let missing_since = task.missing_since.get_or_insert_with(Instant::now);
        if missing_since.elapsed() >= FILE_DELAY {
            self.resubmit(task)?;
        }
        Ok(())
    }

    fn resubmit(&self, task: &mut ShardTask) -> Result<()> {
        let shard = task.shard;
        let log = File::open(self.file(&format!("{shard}.log")))
            .ok()
            .and_then(|log| process::tail(&log, 10));
        if task.submissions == MAX_SUBMISSIONS {
            let log = log.unwrap_or_else(|| "(it left no log)".to_owned());
            bail!(
                "shard {shard} ended without a result {MAX_SUBMISSIONS} times; check that the nodes see this folder, \
                 the corpus, the driver and shaderstat itself. The end of its log:\n{log}"
            );
        }
        let job = self.submit(&shard.to_string())?;
        self.events.step(format_args!(
            "shard {shard} was lost, and is resubmitted as Slurm job {job}"
        ));
        *task = ShardTask::submitted(shard, task.submissions + 1);
        Ok(())
    }
}

impl Drop for JobArray<'_> {
    fn drop(&mut self) {
        cancel(&self.name, &self.clusters, self.events);
    }
}

fn cancel(name: &str, clusters: &Clusters, events: &Events) {
    for cluster in locked(clusters).iter() {
        let mut options = vec![format!("--name={name}")];
        if let Some(cluster) = cluster {
            options.push(cluster.clone());
        }
        if let Err(error) = slurm("scancel", &options) {
            let line = files::shell_line(options);
            events.warn(format_args!(
                "{error:#}; run `scancel {line}` to end what may be left"
            ));
        }
    }
}

fn slurm(program: &str, options: &[impl AsRef<str>]) -> Result<String> {
    let mut command = Command::new(program);
    // In a group of its own, Ctrl-C cannot end it halfway.
    command
        .args(options.iter().map(AsRef::as_ref))
        .stdin(Stdio::null())
        .process_group(0);
    // These variables would filter out our own tasks.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") {
            command.env_remove(&name);
        }
    }
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
