//! A first kernel.

offramp::include_kernels!();

fn main() -> offramp::Result<()> {
    let device = offramp::Device::best()?;
    let (kernels, queue) = (Kernels::new(device)?, device.queue()?);

    let x = queue.upload(&[1.0, 2.0, 3.0])?;
    let mut y = queue.upload(&[0.5; 3])?;
    kernels.saxpy(&queue, x.len(), 2.0, &x, &mut y)?;

    let y = queue.download(&y)?;
    assert_eq!(y, [2.5, 4.5, 6.5]);
    println!("{y:?} on {device}");
    Ok(())
}
