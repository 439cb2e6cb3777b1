pub mod check;
mod cuts;
mod hulls;
mod patterns;
pub mod shapes;
