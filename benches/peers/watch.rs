//! How soon a watch gives its table after an edit of one shader.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::measure::{median_of, output_of};
use crate::{BINARY, Bench, CORES, driver_seconds, judge};

const SHADERS: u32 = 200;
const GPUS: [&str; 5] = ["navi31", "dg2", "a740", "ga102", "m1"];

fn write_shader(folder: &Path, number: u32, factor: u32) -> Result<()> {
    let source = format!(
        "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data {{ vec4 values[]; }};\n\
         void main() {{ uint at = gl_GlobalInvocationID.x; vec4 sum = vec4({number});\n\
         for (int tap = 0; tap < {factor}; tap++) sum += sin(values[at + tap]);\nvalues[at] = sum; }}\n"
    );
    Ok(fs::write(folder.join(format!("s{number}.comp")), source)?)
}

impl Bench {
    pub fn watch(&self) -> Result<()> {
        let folder = self.file("watched");
        fs::create_dir_all(&folder)?;
        for number in 0..SHADERS {
            write_shader(&folder, number, 8)?;
        }
        for line in [
            "init -q",
            "add .",
            "-c user.name=bench -c user.email= commit -qm start",
        ] {
            output_of(
                Command::new("git")
                    .current_dir(&folder)
                    .args(line.split(' ')),
            )?;
        }
        let shim = "libintel_noop_drm_shim.so";
        let libraries = self.drivers.join("mesa26/usr/lib/x86_64-linux-gnu");
        // This fails if the link is there already, which is as good.
        let _ = std::os::unix::fs::symlink(
            self.shared.join("drivers").join(shim),
            libraries.join(shim),
        );

        let mut command = self.in_folder(
            &folder,
            "compare . --base rev:HEAD --head worktree --watch --by-shader",
        );
        command.args(["--gpu", &GPUS.join(",")]);
        let mut watch = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut printed = BufReader::new(watch.stdout.take().context("no stdout")?).lines();
        let mut said = BufReader::new(watch.stderr.take().context("no stderr")?).lines();
        let mut wait_until_idle = || {
            said.find(|line| {
                line.as_ref()
                    .is_ok_and(|line| line.contains("second look have found"))
            });
            std::thread::sleep(Duration::from_millis(500));
        };
        wait_until_idle();
        let mut factor = 8;
        let turn = median_of(5, || {
            factor += 1;
            let start = Instant::now();
            write_shader(&folder, 0, factor)?;
            let is_last_row = |line: &String| line.split_whitespace().take(2).eq(["s0", "m1"]);
            printed
                .find(|line| line.as_ref().is_ok_and(is_last_row))
                .context("the watch has ended")??;
            let seconds = start.elapsed().as_secs_f64();
            wait_until_idle();
            Ok(seconds)
        });
        watch.kill()?;
        watch.wait()?;
        let turn = turn?;

        let mut own = 0.0;
        for gpu in GPUS {
            let mut alone = self.in_folder(&folder, "run s0.comp --no-cache -o ../alone.csv");
            output_of(alone.args(["--gpu", gpu]))?;
            own += driver_seconds(&self.file("alone.csv"))?;
        }
        judge(
            format!(
                "1 of {SHADERS} shaders on {} GPUs: {turn:.2} s from the save to the table, {own:.2} s of it the drivers'",
                GPUS.len()
            ),
            "1 s more",
            turn - own <= 1.0,
        );
        Ok(())
    }

    fn in_folder(&self, folder: &Path, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(line.split(' '))
            .args(["-j", CORES, "--driver"]);
        command
            .arg(self.drivers.join("mesa26/usr"))
            .current_dir(folder);
        command.env("SHADERSTAT_CACHE_DIR", self.file("cache"));
        command
    }
}
