//! L-BFGS (Nocedal and Wright, 2006, algorithm 7.5), for a smooth convex function.

use std::collections::VecDeque;

use super::choice::dot;

const REMEMBERED_STEPS: usize = 10;
const MOST_STEPS: usize = 2000;
const MOST_HALVINGS: i32 = 20;
/// A step must gain this share of what the slope promises (Armijo's condition).
const ENOUGH: f64 = 1e-4;

fn add(to: &mut [f64], factor: f64, values: &[f64]) {
    to.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Goes from `point` until a step would gain less than `tolerance` times the value. `function` gives the value and
/// the gradient, and `precondition` multiplies by a guess at the inverse Hessian.
pub fn minimise(
    mut point: Vec<f64>,
    tolerance: f64,
    function: impl Fn(&[f64]) -> (f64, Vec<f64>),
    precondition: impl Fn(&[f64]) -> Vec<f64>,
) -> Vec<f64> {
    let (mut value, mut gradient) = function(&point);
    // Each step, the change that it made to the gradient, and their product.
    let mut history: VecDeque<(Vec<f64>, Vec<f64>, f64)> = VecDeque::new();
    let mut scale = 1.0;
    for _ in 0..MOST_STEPS {
        let mut ascent = gradient.clone();
        let mut shares = Vec::new();
        for (step, change, curvature) in history.iter().rev() {
            let share = dot(step, &ascent) / curvature;
            add(&mut ascent, -share, change);
            shares.push(share);
        }
        ascent = precondition(&ascent).into_iter().map(|own| own * scale).collect();
        for ((step, change, curvature), share) in history.iter().zip(shares.into_iter().rev()) {
            let correction = share - dot(change, &ascent) / curvature;
            add(&mut ascent, correction, step);
        }
        let promised = dot(&gradient, &ascent);
        if promised <= tolerance * value {
            break;
        }
        let try_step = |halvings: i32| {
            let length = 0.5_f64.powi(halvings);
            let step = Vec::from_iter(ascent.iter().map(|own| -length * own));
            let moved = Vec::from_iter(point.iter().zip(&step).map(|(own, step)| own + step));
            let (new_value, new_gradient) = function(&moved);
            (new_value <= value - ENOUGH * length * promised).then_some((
                step,
                moved,
                new_value,
                new_gradient,
            ))
        };
        // Where no step gains, rounding hides what is left.
        let Some((step, moved, new_value, new_gradient)) = (0..MOST_HALVINGS).find_map(try_step) else {
            break;
        };
        let change = Vec::from_iter(new_gradient.iter().zip(&gradient).map(|(new, old)| new - old));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            scale = curvature / dot(&change, &precondition(&change));
            history.push_back((step, change, curvature));
            history.drain(..history.len().saturating_sub(REMEMBERED_STEPS));
        }
        (point, value, gradient) = (moved, new_value, new_gradient);
    }
    point
}
