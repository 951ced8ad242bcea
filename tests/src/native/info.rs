use offramp::{
    Buffer, Device, ErrorKind, Event, EventFuture, FloatCaps, Kernel, Program, Queue, Recording,
    Transfer, View,
};

use crate::context::assert_error;
use crate::{Context, Outcome};

crate::cases!(info: is_complete, names_find_devices, ids_are_unique);

const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Device, Queue, Event, EventFuture, Program, Kernel, Recording, offramp::Error)>();
    shareable::<(Buffer<f32>, View<'_, f32>, Transfer<f32>)>();
};

fn is_complete(context: &Context) -> Outcome {
    let info = context.device.info();
    let target = &info.target;
    for text in
        [&info.name, &info.vendor, &info.driver_version, &target.architecture, &target.processor]
    {
        assert!(!text.trim().is_empty(), "{info:?}");
    }
    let widths = info.vector_widths;
    let counts = [
        info.vendor_id,
        info.compute_units,
        info.max_group_size,
        info.sub_group_size,
        info.cache_line,
    ];
    let widths = [widths.char, widths.short, widths.int, widths.long, widths.float, widths.double];
    let clocks = [info.core_clock_mhz, info.memory_clock_mhz];
    let lists: [&[u32]; 5] =
        [&counts, &widths, &clocks, &info.max_group_extent, &info.max_group_count];
    assert!(!lists.concat().contains(&0), "{info:?}");
    assert!(info.max_group_extent.iter().all(|&extent| extent <= info.max_group_size));
    assert!(!info.max_grid_extent.contains(&0));
    assert_eq!(info.address_bits, 64);
    assert!(info.local_memory >= 32 << 10);
    assert!(0 < info.max_allocation && info.max_allocation <= info.global_memory);
    let basic = FloatCaps::INF_NAN | FloatCaps::ROUND_TO_NEAREST;
    assert!(info.single_caps.contains(basic) && info.double_caps.contains(basic));
    Ok(())
}

fn names_find_devices(context: &Context) -> Outcome {
    let (device, platform) = (context.device, context.device.info().platform);
    assert_eq!(Device::find(&device.id())?, device);
    assert_eq!(Device::find(&format!(" {} ", device.id().to_uppercase()))?, device);
    assert_eq!(Device::find(platform)?.id(), format!("{platform}:0"));
    assert_error(Device::find(&format!("{platform}:99")), ErrorKind::NotFound, &[&device.id()]);
    assert_error(Device::find("abacus"), ErrorKind::NotFound, &["abacus", platform]);
    Ok(())
}

fn ids_are_unique(context: &Context) -> Outcome {
    let uuid = context.device.info().uuid;
    assert_ne!(uuid, [0; 16]);
    let same: Vec<Device> =
        Device::all().into_iter().filter(|device| device.info().uuid == uuid).collect();
    assert_eq!(same, [context.device]);
    Ok(())
}
