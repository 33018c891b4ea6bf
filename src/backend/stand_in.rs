//! A backend for tests that crashes, hangs, leaks or rejects on cue, and a folder to run it in.
//!
//! A pipeline is `{"size": N, "cue": "crash"}`, and compiles to N instructions. The driver is any
//! small library with a [`Build`] appended. The build, the variable `BIAS` and the length of
//! `~/.drirc` each add instructions, as they may change a real driver's.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, process, thread};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::{Backend, DeviceInfo, Extras};
use crate::cache::Cache;
use crate::driver::DeviceChoice;
use crate::engine::{StartedSide, WorkOptions};
use crate::events::{Event, Events};
use crate::foz::{self, Bundle, Entry, EntryId, Object, Tag};
use crate::model::{
    Compiled, Executable, Failure, FailureKind, FileSource, Hash, Limits, Listing,
    ReportedStatistic, Side, Value,
};

const BUILD_MARK: &[u8] = b"\nstand-in build: ";
/// What the cue `leak` costs.
pub const LEAK_SIZE: usize = 20 << 20;

/// Workers are copies of the running program, which here is the test harness. This takes over
/// before its `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static BECOME_WORKER: extern "C" fn() = {
    extern "C" fn become_worker() {
        if env::args_os()
            .nth(1)
            .is_some_and(|word| word == crate::worker::COMMAND)
            && env::var_os("VK_DRIVER_FILES").is_some()
        {
            process::exit(i32::from(crate::worker::serve::<StandIn>().is_err()));
        }
    }
    become_worker
};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    /// Added to every pipeline.
    pub bias: u64,
    /// The size of the one pipeline that it doubles.
    pub hurts: Option<u64>,
    /// The cue to obey when a device is made.
    pub device_cue: String,
}

struct StandIn {
    build: Build,
    /// The length of `~/.drirc`, which is read as the device is made.
    driconf: Option<u64>,
    compiles: u32,
}

impl Backend for StandIn {
    fn open(
        _: DeviceChoice,
        _: Option<&crate::driver::GlSetup>,
    ) -> anyhow::Result<(Self, DeviceInfo)> {
        const BIND_NOW: c_int = 2;
        let manifest: Json = serde_json::from_slice(&fs::read(env::var("VK_DRIVER_FILES")?)?)?;
        let library = manifest["ICD"]["library_path"].as_str().unwrap();
        // SAFETY: the path is a C string, and names a copy of a library that is loaded already.
        assert!(!unsafe { dlopen(CString::new(library)?.as_ptr(), BIND_NOW) }.is_null());
        let bytes = fs::read(library)?;
        let start = memchr::memmem::rfind(&bytes, BUILD_MARK).unwrap() + BUILD_MARK.len();
        let build: Build = serde_json::from_slice(&bytes[start..])?;
        let device = DeviceInfo {
            driver: "stand-in".into(),
            version: "1".into(),
            device: "none".into(),
            vendor_id: 0,
            has_statistics: true,
        };
        Ok((
            Self {
                build,
                driconf: None,
                compiles: 0,
            },
            device,
        ))
    }

    fn prepare(&mut self, _: Option<&Object>) -> Result<(), Failure> {
        let driconf = Path::new(&env::var("HOME").unwrap()).join(".drirc");
        self.driconf
            .get_or_insert_with(|| fs::metadata(driconf).map_or(0, |file| file.len()));
        self.obey(&self.build.device_cue.clone())
    }

    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        self.prepare(None)?;
        let info = bundle.pipeline.entry.payload().unwrap().info;
        let size = info["size"].as_u64().unwrap();
        self.obey(info["cue"].as_str().unwrap())?;
        self.obey(&next_mishap(size).unwrap_or_default())?;
        self.compiles += 1;
        let factor = if self.build.hurts == Some(size) { 2 } else { 1 };
        let count = size * factor
            + self.build.bias
            + self.driconf.unwrap()
            + env::var("BIAS").map_or(0, |bias| bias.parse().unwrap());
        // No report counts the second, so it can tell which worker did the work.
        let statistics = [
            ("Instructions", count),
            ("Driver pipeline hash", process::id().into()),
        ];
        let executables = vec![Executable {
            name: "compute".into(),
            subgroup_size: 64,
            line: String::new(),
            stage_feedback: 0,
            statistics: statistics
                .into_iter()
                .map(|(name, value)| ReportedStatistic {
                    name: name.into(),
                    value: Value::Unsigned(value),
                })
                .collect(),
        }];
        let listing = Listing {
            executable: 0,
            name: "Assembly".into(),
            text: "nop\n".repeat(count as usize),
        };
        let compiled = Compiled {
            executables,
            ..Compiled::default()
        };
        let listings = if extras.listings {
            vec![listing]
        } else {
            Vec::new()
        };
        Ok((compiled, listings))
    }
}

impl StandIn {
    fn obey(&mut self, cue: &str) -> Result<(), Failure> {
        match cue {
            "" => {}
            "crash" => {
                eprintln!("Assertion `cue != crash' failed.");
                process::abort()
            }
            "crash-if-used" if self.compiles > 0 => process::abort(),
            "crash-if-used" => {}
            "kill" => rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::KILL,
            )
            .unwrap(),
            "hang" => thread::sleep(Duration::MAX),
            "leak" => std::mem::forget(std::hint::black_box(vec![1_u8; LEAK_SIZE])),
            "grow" => loop {
                self.obey("leak")?;
                thread::sleep(Duration::from_millis(5));
            },
            "reject" => return Err(Failure::new(FailureKind::Rejected, "on cue")),
            "fill-device" => return Err(Failure::new(FailureKind::OutOfMemory, "on cue")),
            "flicker-driconf" => {
                let driconf = Path::new(&env::var("HOME").unwrap()).join(".drirc");
                let before = fs::read(&driconf);
                fs::write(&driconf, "for a moment").unwrap();
                self.driconf = Some(fs::metadata(&driconf).map_or(0, |file| file.len()));
                let _ = match before {
                    Ok(content) => fs::write(&driconf, content),
                    Err(_) => fs::remove_file(&driconf),
                };
            }
            _ if cue.starts_with("sh ") => {
                assert!(
                    process::Command::new("sh")
                        .args(["-c", &cue[3..]])
                        .status()
                        .is_ok()
                );
            }
            unknown => panic!("no cue is named {unknown}"),
        }
        Ok(())
    }
}

/// Takes the first of the cues that [`Rig::plan_mishaps`] left for a pipeline.
fn next_mishap(size: u64) -> Option<String> {
    let entries = fs::read_dir(format!("mishaps/{size}")).ok()?;
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    for file in files {
        // Workers compete for a cue, and the one that removes its file gets it.
        if let Ok(cue) = fs::read_to_string(&file)
            && fs::remove_file(&file).is_ok()
        {
            return Some(cue);
        }
    }
    None
}

/// A folder with a stand-in driver, a corpus and a cache.
pub struct Rig {
    folder: TempDir,
    /// The text of each notice and step so far.
    pub told: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    pub fn new() -> Self {
        let rig = Self {
            folder: TempDir::new().unwrap(),
            told: Arc::default(),
        };
        fs::create_dir(rig.path("home")).unwrap();
        rig.build("driver", &Build::default());
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes the library in place, as `cp` does.
    pub fn build(&self, name: &str, build: &Build) {
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let library = maps
            .split_whitespace()
            .find(|word| word.contains("/libgcc_s"));
        let parts = [
            fs::read(library.unwrap()).unwrap(),
            BUILD_MARK.to_vec(),
            serde_json::to_vec(build).unwrap(),
        ];
        fs::create_dir_all(self.path(name)).unwrap();
        fs::write(
            self.path(name).join("libvulkan_stand_in.so"),
            parts.concat(),
        )
        .unwrap();
    }

    /// Writes `corpus/NAME.foz`. Each pipeline has a size and a cue, and its place as its hash.
    pub fn capture(&self, name: &str, pipelines: &[(u64, &str)]) {
        let entries = pipelines.iter().zip(1..).map(|((size, cue), hash)| {
            let id = EntryId {
                tag: Tag::ComputePipeline,
                hash: Hash(hash),
            };
            Entry::from_info(id, json!({"size": size, "cue": cue}))
        });
        let mut bytes = Vec::new();
        foz::write(&mut bytes, &entries.collect::<Vec<_>>()).unwrap();
        fs::create_dir_all(self.path("corpus")).unwrap();
        fs::write(self.path(&format!("corpus/{name}.foz")), bytes).unwrap();
    }

    /// The next compiles of the pipeline of this size each obey one of `cues`.
    pub fn plan_mishaps(&self, size: u64, cues: &[&str]) {
        let folder = self.path(&format!("mishaps/{size}"));
        fs::create_dir_all(&folder).unwrap();
        for (index, cue) in cues.iter().enumerate() {
            fs::write(folder.join(index.to_string()), cue).unwrap();
        }
    }

    pub fn corpus(&self) -> crate::shaders::CorpusSource {
        crate::shaders::CorpusSource::of([self.path("corpus")])
    }

    pub fn options(&self, jobs: usize, limits: Limits) -> WorkOptions {
        let told = self.told.clone();
        let events = Events::to(move |event| match event {
            Event::Step(text) => told.lock().unwrap().push(text),
            Event::Notice(notice) => told.lock().unwrap().push(notice.to_string()),
            Event::Compiled(counts) => {
                let text = format!("{} compiled, {} reused", counts.compiled, counts.reused);
                told.lock().unwrap().push(text);
            }
            _ => {}
        });
        WorkOptions {
            jobs,
            limits,
            defaults: Default::default(),
            verbose: false,
            reads_stdout: false,
            keeps_going: false,
            cancel: Default::default(),
            outputs: Default::default(),
            folder: self.folder.path().to_owned(),
            cluster: None,
            cache: Arc::new(Cache::open(&self.path("cache"), u64::MAX, &events)),
            events,
        }
    }

    pub fn configuration(&self, driver: &str) -> Side {
        Side {
            driver: Some(FileSource::Path(self.path(driver))),
            env: [("HOME".to_owned(), self.path("home").display().to_string())].into(),
            ..Side::default()
        }
    }

    pub fn side(&self, options: &WorkOptions) -> StartedSide {
        StartedSide::start("", &self.configuration("driver"), options).unwrap()
    }
}
