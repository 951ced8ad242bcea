use offramp_runtime::{Device, Memory, MemoryKind, Queue, Region, Result, free_raw};

use crate::{Racer, explore, fill, first_byte, on_gpu, race, read};

const SIZE: usize = 4;

fn trim(device: Device) -> Racer<()> {
    Box::new(move || {
        device.trim();
        Ok(())
    })
}

/// Drops blocks with work pending on them, and checks that its next ones are its own.
fn churn(device: Device, byte: u8, allocate: fn(&Queue) -> Result<Memory>) -> Racer<()> {
    Box::new(move || {
        let queue = device.queue()?;
        for _ in 0..2 {
            let (kept, dropped) = (allocate(&queue)?, allocate(&queue)?);
            assert_eq!(first_byte(&queue, &kept)?, 0);
            fill(&queue, &kept, byte)?;
            assert_eq!(first_byte(&queue, &kept)?, byte);
            fill(&queue, &dropped, byte)?;
        }
        Ok(())
    })
}

#[test]
fn a_block_is_reused_and_given_back_only_behind_its_work() {
    explore(|| {
        on_gpu(|device| {
            let outcomes = race([
                churn(device, 1, |queue| queue.allocate(MemoryKind::Device, SIZE)),
                churn(device, 2, |queue| queue.device().allocate(MemoryKind::Device, SIZE)),
                trim(device),
            ]);
            outcomes.into_iter().collect()
        });
    });
}

/// As [`churn`], with blocks whose uses the runtime does not know.
fn churn_raw(device: Device, byte: u8) -> Racer<()> {
    Box::new(move || {
        let queue = device.queue()?;
        for _ in 0..2 {
            let address = device.allocate_raw(MemoryKind::Device, SIZE)?;
            let place = Region::find(address)?.expect("it is live").at(address, SIZE)?;
            // SAFETY: the allocation is this thread's, and a free waits for the queue.
            let fill = |byte| unsafe { queue.fill(place, &[byte], SIZE, &[]) };
            fill(byte)?;
            assert_eq!(read(&queue, place, &[])?, byte);
            fill(byte + 10)?;
            free_raw(address)?;
        }
        Ok(())
    })
}

#[test]
fn a_raw_block_is_reused_only_behind_every_busy_queue() {
    explore(|| {
        on_gpu(|device| {
            race([churn_raw(device, 1), churn_raw(device, 2), trim(device)]).into_iter().collect()
        });
    });
}

#[test]
fn of_two_frees_one_succeeds() {
    explore(|| {
        on_gpu(|device| {
            let address = device.allocate_raw(MemoryKind::Device, SIZE)?;
            let free = || -> Racer<()> { Box::new(move || free_raw(address)) };
            let [first, second] = race([free(), free()]);
            assert_ne!(first.is_ok(), second.is_ok());
            Ok(())
        });
    });
}
