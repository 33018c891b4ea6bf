//! The graphics APIs that a run can go through.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Vulkan,
    #[serde(alias = "opengl")]
    #[value(alias = "opengl")]
    Gl,
    /// OpenGL programs on the Vulkan driver.
    Zink,
}

impl Api {
    /// Whether its corpus is OpenGL programs.
    pub fn is_gl(self) -> bool {
        self != Self::Vulkan
    }
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["vulkan", "gl", "zink"][*self as usize])
    }
}
