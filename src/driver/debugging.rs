//! What differs when one pipeline is compiled under a debugger or a profiler.

use std::env;
use std::ffi::OsString;

use anyhow::Result;

use super::{Environment, GlSetup, Launch};

pub struct DebugLaunch {
    /// The debugger's environment. It lacks what the side sets for the dynamic linker, since the
    /// debugger must not load the driver's libraries itself.
    pub environment: Environment,
    /// The process under the debugger sets these, and then starts over under `wrapper`.
    pub linker_variables: Environment,
    pub wrapper: Vec<OsString>,
    pub gl: Option<GlSetup>,
}

impl Launch {
    /// Switches from the run's copy of the driver to the original, since a profile outlives the copy.
    pub fn for_debugger(&self) -> Result<DebugLaunch> {
        // The shim is still preloaded from its copy.
        self.copies.make()?;
        self.write_manifest(&self.driver.library)?;
        let gl = match &self.gl {
            Some(gl) => Some(
                gl.libraries
                    .set_up_originals(self.scratch.path(), gl.setup.driver.as_deref())?,
            ),
            None => None,
        };

        let mut environment = self.environment.clone();
        let mut linker_variables = Environment::new();
        for name in ["LD_PRELOAD", "LD_LIBRARY_PATH"].map(OsString::from) {
            let inherited = env::var_os(&name);
            if environment.get(&name) == inherited.as_ref() {
                continue;
            }
            if let Some(value) = environment.remove(&name) {
                linker_variables.insert(name.clone(), value);
            }
            if let Some(value) = inherited {
                environment.insert(name, value);
            }
        }
        Ok(DebugLaunch {
            environment,
            linker_variables,
            wrapper: self.wrapper.clone(),
            gl,
        })
    }
}
