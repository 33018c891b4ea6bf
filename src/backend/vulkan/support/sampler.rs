//! Samplers.

use ash::vk::{self, BorderColor};

use super::Support;
use crate::backend::vulkan::info::Info;
use crate::backend::vulkan::refusal::Checked;

pub fn check(support: &Support, info: Info) -> Checked {
    let border = info.chained::<vk::SamplerCustomBorderColorCreateInfoEXT>();
    if border.is_present() && !border.is_set("format") {
        support.require(
            "a border colour with no format",
            "customBorderColorWithoutFormat",
        )?;
    }
    if let BorderColor::FLOAT_CUSTOM_EXT | BorderColor::INT_CUSTOM_EXT =
        BorderColor::from_raw(info.number("borderColor") as i32)
    {
        support.require("a custom border colour", "customBorderColors")?;
    }
    Ok(())
}
