//! Figures for people: three digits and a unit.

/// A time in seconds.
pub(crate) fn time(seconds: f64) -> String {
    scaled(seconds * 1e9, 1000.0, &["ns", "µs", "ms", "s"])
}

/// An amount of memory, in powers of two.
pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        _ => scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
    }
}

/// So many of `unit` each second, in powers of ten as vendors state it.
pub(crate) fn rate(per_second: f64, unit: &str) -> String {
    format!("{}{unit}/s", scaled(per_second, 1000.0, &["", "k", "M", "G", "T"]))
}

/// `1 kernel` or `2 kernels`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.round() >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {}", units[unit])
}

#[cfg(test)]
mod tests {
    use super::{rate, size, time};

    #[test]
    fn figures_have_three_digits_on_both_sides_of_a_unit() {
        let times = [999.4e-9, 999.6e-9, 9.996e-6, 0.01234, 4000.0].map(time);
        assert_eq!(times, ["999 ns", "1.00 µs", "10.0 µs", "12.3 ms", "4000 s"]);
        assert_eq!([1023, 1024, 1 << 30].map(size), ["1023 B", "1.00 KiB", "1.00 GiB"]);
        assert_eq!(rate(2.5e12, "FLOP"), "2.50 TFLOP/s");
    }
}
