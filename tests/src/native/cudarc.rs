//! Contexts, streams and memory that are shared with cudarc.

use cudarc::cublas::sys::{cublasOperation_t::CUBLAS_OP_N, is_culib_present};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use cudarc::driver::CudaContext;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use offramp::{Buffer, Device, ErrorKind, Queue};

use super::{A_WHILE, words};
use crate::context::{assert_error, assert_same, skip};
use crate::{Context, Outcome, cases};

cases!(cudarc: contexts_are_the_same, cublas_and_a_kernel_share_a_buffer,
    lent_buffers_are_ordered_on_any_stream, their_stream_and_memory_are_borrowed,
    a_lent_stream_outlives_its_queue, their_graphs_take_none_of_our_commands);

fn expect_cuda(context: &Context) -> Outcome {
    if context.device.info().platform == "cuda" {
        return Ok(());
    }
    assert_error(context.queue.cudarc_stream(), ErrorKind::Unsupported, &["not a CUDA device"]);
    skip("it is not an NVIDIA GPU")
}

/// Runs `test` on a thread of its own, since cudarc leaves its context current.
fn apart(test: impl FnOnce() -> anyhow::Result<()> + Send) -> Outcome {
    let outcome = std::thread::scope(|scope| scope.spawn(test).join());
    Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

fn contexts_are_the_same(context: &Context) -> Outcome {
    expect_cuda(context)?;
    apart(|| {
        let ours = context.device.cudarc_context()?;
        assert_eq!(Device::from_cudarc(&ours)?, context.device);
        let other = CudaContext::new_non_primary(ours.ordinal(), 0)?;
        assert_error(Device::from_cudarc(&other), ErrorKind::Unsupported, &["primary"]);
        let per_thread = Queue::from_cudarc(&ours.per_thread_stream());
        assert_error(per_thread, ErrorKind::Unsupported, &["per-thread"]);
        Ok(())
    })
}

fn cublas_and_a_kernel_share_a_buffer(context: &Context) -> Outcome {
    const SIDE: usize = 512;
    const LEN: usize = SIDE * SIDE;
    expect_cuda(context)?;
    // SAFETY: it only opens NVIDIA's library.
    if !unsafe { is_culib_present() } {
        return skip("cuBLAS is not installed");
    }
    let (queue, saxpy) = (&context.queue, context.kernel("saxpy")?);
    apart(|| {
        let blas = CudaBlas::new(queue.cudarc_stream()?)?;
        let ones = queue.upload(&vec![1.0f32; LEN])?;
        let (mut twos, mut product) = (queue.buffer::<f32>(LEN)?, queue.buffer::<f32>(LEN)?);
        let (n, transa, transb) = (SIDE as i32, CUBLAS_OP_N, CUBLAS_OP_N);
        let (alpha, beta) = (1.0f32, 1.0);
        let config =
            GemmConfig { transa, transb, m: n, n, k: n, alpha, lda: n, ldb: n, beta, ldc: n };
        // SAFETY: every matrix is `SIDE` by `SIDE`, and the kernel checks its index.
        unsafe {
            queue.launch(&saxpy, LEN, (LEN as u32, 2.0f32, &ones, &mut twos))?;
            queue.with_cudarc(|cuda| {
                let (a, b) = (cuda.read(&ones)?, cuda.read(&twos)?);
                anyhow::Ok(blas.gemm(config, &a, &b, &mut cuda.write(&mut product)?)?)
            })?;
            queue.launch(&saxpy, LEN, (LEN as u32, 3.0f32, &ones, &mut product))?;
        }
        assert_same(&queue.download(&product)?, &vec![2.0 * SIDE as f32 + 3.0; LEN]);
        Ok(())
    })
}

fn lent_buffers_are_ordered_on_any_stream(context: &Context) -> Outcome {
    const LEN: usize = 16 << 20;
    expect_cuda(context)?;
    let (queue, other) = (&context.queue, context.device.queue()?);
    apart(|| {
        let own = queue.cudarc_stream()?;
        for (value, stream) in [(1u32, own.context().new_stream()?), (2, own)] {
            let (mut from, mut to) = (queue.buffer(LEN)?, queue.buffer(LEN)?);
            other.callback(|| std::thread::sleep(A_WHILE))?;
            other.fill(&mut from, value)?;
            queue.with_cudarc(|cuda| {
                anyhow::Ok(stream.memcpy_dtod(&cuda.read(&from)?, &mut cuda.write(&mut to)?)?)
            })?;
            other.fill(&mut from, 0)?;
            assert_same(&other.download(&to)?, &vec![value; LEN]);
        }
        Ok(())
    })
}

fn their_stream_and_memory_are_borrowed(context: &Context) -> Outcome {
    expect_cuda(context)?;
    apart(|| {
        let (theirs, data) = (context.device.cudarc_context()?, words(1000, 1));
        for stream in [theirs.default_stream(), theirs.new_stream()?] {
            let queue = Queue::from_cudarc(&stream)?;
            assert_eq!(queue.cudarc_stream()?, stream);
            let (from, mut to) = (stream.clone_htod(&data)?, stream.alloc_zeros::<u32>(1000)?);
            context
                .device
                .lend(|lender| queue.copy(lender.cudarc_mut(&mut to)?, lender.cudarc(&from)?))?;
            assert_same(&stream.clone_dtoh(&to)?, &data);

            let mut taken = Buffer::from_cudarc(to)?;
            queue.fill(taken.slice_mut(1..)?, 7)?;
            assert_eq!(queue.download(taken.slice(..2)?)?, [data[0], 7]);
        }
        Ok(())
    })
}

fn a_lent_stream_outlives_its_queue(context: &Context) -> Outcome {
    expect_cuda(context)?;
    apart(|| {
        let stream = context.device.queue()?.cudarc_stream()?;
        std::thread::sleep(A_WHILE);
        context.queue.cudarc_stream()?;
        assert_eq!(stream.clone_dtoh(&stream.clone_htod(&[1u8, 2, 3])?)?, [1, 2, 3]);
        Ok(())
    })
}

fn their_graphs_take_none_of_our_commands(context: &Context) -> Outcome {
    expect_cuda(context)?;
    let queue = &context.queue;
    apart(|| {
        let (stream, mut data) = (queue.cudarc_stream()?, queue.upload(&[1u32])?);
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        let filled = queue.fill(&mut data, 2);
        stream.end_capture(
            CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH,
        )?;
        assert_error(filled, ErrorKind::Busy, &["captured"]);
        assert_eq!(queue.download(&data)?, [1]);
        Ok(())
    })
}
