//! The drivers that `scripts/install.sh drivers` has unpacked for this user.

use std::env;
use std::path::PathBuf;

use super::{manifest, may_find_device};
use crate::model::Side;

/// Where the side's driver lies, unless that is the system's.
///
/// The unpacked drivers are only for stand-ins, since a real GPU is measured with the driver that runs it.
pub fn place_of(side: &Side) -> Option<PathBuf> {
    if let Some(path) = side.driver_path() {
        return Some(path.to_owned());
    }
    let is_stand_in = side.gpu.is_some() || !may_find_device();
    if !is_stand_in || manifest::named_by_environment().is_some() {
        return None;
    }
    let named = env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty());
    let data = named
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("shaderstat/drivers/mesa26")).filter(|prefix| prefix.is_dir())
}
