//! Samplers.

use ash::vk;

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
    let color = vk::BorderColor::from_raw(info.number("borderColor") as i32);
    if [
        vk::BorderColor::FLOAT_CUSTOM_EXT,
        vk::BorderColor::INT_CUSTOM_EXT,
    ]
    .contains(&color)
    {
        support.require("a custom border colour", "customBorderColors")?;
    }
    Ok(())
}
