//! Every kernel that this processor has, against sums in f64 and against each other.

use rand::RngExt;

use super::*;
use crate::model::cpu::kernels::{gelu, rough_gelu};
use crate::model::sample_model::relative_error;
use crate::support::random::Seed;

/// Rows, terms and columns, on both sides of each edge of a tile, a span, a block and a thread's share.
const SHAPES: [[usize; 3]; 8] = [
    [1, 1, 1],
    [5, 3, 2],
    [6, 64, 64],
    [7, 65, 33],
    [13, 385, 65],
    [250, 30, 17],
    [3, 800, 200],
    [245, 390, 150],
];

fn random(count: usize, seed: usize) -> Vec<f32> {
    let mut rng = Seed::new(1).at("values", seed).rng();
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn matrix(values: &[f32], rows: usize, is_transposed: bool) -> Matrix<'_> {
    if is_transposed {
        Matrix::new(values, rows).transposed()
    } else {
        Matrix::new(values, values.len() / rows)
    }
}

/// `bias + left · right`.
fn expected(left: Matrix, right: Matrix, bias: &[f32]) -> Vec<f32> {
    let cell =
        |matrix: Matrix, row, column| f64::from(matrix.block(row..row + 1, column..column + 1).line(0)[0]);
    let sum = |row, column| {
        (0..left.columns).map(|term| cell(left, row, term) * cell(right, term, column)).sum::<f64>()
    };
    (0..left.rows * right.columns)
        .map(|at| bias[at % right.columns] + sum(at / right.columns, at % right.columns) as f32)
        .collect()
}

fn written(rows: usize, columns: usize, write: impl FnOnce(Out)) -> Vec<f32> {
    let mut values = vec![7.0; rows * columns];
    write(Out::new(&mut values, columns));
    values
}

#[test]
fn f32_products_are_right_in_every_layout_and_the_same_on_any_threads_and_vectors() {
    for [rows, terms, columns] in SHAPES {
        let [left, right, bias] = [random(rows * terms, 0), random(terms * columns, 1), random(columns, 2)];
        for layout in 0..4 {
            let left = matrix(&left, rows, layout % 2 == 1);
            let right = matrix(&right, terms, layout / 2 == 1);
            let product = Product { base: Base::Bias(&bias), ..left.times(right) };
            let found = written(rows, columns, |out| product.write(out));
            let expected = expected(left, right, &bias);
            assert!(
                found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4),
                "{rows} {terms} {columns}"
            );

            let panels = Panels::new(right, false).unwrap();
            for product in [product, Product { right: Right::Packed(&panels, 0), ..product }] {
                for threads in [1, 2, 7] {
                    assert!(written(rows, columns, |out| product.write_on(threads, out)) == found);
                }
            }
            let Product { left, right, base, has_gelu, .. } = product;
            let mut other = vec![0.0; found.len()];
            let out = Out::new(&mut other, columns);
            FloatProduct { left, right, base, has_gelu, out }.run::<_, Exact>(pulp::Scalar::new());
            assert!(relative_error(&other, &found) < 1e-6);
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = pulp::x86::V3::try_new() {
                let out = Out::new(&mut other, columns);
                FloatProduct { left, right, base, has_gelu, out }.run::<_, Exact>(avx2);
                assert!(other == found);
            }
        }
    }
}

#[test]
fn a_small_product_gives_the_bits_of_a_packed_one_and_writes_no_other_cell() {
    for columns in 1..=70 {
        let [rows, terms] = [1 + columns % 13, 1 + columns * 7 % 40];
        let [left, right] = [random(rows * terms, 0), random(terms * columns, 1)];
        for layout in 0..4 {
            let (left, right) =
                (matrix(&left, rows, layout % 2 == 1), matrix(&right, terms, layout / 2 == 1));
            let within = |write: &dyn Fn(Out)| {
                let mut values = vec![7.0; (rows + 1) * (columns + 20)];
                write(Out::within(&mut values, rows, columns, columns + 20));
                values
            };
            let panels = Panels::new(right, false).unwrap();
            let expected =
                within(&|out| Product { right: Right::Packed(&panels, 0), ..left.times(right) }.write(out));
            assert!(within(&|out| left.times(right).write(out)) == expected, "{columns} {layout}");
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = pulp::x86::V3::try_new() {
                assert!(
                    within(&|out| pulp::Simd::vectorize(avx2, SmallProduct { left, right, out })) == expected
                );
            }
        }
    }
}

#[test]
fn a_bf16_product_is_the_f32_product_of_rounded_factors_with_or_without_the_instructions() {
    let round =
        |values: &[f32]| -> Vec<f32> { values.iter().map(|&x| half::bf16::from_f32(x).into()).collect() };
    for [rows, terms, columns] in SHAPES {
        let factors = [random(rows * terms, 0), random(terms * columns, 1)];
        let rounded = factors.each_ref().map(|values| round(values));
        for layout in 0..4 {
            let [plain, of_rounded] = [&factors, &rounded].map(|[left, right]| {
                matrix(left, rows, layout % 2 == 1).times(matrix(right, terms, layout / 2 == 1))
            });
            let expected = of_rounded.values(columns, 1);
            let Product { left, right: Right::Plain(right), base, has_gelu, .. } = plain else { panic!() };
            let panels = Panels::new(right, true).unwrap();
            for (right, threads) in [(plain.right, 1), (plain.right, 3), (Right::Packed(&panels, 0), 3)] {
                let found = Product { right, factors: Factors::Bf16, ..plain }.values(columns, threads);
                assert!(found == expected, "{rows} {terms} {columns}: {}", relative_error(&found, &expected));
            }
            let panels = packing::Packing { right, is_bf16: true }.dispatch::<bf16::Rounded>().unwrap();
            for right in [plain.right, Right::Packed(&panels, 0)] {
                let without =
                    |out: Out| FloatProduct { left, right, base, has_gelu, out }.dispatch::<bf16::Rounded>();
                assert!(written(rows, columns, without) == expected);
            }
        }
    }
}

#[test]
fn a_product_adds_to_what_is_there_and_applies_gelu_once() {
    for [rows, terms, columns] in SHAPES {
        let [left, right] = [random(rows * terms, 0), random(terms * columns, 1)];
        let plain = Matrix::new(&left, terms).times(Matrix::new(&right, columns));
        let expected: Vec<f32> =
            written(rows, columns, |out| plain.write(out)).iter().map(|sum| gelu(sum + 7.0).0).collect();
        let found = written(rows, columns, |out| {
            Product { base: Base::Existing, has_gelu: true, ..plain }.write(out)
        });
        assert!(relative_error(&found, &expected) < 1e-6);
    }
}

/// The result of each kernel, which must be the same.
fn in_int8(x: Matrix, weights: Matrix, bias: &[f32]) -> Vec<f32> {
    let apply =
        |kernel| Int8Weights::new(weights, None, kernel).apply(&Int8Rows::new(x, None), Some(bias), false);
    let mut results: Vec<Vec<f32>> = Int8Kernel::available().into_iter().map(apply).collect();
    assert!(results.iter().all(|result| *result == results[0]));
    results.remove(0)
}

#[test]
fn every_int8_kernel_gives_the_same_bits_in_every_layout_on_any_threads_and_is_within_two_percent() {
    for [rows, terms, columns] in SHAPES.into_iter().chain([[130, 3072, 3]]) {
        let [x, weights, bias] = [random(rows * terms, 0), random(terms * columns, 1), random(columns, 2)];
        for layout in 0..4 {
            let (x, weights) =
                (matrix(&x, rows, layout % 2 == 1), matrix(&weights, columns, layout / 2 == 1));
            let found = in_int8(x, weights, &bias);
            let error = relative_error(&found, &expected(x, weights.transposed(), &bias));
            assert!(error < 0.02, "{rows} {terms} {columns} {layout}: {error}");
            let product = Product {
                base: Base::Bias(&bias),
                factors: Factors::Int8(None),
                ..x.times(weights.transposed())
            };
            assert!([1, 3].iter().all(|&threads| product.values(columns, threads) == found));
        }
    }
}

#[test]
fn smoothing_keeps_int8_accurate_on_new_rows_with_outlier_channels() {
    let [rows, terms, columns] = [40, 200, 70];
    let [sample, x] = [0, 1].map(|seed| {
        let mut x = random(rows * terms, seed);
        x.iter_mut().step_by(50).for_each(|value| *value = 60.0 + 20.0 * *value);
        x
    });
    let mut weights = random(columns * terms, 2);
    weights.iter_mut().step_by(50).for_each(|weight| *weight /= 60.0);
    let [sample, x, weights] = [&sample, &x, &weights].map(|values| Matrix::new(values, terms));
    let exact = x.times(weights.transposed());
    let [plain, smoothed] = [None, Some(&Smoothing::measure(sample, &[weights]))].map(|smoothing| {
        let found = Product { factors: Factors::Int8(smoothing), ..exact }.values(columns, 1);
        relative_error(&found, &exact.values(columns, 1))
    });
    assert!(plain > 0.1 && smoothed < 0.02, "{plain} {smoothed}");
}

#[test]
fn a_smoothing_is_usable_from_one_row_or_from_zeros() {
    let values = random(64, 0);
    for (x, weights) in [(&values[..], &values[..]), (&[0.0; 64], &values), (&values, &[0.0; 64])] {
        assert!(Smoothing::measure(Matrix::new(x, 64), &[Matrix::new(weights, 64)]).suits(64));
    }
}

#[test]
fn an_int8_product_can_hand_its_gelu_to_the_next_already_rounded() {
    for [rows, terms, columns] in SHAPES {
        let x = Int8Rows::new(Matrix::new(&random(rows * terms, 0), terms), None);
        let bias = random(columns, 1);
        let [first, second] = [random(columns * terms, 2), random(5 * columns, 3)];
        let first = Int8Weights::new(Matrix::new(&first, terms), None, Int8Kernel::fastest());
        let between: Vec<f32> = first.apply(&x, Some(&bias), false).into_iter().map(rough_gelu).collect();
        let [between, second] = [&between, &second].map(|values| Matrix::new(values, columns));
        for smoothing in [None, Some(&Smoothing::measure(between, &[second]))] {
            let second = Int8Weights::new(second, smoothing, Int8Kernel::fastest());
            let expected = second.apply(&Int8Rows::new(between, smoothing), None, false);
            assert!(
                second.apply(&first.apply_rounded_gelu(&x, Some(&bias), smoothing), None, false) == expected
            );
        }
    }
}

/// A row times itself, or its opposite, is the largest sum that two lengths allow.
#[test]
fn no_int8_sum_overflows_where_the_factors_are_parallel() {
    for filled in 1..=64 {
        for shape in [vec![1.0; filled], random(filled, filled)] {
            let mut rows = vec![0.0; 128];
            for (term, value) in shape.iter().enumerate() {
                [rows[term], rows[64 + term]] = [*value, -value];
            }
            let columns = Vec::from_iter((0..128).map(|cell| rows[cell % 2 * 64 + cell / 2]));
            for rows in [Matrix::new(&rows, 64), Matrix::new(&columns, 2).transposed()] {
                let error = relative_error(
                    &in_int8(rows, rows, &[0.0; 2]),
                    &expected(rows, rows.transposed(), &[0.0; 2]),
                );
                assert!(error < 0.04, "{filled}: {error}");
            }
        }
    }
}

#[test]
fn int8_keeps_zeros_and_hands_on_what_is_not_a_number() {
    let weights = Int8Weights::new(Matrix::new(&[0.5, -1.0, 0.0, 0.0], 2), None, Int8Kernel::fastest());
    let x = [0.0, 0.0, f32::NAN, 1.0, 1.0, f32::INFINITY];
    let found = weights.apply(&Int8Rows::new(Matrix::new(&x, 2), None), None, false);
    assert_eq!(found[..2], [0.0, 0.0]);
    assert!(found[2..].iter().all(|value| !value.is_finite()));
}

#[test]
#[should_panic(expected = "shapes of a product")]
fn a_product_into_an_output_of_another_width_panics() {
    let square = Matrix::new(&[1.0; 4], 2);
    square.times(square).values(1, 1);
}

#[test]
#[should_panic(expected = "shapes of a product")]
fn a_product_into_an_output_with_more_rows_panics() {
    let square = Matrix::new(&[1.0; 4], 2);
    square.times(square).write_on(2, Out::new(&mut [0.0; 6], 2));
}

#[test]
#[should_panic(expected = "shapes of a product")]
fn a_product_with_packed_weights_of_another_depth_panics() {
    let square = Matrix::new(&[1.0; 4], 2);
    let panels = Panels::new(Matrix::new(&[1.0; 6], 2), false).unwrap();
    Product { right: Right::Packed(&panels, 0), ..square.times(square) }.values(2, 1);
}

#[test]
#[should_panic(expected = "shapes of a product")]
fn an_int8_product_with_weights_of_another_depth_panics() {
    let weights = Int8Weights::new(Matrix::new(&[1.0; 6], 3), None, Int8Kernel::fastest());
    weights.apply(&Int8Rows::new(Matrix::new(&[1.0; 4], 2), None), None, false);
}
